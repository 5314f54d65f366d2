package importer

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// write gives the draft as a study file.
func (d *draft) write() ([]byte, error) {
	head := []string{"Converted from " + d.source + ". Try it with `abreast verify`, then `abreast run`."}
	if len(d.variables) > 0 {
		head = append(head, "", "Set these in the environment first:")
		for _, v := range d.variables {
			head = append(head, "  "+v.Name+": "+v.Holds)
		}
	}
	workloads := mapping()
	for _, w := range d.workloads {
		put(workloads, w.name, workloadNode(w))
	}
	root := mapping()
	if d.subjects != nil {
		root = d.subjects.root
	} else {
		subjects := mapping()
		put(subjects, d.subjectName(), mapping("url", d.origin, "socket", d.socket))
		subjects.Content[0].HeadComment = "Add another to compare with, by its url or by a command that listens on $PORT."
		put(root, "subjects", subjects)
	}
	put(root, "workloads", workloads)
	return encode(head, d.notes, root)
}

func encode(head, notes []string, root *yaml.Node) ([]byte, error) {
	if len(notes) > 0 {
		head = append(head, "", "To check:")
		for _, note := range notes {
			head = append(head, "  - "+note)
		}
	}
	var out bytes.Buffer
	for _, line := range head {
		out.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	out.WriteString("\n")
	out.Write(text)
	return out.Bytes(), err
}

func (d *draft) subjectName() string {
	host := identifier(hostOf(d.origin), "-")
	if host == "" || host[0] <= '9' {
		return "server"
	}
	return host
}

func workloadNode(w *workload) *yaml.Node {
	node := mapping()
	putNumber(node, "connections", float64(w.connections))
	putNumber(node, "rate", w.rate)
	put(node, "stages", list(w.stages, func(stage study.Stage) *yaml.Node {
		item := inline(mapping())
		putNumber(item, "to", float64(stage.To))
		putDuration(item, "over", stage.Over.D())
		return item
	}))
	putDuration(node, "duration", w.duration)
	putNumber(node, "iterations", float64(w.iterations))
	if w.noWarmup {
		warmup := plain("0s")
		warmup.LineComment = "as in the plan; auto waits until throughput stops rising"
		put(node, "warmup", warmup)
	}
	putDuration(node, "timeout", w.timeout)
	for _, flag := range []struct {
		key       string
		set, want bool
	}{{"keepalive", w.noKeepAlive, false}, {"http2", w.http2, true}, {"insecure", w.insecure, true}, {"follow", w.follow, true}, {"cookies", w.cookies != nil, w.cookies != nil && *w.cookies}} {
		if flag.set {
			put(node, flag.key, plain(strconv.FormatBool(flag.want)))
		}
	}
	node.Content = append(node.Content, mapping("ca", w.ca, "server_name", w.serverName, "cert", w.cert, "key", w.key, "data", w.data).Content...)
	put(node, "vars", pairsNode(w.vars))
	put(node, "ignore", inline(list(w.ignore, text)))

	if len(w.all()) == 1 && w.steps[0].name == "" {
		node.Content = append(stepNode(w.steps[0], nil).Content, node.Content...)
		return node
	}
	shared := sharedHeaders(w.all())
	put(node, "headers", pairsNode(shared))
	each := func(s *step) *yaml.Node { return stepNode(s, shared) }
	put(node, "setup", list(w.setup, each))
	put(node, "login", list(w.login, each))
	put(node, "steps", list(w.steps, each))
	return node
}

// sharedHeaders are those that every step sends alike.
func sharedHeaders(steps []*step) []pair {
	if len(steps) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(steps[0].headers), func(h pair) bool {
		return slices.ContainsFunc(steps, func(s *step) bool { return !slices.Contains(s.headers, h) })
	})
}

func stepNode(s *step, shared []pair) *yaml.Node {
	node := mapping("name", s.name, "request", template(s.method+" "+s.target))
	put(node, "headers", pairsNode(slices.DeleteFunc(slices.Clone(s.headers), func(h pair) bool { return slices.Contains(shared, h) })))
	if s.body != "" {
		put(node, "body", text(template(s.body)))
	}
	put(node, "form", pairsNode(s.form))
	put(node, "multipart", partsNode(s.multipart))
	if s.follow {
		put(node, "follow", plain("true"))
	}
	put(node, "expect", expectNode(s))
	captures := mapping()
	for _, c := range s.captures {
		put(captures, c.name, inline(mapping("json", c.JSON, "header", c.Header, "regex", c.Regex)))
	}
	put(node, "capture", captures)
	if s.think.min < s.think.max {
		put(node, "think", text(s.think.min.String()+".."+s.think.max.String()))
	} else {
		putDuration(node, "think", s.think.max)
	}
	return node
}

// partsNode writes the parts of one name as a list.
func partsNode(fields []study.Field) *yaml.Node {
	var names []string
	byName := map[string][]*yaml.Node{}
	for _, field := range fields {
		part := text(template(field.Value))
		if field.File+field.Type != "" {
			part = inline(mapping("value", template(field.Value), "file", field.File, "type", field.Type))
		}
		names, byName[field.Name] = lists.AppendNew(names, field.Name), append(byName[field.Name], part)
	}
	node := mapping()
	for _, name := range names {
		if parts := byName[name]; len(parts) == 1 {
			put(node, name, parts[0])
		} else {
			put(node, name, &yaml.Node{Kind: yaml.SequenceNode, Content: parts})
		}
	}
	return node
}

var jsonScalar = regexp.MustCompile(`^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?)$`)

func expectNode(s *step) *yaml.Node {
	node := mapping()
	put(node, "status", inline(list(s.statuses, plain)))
	if s.wholeBody != nil {
		put(node, "body", text(template(*s.wholeBody)))
	}
	put(node, "contains", list(s.contains, func(t string) *yaml.Node { return text(template(t)) }))
	put(node, "matches", list(s.matches, text))
	put(node, "headers", pairsNode(s.responseHeaders))
	values := mapping()
	for _, p := range s.json {
		if jsonScalar.MatchString(p.value) {
			put(values, p.name, plain(p.value))
		} else {
			put(values, p.name, text(template(p.value)))
		}
	}
	put(node, "json", values)
	if len(node.Content) == 2 && len(s.statuses) > 0 {
		inline(node)
	}
	return node
}

func pairsNode(pairs []pair) *yaml.Node {
	node := mapping()
	for _, p := range pairs {
		put(node, p.name, text(template(p.value)))
	}
	return node
}

// workloadName makes a name that is easy to type, and that no other workload has.
func (d *draft) workloadName(title string) string {
	name := cmp.Or(strings.ToLower(identifier(title, "-")), "load")
	if name[0] <= '9' {
		name = "load-" + name
	}
	return unique(name, "-", func(candidate string) bool {
		return slices.ContainsFunc(d.workloads, func(w *workload) bool { return w.name == candidate })
	})
}
