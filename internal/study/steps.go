package study

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// timing tells the steps of a load from those that are sent once, which may repeat.
type timing bool

const (
	timed   timing = true
	untimed timing = false
)

// completeFlows gives a workload's request, steps or mix as a mix.
func (s *Study) completeFlows(w *Workload) []Flow {
	s.checkHeaders(&w.Step)
	shareProtocol(w)
	if len(w.Mix) == 0 {
		steps := s.flowSteps(&w.Step, w.Steps, w.Headers)
		if steps == nil {
			return nil
		}
		return []Flow{{Weight: 1, Steps: steps}}
	}
	flows := make([]Flow, len(w.Mix))
	for i := range w.Mix {
		flow := &w.Mix[i]
		inRange(s, &flow.Weight, "weight", 1, 1_000_000)
		if flow.hasLoad() == (len(flow.Steps) > 0) {
			s.source.fail(flow, "a flow needs either request or steps")
		}
		s.checkHeaders(&flow.Step)
		if len(flow.Steps) > 0 {
			s.readBody(&flow.Step)
			s.checkUnused(flow, "this flow has steps: move it into one of them", stepKeys...)
		}
		flows[i] = Flow{Weight: cmp.Or(flow.Weight, 1), Steps: s.flowSteps(&flow.Step, flow.Steps, withHeaders(w.Headers, flow.Headers))}
		shareFollow(flow.Follow, flows[i].Steps)
	}
	return flows
}

func (s *Study) flowSteps(only *Step, steps []Step, headers map[string]string) []Step {
	if only.hasLoad() && len(steps) == 0 {
		return []Step{s.completeStep(only, headers, timed)}
	}
	var complete []Step
	for i := range steps {
		step := s.completeStep(&steps[i], headers, timed)
		if step.WebSocket != "" && steps[i].Name == "" && len(steps) > 1 { // they would all have one name
			step.Name += fmt.Sprintf(" #%d", i+1)
		}
		complete = append(complete, step)
	}
	return complete
}

// completeEarlySteps is for a setup or a login. A shared header goes to its steps only once the
// values in it have been captured, since a token cannot be sent with the request that asks for it.
func (s *Study) completeEarlySteps(steps []Step, headers map[string]string, when timing) []Step {
	var complete []Step
	for i := range steps {
		ready := Merged(headers)
		maps.DeleteFunc(ready, func(_, value string) bool {
			parts, _ := ParseTemplate(value) // it is checked where it is written
			return slices.ContainsFunc(parts, func(p Part) bool { return captures(steps[i:], p.Name) && !captures(steps[:i], p.Name) })
		})
		complete = append(complete, s.completeStep(&steps[i], ready, when))
	}
	return complete
}

// shareFollow gives a workload's or a flow's `follow` to the steps that have none of their own.
func shareFollow(follow *bool, steps []Step) {
	for i := range steps {
		steps[i].Follow = cmp.Or(steps[i].Follow, follow)
	}
}

// Follows reports whether a step follows redirects.
func (step Step) Follows() bool { return step.Follow != nil && *step.Follow }

func captures(steps []Step, name string) bool {
	return slices.ContainsFunc(steps, func(step Step) bool { _, ok := step.Capture[name]; return ok })
}

// withHeaders merges headers, whose names have no letter case.
func withHeaders(shared, own map[string]string) map[string]string {
	merged := Merged(shared)
	for name, value := range own {
		maps.DeleteFunc(merged, func(other, _ string) bool { return strings.EqualFold(name, other) })
		merged[name] = value
	}
	return merged
}

var (
	requestPattern = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z-]*)[ \t]+)?(/.*|\*|\$\{.*)$`)
	tokenPattern   = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
)

// completeRequest checks a step's request, if it has one, and gives it its method.
func (s *Study) completeRequest(step *Step) {
	src := s.source
	// A variable may stand for the path only after a method, or it could be taken for the method.
	if m := requestPattern.FindStringSubmatch(strings.TrimSpace(step.Request)); m != nil && !strings.HasPrefix(m[0], "${") {
		step.Request = strings.ToUpper(cmp.Or(m[1], "GET")) + " " + m[2]
	} else if step.Request != "" {
		src.fail(&step.Request, "write a request as a method and a path, like GET /notes or GET ${link}; the address comes from each subject")
	} else if !step.hasLoad() && step.Send+step.SendFile == "" && !src.failedAt(&step.Request) && !src.failedAt(step) {
		src.fail(step, "this step has no request: add one like `request: GET /notes`")
	}
}

// completeStep checks a step, and returns it with its name and the headers that it shares.
func (s *Study) completeStep(step *Step, headers map[string]string, when timing) Step {
	src := s.source
	s.completeRequest(step)
	s.checkHeaders(step)
	s.readBody(step)
	line := s.completeProtocol(step)
	if count(step.Body != "", len(step.Form) > 0, len(step.Multipart) > 0) > 1 {
		src.fail(&step.Request, "this request has several bodies: keep one of body, form and multipart")
	}
	if step.Repeat != 0 && when == timed {
		src.fail(&step.Repeat, "only a setup step or a check can repeat: use iterations")
	}
	inRange(s, &step.Repeat, "repeat", 1, MaxRepeat)
	s.completeFields(step)
	for i := range step.Expect.Matches {
		s.checkRegex(&step.Expect.Matches[i], step.Expect.Matches[i])
	}
	for name, capture := range step.Capture {
		at := entry{&step.Capture, name}
		s.checkRegex(at, capture.Regex)
		if capture == (Capture{}) || capture.JSON != "" && capture != (Capture{JSON: capture.JSON}) {
			src.fail(at, "say where to capture %s from: a JSON path, {header: NAME} or {regex: PATTERN}", name)
		}
		if !namePattern.MatchString(name) || slices.Contains(requestVariables, name) {
			src.fail(at, "%q cannot name a captured variable: choose another name", name)
		}
	}
	for _, t := range step.templates() {
		s.variablesIn(t.at, t.text)
	}
	complete := *step
	complete.Headers, complete.Request, complete.Name = withHeaders(headers, step.Headers), line, cmp.Or(step.Name, line)
	complete.Body, complete.Send = cmp.Or(step.Body, step.Send), ""
	return complete
}

func (s *Study) checkHeaders(step *Step) {
	for name, value := range step.Headers {
		if !tokenPattern.MatchString(name) || strings.ContainsAny(strings.TrimRight(value, "\n"), "\r\n\x00") {
			s.source.fail(entry{&step.Headers, name}, "this cannot be sent as a header: write it like Name: value, on one line")
		}
		step.Headers[name] = strings.TrimSpace(value)
	}
}

// readBody takes a body or a message from its file. Nothing in it is a variable.
func (s *Study) readBody(step *Step) {
	for text, file := range map[*string]*string{&step.Body: &step.BodyFile, &step.Send: &step.SendFile} {
		if *file == "" {
			continue
		}
		data, err := ReadFile(s.path(*file), MaxUploadBytes)
		if err != nil {
			s.source.fail(file, "%v", err)
		}
		*text, *file, s.source.nodes[text] = Literal(string(data)), "", s.source.nodes[file]
	}
}

func (s *Study) completeFields(step *Step) {
	for i := range step.Form {
		if step.Form[i].File != "" {
			s.source.fail(&step.Form[i].File, "a form cannot carry a file: use multipart")
		}
	}
	for i := range step.Multipart {
		f := &step.Multipart[i]
		if f.File == "" || f.Content != nil {
			continue
		}
		if f.Value != "" {
			s.source.fail(&f.Value, "a field has a value or a file: remove one")
		}
		var err error
		if f.Content, err = ReadFile(s.path(f.File), MaxUploadBytes); err != nil {
			s.source.fail(&f.File, "%v", err)
		}
	}
}

// completeCheck completes a step in place, so that its values keep their lines.
func (s *Study) completeCheck(step *Step) {
	complete := s.completeStep(step, nil, untimed)
	if step.Send != "" {
		s.source.nodes[&step.Body] = s.source.nodes[&step.Send]
	}
	step.Name, step.Request, step.Body, step.Send = complete.Name, complete.Request, complete.Body, ""
}
