package study

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"abreast/internal/result"
)

// Duration is a length of time, written with its unit: 500ms, 2s, 1m30s.
type Duration time.Duration

// D is the duration as the standard library has it.
func (d Duration) D() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.D().String() }

// Set reads the written form.
func (d *Duration) Set(text string) error {
	compact := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	parsed, err := time.ParseDuration(compact)
	if err != nil {
		if _, err := strconv.ParseFloat(compact, 64); err == nil {
			return fmt.Errorf("%s has no unit: write %[1]ss or %[1]sms", text)
		}
		return fmt.Errorf("%q is not a duration: write it like 500ms, 2s or 1m30s", text)
	}
	if parsed < 0 || parsed > MaxDuration {
		return fmt.Errorf("%s is out of range: a duration is between 0 and %.0fh", text, MaxDuration.Hours())
	}
	*d = Duration(parsed)
	return nil
}

// Percent is a share, written as 5% and held as 0.05.
type Percent float64

// Set reads the written form.
func (p *Percent) Set(text string) error {
	number, ok := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := parseNumber(number)
	if !ok || err != nil {
		return fmt.Errorf("%q is not a percentage: write it like 5%%", text)
	}
	*p = Percent(value / 100)
	return nil
}

// parseNumber reads a finite number that is not negative.
func parseNumber(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%q is not a number of 0 or more, such as 2 or 2.5", text)
	}
	return value, nil
}

// Size is a number of bytes, written as 250MB (powers of 1000) or 256MiB (powers of 1024).
type Size int64

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?)b?|b)$`)

// Set reads the written form.
func (s *Size) Set(text string) error {
	m := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return fmt.Errorf("%q is not a size: write it like 250MB or 1GiB", text)
	}
	value, _ := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		base := 1000.0
		if m[3] != "" {
			base = 1024
		}
		value *= math.Pow(base, float64(strings.Index("kmgt", m[2])+1))
	}
	if value < 1 || value > 1<<50 {
		return fmt.Errorf("%s is out of range: a size is between 1 byte and 1024TiB", text)
	}
	*s = Size(value)
	return nil
}

// CPUs is a number of cores. 0 stands for no limit.
type CPUs float64

// Set reads the written form.
func (c *CPUs) Set(text string) error {
	if strings.EqualFold(text, "all") {
		*c = 0
		return nil
	}
	value, err := parseNumber(text)
	if err != nil || value == 0 {
		return fmt.Errorf("%q is not a number of cores: write it like 1, 0.5 or all", text)
	}
	*c = CPUs(value)
	return nil
}

// Status is an HTTP status such as 404, a class of them such as 2xx, which is held as 2, or a GRPCStatus.
type Status int

// GRPCStatus is the status of a gRPC call that ends with a code.
func GRPCStatus(code int) Status { return Status(result.GRPCOK + code) }

// IsGRPC reports whether it is the status of a gRPC call.
func (s Status) IsGRPC() bool { return s >= result.GRPCOK }

// Matches reports whether a response's status is this one, or of this class.
func (s Status) Matches(status int) bool { return int(s) == status || int(s) == status/100 }

func (s Status) String() string {
	if s < 10 {
		return strconv.Itoa(int(s)) + "xx"
	}
	return result.StatusName(int(s))
}

var statusPattern = regexp.MustCompile(`^[1-9](xx|\d\d)$`)

// Set reads the written form. A status of gRPC may be its code, or its name as any language spells it.
func (s *Status) Set(text string) error {
	lower := strings.ToLower(strings.TrimSpace(text))
	plain := strings.NewReplacer("_", "", " ", "", "ll", "l")
	for code, name := range result.GRPCStatuses {
		if lower == strconv.Itoa(code) || plain.Replace(lower) == plain.Replace(strings.ToLower(name)) {
			*s = GRPCStatus(code)
			return nil
		}
	}
	if !statusPattern.MatchString(lower) {
		return fmt.Errorf("%q is not an HTTP status: write it like 200 or 2xx, or for a gRPC call like NOT_FOUND", text)
	}
	n, _ := strconv.Atoi(strings.TrimSuffix(lower, "xx"))
	*s = Status(n)
	return nil
}

// JSONValue is an expected value, as JSON text. If it is a string, that string is a template.
type JSONValue string

// Wait is a time that is drawn evenly between two durations.
type Wait struct {
	Min Duration `json:"min"`
	Max Duration `json:"max"`
}

// Draw gives a random time from Min to Max.
func (t Wait) Draw(random *rand.Rand) time.Duration {
	return t.Min.D() + time.Duration(random.Int64N(int64(t.Max-t.Min)+1))
}

func (t Wait) String() string {
	if t.Min == t.Max {
		return t.Min.String()
	}
	return t.Min.String() + ".." + t.Max.String()
}

// Set reads the written form.
func (t *Wait) Set(text string) error {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	if err := t.Min.Set(low); err != nil {
		return err
	}
	if err := t.Max.Set(high); err != nil {
		return err
	}
	if t.Max < t.Min {
		return fmt.Errorf("the range %s is backwards: write the shorter time first", text)
	}
	return nil
}

// Warmup is the untimed load before a trial. The zero value is automatic.
type Warmup struct {
	// Max caps an automatic warm-up. Default: 1m.
	Max Duration `yaml:"max"`

	// Fixed is true where Duration or Iterations was given; both are 0 for no warm-up.
	Fixed      bool     `yaml:"-"`
	Duration   Duration `yaml:"-"`
	Iterations int64    `yaml:"-"`
}

// Set reads the written form.
func (w *Warmup) Set(text string) error {
	*w = Warmup{}
	if strings.EqualFold(text, "auto") {
		return nil
	}
	w.Fixed = true
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		w.Iterations = n
		return nil
	}
	if w.Duration.Set(text) != nil {
		return fmt.Errorf("%q is not a warm-up: write auto, a duration such as 2s, or a count of iterations", text)
	}
	return nil
}

// Need is a toolchain, with the least version that will do.
type Need struct {
	Name string
	// Version is empty for any. With Exact, only versions that start with it will do.
	Version string
	Exact   bool
}

var needPattern = regexp.MustCompile(`^([A-Za-z][\w.+-]*?)(?: *(>=|==|=|@| ) *(\d+(?:\.\d+)*)\+?)?$`)

// Set reads the written form: go, jdk>=25 or jdk=21.
func (n *Need) Set(text string) error {
	m := needPattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return fmt.Errorf("%q is not a toolchain: write it like go, jdk>=25 or jdk=21", text)
	}
	*n = Need{Name: m[1], Version: m[3], Exact: m[2] == "=" || m[2] == "==" || m[2] == "@"}
	return nil
}

func (n Need) String() string {
	switch {
	case n.Version == "":
		return n.Name
	case n.Exact:
		return n.Name + "=" + n.Version
	}
	return n.Name + ">=" + n.Version
}

// Rounds is a number of rounds, or AutoRounds. It is 0 where none was given.
type Rounds int

// AutoRounds go on until the verdict is settled, or the budget is spent.
const AutoRounds Rounds = -1

// Set reads the written form.
func (r *Rounds) Set(text string) error {
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case strings.EqualFold(text, "auto"):
		n = float64(AutoRounds)
	case err != nil || n != math.Trunc(n):
		return fmt.Errorf("rounds must be a whole number or auto, not %q", text)
	case n < 1 || n > MaxRounds:
		return fmt.Errorf("rounds is %s: it must be from 1 to %d, or auto", text, MaxRounds)
	}
	*r = Rounds(n)
	return nil
}

// Schedule says how subjects share the machine's time.
type Schedule string

// The schedules.
const (
	Auto   Schedule = "auto"
	Slices Schedule = "slices"
	Blocks Schedule = "blocks"
)

// Set reads the written form.
func (s *Schedule) Set(text string) error { return oneOf(s, text, Auto, Slices, Blocks) }

// Per says how many of a dependency there are.
type Per string

// A dependency is shared by the whole run, or fresh for each start of each subject.
const (
	PerRun     Per = "run"
	PerSubject Per = "subject"
)

// Set reads the written form.
func (p *Per) Set(text string) error { return oneOf(p, text, PerRun, PerSubject) }

// Until says what ends a ramp early.
type Until string

// UntilFailure ends a ramp at the first broken threshold or death.
const UntilFailure Until = "failure"

// Set reads the written form.
func (u *Until) Set(text string) error { return oneOf(u, text, UntilFailure) }

func oneOf[T ~string](into *T, text string, choices ...T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			*into = choice
			return nil
		}
		names[i] = string(choice)
	}
	return errors.New(strconv.Quote(text) + " is not known here: write " + either(names))
}
