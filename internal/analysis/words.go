package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"abreast/internal/result"
)

// figure writes a number to three digits, or whole with commas from 100 on.
func figure(v float64) string {
	if math.Abs(v) >= 100 {
		return count(int64(math.Round(min(v, 1e15))))
	}
	return digits(v, 3)
}

// digits rounds to so many significant digits, and never writes an exponent.
func digits(v float64, n int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', n-1, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// percent writes a share to two digits, or three where two would round it up to all.
func percent(share float64) string {
	if share >= 0.995 {
		return figure(100*share) + "%"
	}
	return digits(100*share, 2) + "%"
}

func inUnit(value float64, unit string) string {
	if unit == "share" {
		return percent(value)
	}
	return strings.TrimSpace(figure(value) + " " + unit)
}

func megabytes(bytes float64) string { return figure(bytes/1e6) + " MB" }

// list joins words as prose does: "a, b and c".
func list(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

func title(metric string) string {
	if m := result.MetricNamed(metric); m != nil {
		return m.Title
	}
	return metric
}

func titles(metrics []string) []string {
	out := make([]string, len(metrics))
	for i, name := range metrics {
		out[i] = title(name)
	}
	return out
}
