package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"abreast/internal/load"
	"abreast/internal/place/process"
	"abreast/internal/result"
	"abreast/internal/wait"
)

// logEnd keeps the end of what one start of a subject has written.
type logEnd struct {
	mu   sync.Mutex
	kept []byte
}

func (l *logEnd) Write(p []byte) (int, error) {
	const keptBytes = 8 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.kept) > 2*keptBytes {
		l.kept = l.kept[:copy(l.kept, l.kept[len(l.kept)-keptBytes:])]
	}
	l.kept = append(l.kept, p[max(len(p)-keptBytes, 0):]...)
	return len(p), nil
}

func (l *logEnd) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return process.Tail(l.kept)
}

// addLog attaches the end of the subject's log to the last response that failed.
func (s *Service) addLog(ctx context.Context, responses []load.Response) {
	for _, got := range slices.Backward(responses) {
		if got.Failure != nil {
			_ = wait.Sleep(ctx, settle) // a server may log an error after it has responded
			got.Failure.Log = s.logEnd.String()
			return
		}
	}
}

// completeLoginFailure adds the subject's name and the end of its log to the failure of a login step.
func (s *Service) completeLoginFailure(err error) {
	if failure, ok := errors.AsType[*result.Failure](err); ok && failure.Step != nil {
		failure.Step.Log = s.logEnd.String()
		*failure = *s.stepFailure("login", failure.Step)
	}
}

func (s *Service) stepFailure(phase string, step *result.Sample) *result.Failure {
	return &result.Failure{
		Kind: result.FailedSetup, Step: step,
		Message: fmt.Sprintf("The subject %s failed the %s step %s: %s.", s.subject.Name, phase, step.Title(), step.Problem),
	}
}
