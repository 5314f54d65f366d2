package trial

import (
	"context"
	"fmt"

	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/result"
	"abreast/internal/wait"
)

// hangWatch finds a subject that has stopped responding.
type hangWatch struct {
	subject string
	cell    *model.Cell
	// timeouts counts the timeouts since the last success.
	timeouts int64
}

// leastTimeouts is how many requests in a row must time out for a subject to count as hung. A
// slice on one connection may hold a single request, which a healthy subject can lose too.
const leastTimeouts = 4

// isSilent notes a burst, and reports whether the subject has stopped responding.
func (h *hangWatch) isSilent(tick load.Tick) bool {
	if tick.OK+tick.Wrong > 0 {
		h.timeouts = 0
	} else if tick.Max >= h.cell.Requests.Timeout*95/100 {
		h.timeouts += tick.Failed
	}
	return h.timeouts >= leastTimeouts
}

func (h *hangWatch) failure() error {
	return &result.Failure{Kind: result.FailedDied, Message: fmt.Sprintf(
		"The subject %s stopped responding: no request succeeded within the timeout of %s. It hangs, or needs a longer `timeout`.", h.subject, h.cell.Requests.Timeout)}
}

// checkAlive finds a subject that died or hung late in its window, with too few failed requests to show it.
// After planned faults, that is a matter of its recovery.
func (h *hangWatch) checkAlive(ctx context.Context, s *Service, l *result.Load) error {
	failed := l.Failed
	if l.FaultsBegan() {
		return nil
	}
	if failed.IO+failed.Connect > 0 {
		if err := s.guard(ctx, func(ctx context.Context) error { return wait.Sleep(ctx, settle) }); err != nil {
			return err
		}
	}
	if failed.Timeout < int64(h.cell.Pacing.Connections) {
		return nil
	}
	steps := h.cell.Requests.Steps()
	for range 3 { // a subject that is alive may still leave some requests without a response
		sent, err := s.send(ctx, h.cell, steps[:min(len(steps), 1)])
		if err != nil || len(sent.Responses) == 0 || sent.Responses[0].Kind != "timeout" {
			return err
		}
	}
	return h.failure()
}
