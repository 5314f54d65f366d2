package httpload

import (
	"bytes"
	"math/bits"
	"slices"
	"strings"

	"abreast/internal/load"
	"abreast/internal/load/httpload/http1"
)

const (
	// maxSampled is how many evenly spread responses are kept of each step.
	maxSampled = 32
	// A class is one of lengths, or one of beginnings. Of each, samplesPerClass responses are kept.
	lengthClasses, startClasses, samplesPerClass = 96, 64, 3
	// The first shortClasses are for lengths up to shortBody, and the others reach 1 MiB.
	shortClasses = 89
	// A class with under one in rarestClass of a step's responses is too small to bias the figures.
	rarestClass = 250
)

// sampler samples a step's successes in two ways. Some are evenly spread over a load of unknown
// length: whenever it is full, it drops every other one and takes half as many from then on. And
// it keeps a few of each class of bodies, so that a small fraction of odd responses is not missed.
type sampler struct {
	kept []sampledResponse
	size int // of the kept bodies
	// About one request in 2^halvings is chosen.
	halvings int
	skip     int64
	random   random

	total, bytes int64
	counts       [lengthClasses + startClasses]int64
	byClass      []sampledResponse
	// Until total has reached huntUntil, bodies are read up to huntBytes, to get one of the class hunted.
	hunted, huntBytes int
	huntUntil         int64
}

type sampledResponse struct {
	status     int
	head, body []byte
	iteration  Iteration
	class      int
	disturbed  bool
}

func (w *sampledResponse) set(u *user) {
	w.status, w.iteration, w.disturbed = u.parser.Status, u.iteration(), u.disturbed
	w.head, w.body = append(w.head[:0], u.parser.Head...), append(w.body[:0], u.parser.Body...)
}

// due reports whether the next request's response is to be kept. The gaps are uneven, so that they
// do not keep step with a server that is wrong at even intervals.
func (w *sampler) due() bool {
	if w.skip > 0 {
		w.skip--
		return false
	}
	w.skip = w.random.below(2<<w.halvings - 1)
	return true
}

// keep takes a response that was due. With many requests in flight it may have been chosen long
// ago, so it first undergoes the halvings that it has missed.
func (w *sampler) keep(u *user) {
	if w.random.below(1<<max(w.halvings-u.halvings, 0)) != 0 {
		return
	}
	if u.parser.Overflow || len(u.parser.Body) > maxSampledBytes {
		w.skip = max(w.skip, 16) // or every request would pay for trying
		if u.parser.Size > maxSampledBytes && w.halvings < 10 {
			w.halvings++
		}
		return
	}
	if w.kept == nil {
		w.kept = make([]sampledResponse, 0, maxSampled)
	}
	if count := len(w.kept); count == maxSampled || count > 1 && w.size > maxSampledBytes {
		w.size = 0
		for i := range count / 2 {
			w.kept[i], w.kept[2*i] = w.kept[2*i], w.kept[i]
			w.size += len(w.kept[i].body)
		}
		w.kept, w.halvings = w.kept[:count/2], min(w.halvings+1, 40)
	}
	w.kept, w.size = w.kept[:len(w.kept)+1], w.size+len(u.parser.Body)
	w.kept[len(w.kept)-1].set(u)
}

// classify counts every success by the length of its body, to an eighth of an octave, and by its
// first four bytes. It keeps the 1st, the 8th and the 64th of each class.
func (w *sampler) classify(u *user) {
	w.total, w.bytes = w.total+1, w.bytes+u.parser.Size
	body := u.parser.Body
	if u.parser.Overflow || len(body) > shortBody {
		w.classifyLong(u)
		return
	}
	shift := max(bits.Len(uint(len(body)))-4, 0)
	w.countIn(8*shift+len(body)>>shift, u)
	if len(body) >= 4 {
		start := uint32(body[0]) | uint32(body[1])<<8 | uint32(body[2])<<16 | uint32(body[3])<<24
		w.countIn(lengthClasses+int(start*0x9e3779b1>>26), u)
	}
}

// classifyLong counts the bodies that are not read as a rule, by the octave of their length. If
// some are far shorter than most, it has the next of them read.
func (w *sampler) classifyLong(u *user) {
	size := u.parser.Size
	class := shortClasses + bits.Len64(uint64(size/(2*shortBody)))
	if class >= lengthClasses {
		return
	}
	switch w.counts[class]++; {
	case w.total < w.huntUntil && class == w.hunted && !u.parser.Overflow:
		w.take(class, u)
		w.huntUntil = 0
	case (w.counts[class] == 4 || w.counts[class] == 64) && 2*size < w.bytes/w.total:
		w.hunted, w.huntBytes, w.huntUntil = class, int(size+size/4), w.total+4*rarestClass
	}
}

func (w *sampler) take(class int, u *user) {
	w.byClass = append(w.byClass, sampledResponse{class: class})
	w.byClass[len(w.byClass)-1].set(u)
}

// bytesToKeep is how much of the response to a user's request is to be read into memory.
func (l *loop) bytesToKeep(u *user) int {
	switch w := &l.samplers[u.step.index]; {
	case u.sampling:
		// One user at a time keeps a long body, so that memory does not grow with the connections.
		if k := l.keeper; k == nil || k == u || !k.sampling || k.state != awaiting {
			l.keeper = u
			return maxSampledBytes
		}
		return 8 * shortBody
	case w.total < w.huntUntil:
		return w.huntBytes
	}
	return shortBody
}

func (w *sampler) countIn(class int, u *user) {
	w.counts[class]++
	if n := w.counts[class]; n <= 64 && (n == 1 || n == 8 || n == 64) {
		w.take(class, u)
	}
}

// Sampled returns a sample of each step's successes since the last call.
func (e *Engine) Sampled() []Response {
	var responses []Response
	var bodies decoder
	for _, s := range e.plan.steps {
		var all sampler
		for _, l := range e.loops {
			own := &l.samplers[s.index]
			all.kept, all.byClass = append(all.kept, own.kept...), append(all.byClass, own.byClass...)
			all.total, all.size = all.total+own.total, all.size+own.size
			for class, n := range own.counts {
				all.counts[class] += n
			}
			*own = sampler{}
		}
		room := 4 * maxSampledBytes
		add := func(w *sampledResponse, byClass bool) {
			if room <= 0 {
				return
			}
			body, err := bodies.decode(w.head, w.body, maxSampledBytes)
			if err == nil {
				body, err = s.readable(w.status, body, new(translation))
			}
			if err == nil {
				response := s.response(w.status, w.head, body)
				response.Iteration, response.ByClass, response.Disturbed = w.iteration, byClass, w.disturbed
				responses, room = append(responses, response), room-len(body)
			}
		}
		count := min(len(all.kept), maxSampled)
		for i := range count {
			add(&all.kept[i*len(all.kept)/count], false)
		}
		room = maxSampledBytes
		slices.SortStableFunc(all.byClass, func(a, b sampledResponse) int { return len(a.body) - len(b.body) })
		var taken [len(all.counts)]int
		for _, w := range all.byClass {
			if taken[w.class]++; taken[w.class] <= samplesPerClass && all.counts[w.class]*rarestClass >= all.total {
				add(&w, true)
			}
		}
	}
	return responses
}

func (s *step) response(status int, head, body []byte) Response {
	contentType, _, _ := http1.Header(head, "content-type")
	return Response{Response: load.Response{Step: s.name, Index: s.index, Request: s.line, Status: status, ContentType: string(contentType), Body: bytes.Clone(body)}}
}

// noteEncodings adds the content codings of a sampled response to those that the loop has seen.
func (l *loop) noteEncodings(head []byte) {
	const most = 8
	for coding := range bytes.SplitSeq(codingsOf(head), []byte(",")) {
		coding = bytes.TrimSpace(coding)
		if http1.Is(coding, "x-gzip") {
			coding = coding[2:]
		}
		known := slices.ContainsFunc(l.encodings, func(name string) bool { return http1.Is(coding, name) })
		if !known && len(l.encodings) < most && http1.IsToken(view(coding)) && !isIdentity(coding) {
			l.encodings = append(l.encodings, strings.ToLower(string(coding)))
		}
	}
}
