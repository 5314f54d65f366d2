package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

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

// expand copies a tree with its aliases written out, so that each use of an anchor is a value of its
// own. through is the alias by which the node was reached, if any. It returns nil for a tree that is
// too deep or too large; an alias of itself is too deep.
func (s *source) expand(node, through *yaml.Node, depth int, count *int) *yaml.Node {
	own := *node
	if node.Kind == yaml.AliasNode {
		own = *node.Alias
		own.Line, own.Column, through = node.Line, node.Column, cmp.Or(through, node)
		s.origins[&own] = fmt.Sprintf("&%s is on line %d", node.Value, node.Alias.Line)
	} else if through != nil {
		s.origins[&own] = fmt.Sprintf("as *%s on line %d uses it", through.Value, through.Line)
	}
	*count++
	switch {
	case depth > MaxNesting:
		s.failAt(node, "this is nested more than %d deep: flatten it, or put it in a body as text", MaxNesting)
		return nil
	case *count > MaxNodes:
		s.failAt(node, "with its aliases written out the study has more than %d values: use a matrix or a data file", MaxNodes)
		return nil
	}
	own.Content = slices.Clone(own.Content)
	for i, child := range own.Content {
		if own.Content[i] = s.expand(child, through, depth+1, count); own.Content[i] == nil {
			return nil
		}
	}
	return &own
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
		key, value := node.Content[i], node.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			s.failAt(key, "a key must be a plain name: if this is a text, put it in 'quotes'")
		case key.Value == "<<" && key.Style == 0:
			merged = append(merged, s.merged(value)...)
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
		pairs = append(pairs, s.pairs(item)...)
	}
	return pairs
}

// json writes a YAML value as JSON. A number keeps its digits.
func (s *source) json(node *yaml.Node) string {
	var items []string
	switch node.Kind {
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
