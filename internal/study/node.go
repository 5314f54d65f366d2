package study

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

func resolve(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func kindName(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "map"
	case yaml.SequenceNode:
		return "list"
	}
	return "single value"
}

// bound refuses a tree that is too deep, or too large once its aliases are written out.
// An alias of itself is too deep.
func (s *source) bound(node *yaml.Node, depth int, count *int) bool {
	*count++
	switch {
	case depth > MaxNesting:
		s.failAt(node, "this is nested more than %d deep: flatten it, or put it in a body as text", MaxNesting)
		return false
	case *count > MaxNodes:
		s.failAt(node, "with its aliases written out the study has more than %d values: use a matrix or a data file", MaxNodes)
		return false
	}
	for _, child := range resolve(node).Content {
		if !s.bound(child, depth+1, count) {
			return false
		}
	}
	return true
}

type pair struct{ key, value *yaml.Node }

// pairs gives a map's entries in order, and then those that it merges with <<.
func (s *source) pairs(node *yaml.Node) []pair {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		s.failAt(node, "a map of `key: value` lines belongs here, not a %s", kindName(node))
		return nil
	}
	var pairs, merged []pair
	seen := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), node.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			s.failAt(key, "a key must be a plain name: if this is a text, put it in 'quotes'")
		case key.Value == "<<" && key.Style == 0:
			merged = append(merged, s.merged(resolve(value))...)
		case seen[key.Value]:
			s.failAt(key, "%q is given twice: remove or rename one", key.Value)
		default:
			seen[key.Value] = true
			pairs = append(pairs, pair{key, value})
		}
	}
	for _, p := range merged {
		if !seen[p.key.Value] {
			seen[p.key.Value] = true
			pairs = append(pairs, p)
		}
	}
	return pairs
}

func (s *source) merged(node *yaml.Node) []pair {
	if node.Kind != yaml.SequenceNode {
		return s.pairs(node)
	}
	var pairs []pair
	for _, item := range node.Content {
		pairs = append(pairs, s.pairs(resolve(item))...)
	}
	return pairs
}

// json writes a YAML value as JSON. A number keeps its digits.
func (s *source) json(node *yaml.Node) string {
	var items []string
	switch node = resolve(node); node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			items = append(items, s.json(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case yaml.MappingNode:
		for _, p := range s.pairs(node) {
			items = append(items, quoteJSON(p.key.Value)+":"+s.json(p.value))
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return "null"
	case tag == "!!bool":
		value, _ := parseBool(node.Value)
		return strconv.FormatBool(value)
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return node.Value
	}
	return quoteJSON(node.Value)
}

func quoteJSON(text string) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
