package trial

import (
	"cmp"
	"context"
	"errors"

	"abreast/internal/check"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/result"
)

// References starts a subject, sends it one iteration of each cell with no load, and stops it. It
// returns a reference for every cell, even with an error. A setup that fails is noted in its
// reference, and the other cells go on.
func References(ctx context.Context, s *Service, cells []*model.Cell) ([]*check.Reference, error) {
	err := s.prepare(ctx, cells[0], true)
	if err == nil {
		err = s.start(ctx, cells[0])
	}
	var references []*check.Reference
	for _, cell := range cells {
		reference := &check.Reference{Subject: s.subject.Name, Cell: cell}
		if references = append(references, reference); err != nil {
			continue
		}
		var sent *load.Sent
		if err = s.setUp(ctx, cell); err == nil {
			sent, err = s.send(ctx, cell, cell.Requests.Steps())
		}
		if failure, ok := errors.AsType[*result.Failure](err); ok && failure.Kind == result.FailedSetup {
			reference.Refused, err = failure, nil
		} else if err == nil {
			reference.Responses = sent.Responses
		}
	}
	return references, cmp.Or(err, s.Stop(ctx))
}
