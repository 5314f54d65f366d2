package ledger

import (
	"errors"
	"strconv"
	"strings"
)

// Cents is an amount of money that is not negative. In JSON it is a number with two decimals.
type Cents int64

const maxAmount Cents = 999_999_999_99

var errAmount = errors.New("an amount is a number from 0 to 999999999.99 with at most two decimals")

// MarshalJSON writes both decimals, even where they are zeros.
func (c Cents) MarshalJSON() ([]byte, error) {
	text := strconv.AppendInt(make([]byte, 0, 16), int64(c/100), 10)
	return append(text, '.', '0'+byte(c/10%10), '0'+byte(c%10)), nil
}

// UnmarshalJSON reads a JSON number without going through floating point.
func (c *Cents) UnmarshalJSON(number []byte) error {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(string(number)), "e")
	whole, decimals, _ := strings.Cut(mantissa, ".")
	cents, err := strconv.ParseInt(whole+decimals, 10, 64)
	if err != nil {
		return errAmount
	}
	zeros := 2 - int64(len(decimals))
	if scientific {
		power, err := strconv.ParseInt(exponent, 10, 8)
		if err != nil {
			return errAmount
		}
		zeros += power
	}
	for ; zeros > 0 && cents >= 0 && Cents(cents) <= maxAmount; zeros-- {
		cents *= 10
	}
	if zeros < 0 || cents < 0 || Cents(cents) > maxAmount {
		return errAmount
	}
	*c = Cents(cents)
	return nil
}
