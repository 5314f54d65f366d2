// Package ledger keeps expenses in memory. It knows nothing of HTTP, so the net/http and Gin services share it.
package ledger

import (
	"strings"
	"time"
	"unicode/utf8"
)

// The longest texts, in code points.
const (
	maxDescription = 200
	maxCategory    = 50
)

// Draft is an expense as a client sends it.
type Draft struct {
	Description string `json:"description"`
	Amount      Cents  `json:"amount"`
	Category    string `json:"category"`
	Date        Date   `json:"date"`
}

// Expense is a draft that has been stored.
type Expense struct {
	ID int64 `json:"id"`
	Draft
}

// Summary totals all expenses.
type Summary struct {
	Count      int              `json:"count"`
	Total      Cents            `json:"total"`
	ByCategory map[string]Cents `json:"by_category"`
}

// Valid tells whether every field is given and within its bounds.
func (d Draft) Valid() bool {
	return validText(d.Description, maxDescription) && validText(d.Category, maxCategory) &&
		d.Amount > 0 && !time.Time(d.Date).IsZero()
}

func validText(text string, limit int) bool {
	return strings.TrimSpace(text) != "" && utf8.RuneCountInString(text) <= limit
}

// Date is a day, written as 2026-01-31.
type Date time.Time

// MarshalText writes the day.
func (d Date) MarshalText() ([]byte, error) {
	return time.Time(d).AppendFormat(make([]byte, 0, len(time.DateOnly)), time.DateOnly), nil
}

// UnmarshalText refuses a day that the calendar lacks.
func (d *Date) UnmarshalText(text []byte) error {
	day, err := time.Parse(time.DateOnly, string(text))
	*d = Date(day)
	return err
}
