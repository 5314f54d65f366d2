package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// mapping takes keys and texts in turn, and leaves out the empty texts.
func mapping(keysAndTexts ...string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(keysAndTexts, 2) {
		if pair[1] != "" {
			put(node, pair[0], text(pair[1]))
		}
	}
	return node
}

func list[T any](items []T, each func(T) *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		node.Content = append(node.Content, each(item))
	}
	return node
}

// put adds a key, unless its value is an empty list or mapping.
func put(into *yaml.Node, key string, value *yaml.Node) {
	if value.Kind == yaml.ScalarNode || len(value.Content) > 0 {
		into.Content = append(into.Content, text(key), value)
	}
}

func putNumber(into *yaml.Node, key string, n float64) {
	if n > 0 {
		put(into, key, plain(strconv.FormatFloat(n, 'f', -1, 64)))
	}
}

func putDuration(into *yaml.Node, key string, d time.Duration) {
	if d > 0 {
		put(into, key, text(d.String()))
	}
}

// text is a string, quoted where YAML would read it as something else.
func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	// A block of lines cannot keep every kind of white space at its start.
	if value == "<<" || strings.ContainsAny(value, "\u0085\u2028\u2029") || strings.Contains(value, "\n") && value != strings.TrimLeft(value, " \t\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// plain is a number, a truth value or a word of ours.
func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func inline(node *yaml.Node) *yaml.Node {
	node.Style = yaml.FlowStyle
	return node
}

// explain puts a comment beside a key's value, if the key is there.
func explain(node *yaml.Node, key, comment string) {
	for entry := range slices.Chunk(node.Content, 2) {
		if entry[0].Value == key {
			entry[1].LineComment = comment
		}
	}
}
