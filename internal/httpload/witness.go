package httpload

import (
	"bytes"

	"abreast/internal/httpload/http1"
)

// maxWitnesses is how many answers are kept of each step.
const maxWitnesses = 32

// witnesses keeps some of a step's right answers, evenly spread over a load of unknown length:
// whenever it is full, it drops every other one and takes half as many from then on.
type witnesses struct {
	kept []witness
	// About one request in 2^halvings is chosen.
	halvings int
	skip     int64
	random   random
}

type witness struct {
	status     int
	head, body []byte
}

// due reports whether the next request's answer is to be kept. The gaps are uneven, so that they
// do not keep step with a server that is wrong at even intervals.
func (w *witnesses) due() bool {
	if w.skip > 0 {
		w.skip--
		return false
	}
	w.skip = w.random.below(2<<w.halvings - 1)
	return true
}

// keep takes an answer that was chosen after the given number of halvings. With many requests in
// flight that may be long ago, so it first undergoes those that it has missed.
func (w *witnesses) keep(answer *http1.Parser, halvings int) {
	if w.random.below(1<<max(w.halvings-halvings, 0)) != 0 {
		return
	}
	if answer.Overflow || len(answer.Body) > maxWitnessBytes {
		w.skip = max(w.skip, 16) // or every request would pay for trying
		return
	}
	if w.kept == nil {
		w.kept = make([]witness, 0, maxWitnesses)
	}
	if len(w.kept) == maxWitnesses {
		for i := range maxWitnesses / 2 {
			w.kept[i], w.kept[2*i] = w.kept[2*i], w.kept[i]
		}
		w.kept, w.halvings = w.kept[:maxWitnesses/2], min(w.halvings+1, 40)
	}
	w.kept = w.kept[:len(w.kept)+1]
	last := &w.kept[len(w.kept)-1]
	*last = witness{answer.Status, append(last.head[:0], answer.Head...), append(last.body[:0], answer.Body...)}
}

// Witnesses returns some right answers of each step, spread over the load since the last call.
func (e *Engine) Witnesses() ([]Answer, error) {
	var answers []Answer
	var bodies decoder
	for _, s := range e.plan.steps {
		var all []witness
		for _, l := range e.loops {
			all = append(all, l.witnesses[s.index].kept...)
			l.witnesses[s.index] = witnesses{}
		}
		count := min(len(all), maxWitnesses)
		for i := range count {
			w := all[i*len(all)/count]
			if body, err := bodies.decode(w.head, w.body, maxWitnessBytes); err == nil {
				answers = append(answers, s.answer(w.status, w.head, body))
			}
		}
	}
	return answers, nil
}

func (s *step) answer(status int, head, body []byte) Answer {
	contentType, _, _ := http1.Header(head, "content-type")
	return Answer{Step: s.name, Index: s.index, Request: s.line, Status: status, ContentType: string(contentType), Body: bytes.Clone(body)}
}
