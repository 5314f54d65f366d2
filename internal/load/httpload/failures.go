package httpload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"abreast/internal/load/httpload/http1"
	"abreast/internal/result"
)

const (
	// shortBody is the longest body that is kept in case its response is the first wrong one.
	shortBody = 8 << 10
	// shownBody is how much of that body a reported failure shows.
	shownBody = 300
)

type failureKey struct {
	step string
	kind kind
}

func (l *loop) reportFailure(u *user, k kind, cause error) {
	key := failureKey{u.step.name, k}
	if len(l.reported) >= result.MaxSamples || l.reported[key] {
		return
	}
	l.reported[key] = true
	l.batch.samples = append(l.batch.samples, *l.describe(u, k, cause))
}

// describe tells what a user sent, what came back and what was wrong with it, all without secrets.
func (l *loop) describe(u *user, k kind, cause error) *result.Sample {
	// What this response would have given is secret too, but the user must not keep it.
	probe := *u
	probe.captured = make([][]byte, len(u.captured))
	in := &l.inspection
	if u.parser.Done() {
		if l.inspect(&probe, true) != nil {
			in.body = nil
		}
		for _, capture := range u.step.captures {
			capture(in)
		}
	} else {
		in.body = nil
	}
	probe.captured = append(slices.Clone(u.captured), probe.captured...)
	hide := l.plan.hider(&probe)
	sample := &result.Sample{Kind: k.String(), Step: u.step.name, Request: u.step.line, Body: clip(hide(string(in.body)), shownBody)}
	if k < notConnected {
		sample.Sent = l.sentBy(u, hide)
	}
	if u.parser.Done() && u.step.socket == nil {
		location, _, _ := http1.Header(u.parser.Head, "location")
		sample.Status, sample.Location = u.parser.Status, clip(hide(string(location)), shownBody)
	}
	sample.Problem = l.problem(u, k, cause, hide)
	return sample
}

// problem says what was wrong with the response that the loop's inspection holds.
func (l *loop) problem(u *user, k kind, cause error, hide func(string) string) string {
	switch {
	case cause != nil && k >= notConnected:
		return fmt.Sprintf("cannot connect to %s: %v", l.plan.target.host, rootOf(cause))
	case cause != nil:
		return rootOf(cause).Error()
	case k == timedOut:
		return fmt.Sprintf("no response within %s", l.plan.timeout)
	case k == badStatus:
		return u.step.statusProblem(u.parser.Status) + callMessage(u.parser.Head, hide)
	}
	in := &l.inspection
	in.values, in.hide, in.problem = &u.values, hide, "a check failed"
	u.step.passes(in)
	if in.hide = nil; u.step.socket != nil {
		return fmt.Sprintf("no message matched within %s; in the last, %s", l.plan.timeout, in.problem)
	}
	return in.problem
}

// rootOf drops the addresses and calls around a system's error, so that both wires word it alike.
func rootOf(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// clip shortens a text to about limit bytes of valid UTF-8.
func clip(text string, limit int) string {
	if len(text) > limit {
		for limit > 0 && !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
