package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"abreast/internal/study"
)

// parseAmount reads a number that is not negative, with wrk's suffixes: 1k, 2.5M.
func parseAmount(text string) (float64, error) {
	scale := 1.0
	for suffix, size := range map[string]float64{"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9} {
		if digits, found := strings.CutSuffix(text, suffix); found {
			text, scale = digits, size
			break
		}
	}
	n, err := strconv.ParseFloat(text, 64)
	if n *= scale; err != nil || !(n >= 0 && n <= 1e15) {
		return 0, errors.New("write a number, such as 100 or 10k")
	}
	if scale > 1 {
		n = math.Round(n)
	}
	return n, nil
}

func parseThresholds(texts []string) ([]study.Threshold, error) {
	thresholds := make([]study.Threshold, len(texts))
	for i, text := range texts {
		if err := thresholds[i].Set(text); err != nil {
			return nil, fmt.Errorf("--threshold: %w", err)
		}
	}
	return thresholds, nil
}

// amountFlag is a number above 0; 0 stands for a flag that was not given.
type amountFlag float64

func (f *amountFlag) Set(text string) error {
	n, err := parseAmount(strings.TrimSuffix(text, "/s"))
	if err == nil && n == 0 {
		err = errors.New("it must be above 0")
	}
	*f = amountFlag(n)
	return err
}

func (f *amountFlag) String() string { return strconv.FormatFloat(float64(*f), 'f', -1, 64) }
func (*amountFlag) Type() string     { return "number" }

// countFlag is an amountFlag that is whole.
type countFlag int64

func (f *countFlag) Set(text string) error {
	n, err := parseAmount(text)
	if err == nil && (n < 1 || n != math.Trunc(n)) {
		err = errors.New("it must be a whole number, 1 or more")
	}
	*f = countFlag(n)
	return err
}

func (f *countFlag) String() string { return strconv.FormatInt(int64(*f), 10) }
func (*countFlag) Type() string     { return "count" }

// secondsFlag is a duration above 0. A bare number is seconds, as in wrk.
type secondsFlag study.Duration

func (f *secondsFlag) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if err := (*study.Duration)(f).Set(text); err != nil {
		return err
	}
	if *f == 0 {
		return errors.New("it must be above 0")
	}
	return nil
}

func (f *secondsFlag) String() string {
	if *f == 0 {
		return "0" // which help does not show as a default
	}
	return study.Duration(*f).String()
}

func (*secondsFlag) Type() string { return "duration" }
