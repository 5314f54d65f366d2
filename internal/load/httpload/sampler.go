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
	// Bodies fall into classes by their length, and also by their first bytes. Of each class, samplesPerClass responses are kept.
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
	// Until total has reached huntUntil, bodies are read up to huntBytes, in order to sample one of the class in hunted.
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

func (r *sampledResponse) set(u *user) {
	r.status, r.iteration, r.disturbed = u.parser.Status, u.iteration(), u.disturbed
	r.head, r.body = append(r.head[:0], u.parser.Head...), append(r.body[:0], u.parser.Body...)
}

// due reports whether the next request's response is to be kept. The gaps are uneven, so that they
// do not keep step with a server that is wrong at even intervals.
func (s *sampler) due() bool {
	if s.skip > 0 {
		s.skip--
		return false
	}
	s.skip = s.random.below(2<<s.halvings - 1)
	return true
}

// keep takes a response that was due. With many requests in flight it may have been chosen long
// ago, so it first undergoes the halvings that it has missed.
func (s *sampler) keep(u *user) {
	if s.random.below(1<<max(s.halvings-u.halvings, 0)) != 0 {
		return
	}
	if u.parser.Overflow || len(u.parser.Body) > maxSampledBytes {
		s.skip = max(s.skip, 16) // or every request would pay for trying
		if u.parser.Size > maxSampledBytes && s.halvings < 10 {
			s.halvings++
		}
		return
	}
	if s.kept == nil {
		s.kept = make([]sampledResponse, 0, maxSampled)
	}
	if count := len(s.kept); count == maxSampled || count > 1 && s.size > maxSampledBytes {
		s.size = 0
		for i := range count / 2 {
			s.kept[i], s.kept[2*i] = s.kept[2*i], s.kept[i]
			s.size += len(s.kept[i].body)
		}
		s.kept, s.halvings = s.kept[:count/2], min(s.halvings+1, 40)
	}
	s.kept, s.size = s.kept[:len(s.kept)+1], s.size+len(u.parser.Body)
	s.kept[len(s.kept)-1].set(u)
}

// classify counts every success by the length of its body, to an eighth of an octave, and by its
// first four bytes. It keeps the 1st, the 8th and the 64th of each class.
func (s *sampler) classify(u *user) {
	s.total, s.bytes = s.total+1, s.bytes+u.parser.Size
	body := u.parser.Body
	if u.parser.Overflow || len(body) > shortBody {
		s.classifyLong(u)
		return
	}
	shift := max(bits.Len(uint(len(body)))-4, 0)
	s.countIn(8*shift+len(body)>>shift, u)
	if len(body) >= 4 {
		start := uint32(body[0]) | uint32(body[1])<<8 | uint32(body[2])<<16 | uint32(body[3])<<24
		s.countIn(lengthClasses+int(start*0x9e3779b1>>26), u)
	}
}

// classifyLong counts the bodies that are not read as a rule, by the octave of their length. If
// some are far shorter than most, it has the next of them read.
func (s *sampler) classifyLong(u *user) {
	size := u.parser.Size
	class := shortClasses + bits.Len64(uint64(size/(2*shortBody)))
	if class >= lengthClasses {
		return
	}
	switch s.counts[class]++; {
	case s.total < s.huntUntil && class == s.hunted && !u.parser.Overflow:
		s.take(class, u)
		s.huntUntil = 0
	case (s.counts[class] == 4 || s.counts[class] == 64) && 2*size < s.bytes/s.total:
		s.hunted, s.huntBytes, s.huntUntil = class, int(size+size/4), s.total+4*rarestClass
	}
}

func (s *sampler) take(class int, u *user) {
	s.byClass = append(s.byClass, sampledResponse{class: class})
	s.byClass[len(s.byClass)-1].set(u)
}

// bytesToKeep is how much of the response to a user's request is to be read into memory.
func (l *loop) bytesToKeep(u *user) int {
	switch s := &l.samplers[u.step.index]; {
	case u.sampling:
		// One user at a time keeps a long body, so that memory does not grow with the connections.
		if k := l.keeper; k == nil || k == u || !k.sampling || k.state != awaiting {
			l.keeper = u
			return maxSampledBytes
		}
		return 8 * shortBody
	case s.total < s.huntUntil:
		return s.huntBytes
	}
	return shortBody
}

func (s *sampler) countIn(class int, u *user) {
	s.counts[class]++
	if n := s.counts[class]; n <= 64 && (n == 1 || n == 8 || n == 64) {
		s.take(class, u)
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
		add := func(r *sampledResponse, byClass bool) {
			if room <= 0 {
				return
			}
			body, err := bodies.decode(r.head, r.body, maxSampledBytes)
			if err == nil {
				body, err = s.readable(r.status, body, new(translation))
			}
			if err == nil {
				response := s.response(r.status, r.head, body)
				response.Iteration, response.ByClass, response.Disturbed = r.iteration, byClass, r.disturbed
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
		for _, r := range all.byClass {
			if taken[r.class]++; taken[r.class] <= samplesPerClass && all.counts[r.class]*rarestClass >= all.total {
				add(&r, true)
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
