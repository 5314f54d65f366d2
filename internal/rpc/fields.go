package rpc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// fieldOf takes a field's JSON name, or its name in the .proto file.
func fieldOf(message protoreflect.MessageDescriptor, name string) (protoreflect.FieldDescriptor, error) {
	fields := message.Fields()
	if field := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name)); field != nil {
		return field, nil
	}
	var names []string
	for i := range fields.Len() {
		names = append(names, fields.Get(i).JSONName())
	}
	return nil, fmt.Errorf("%s has no field %q: it has %s", message.FullName(), name, some(names))
}

// hasFields is false for no message, and for the well-known types, whose JSON is their own.
func hasFields(message protoreflect.MessageDescriptor) bool {
	return message != nil && !message.IsPlaceholder() && message.FullName().Parent() != "google.protobuf"
}

// CheckRequest looks at the names of the fields in a request's JSON, and not at their values.
func (m *Method) CheckRequest(text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return fmt.Errorf("the body of a gRPC call is its %s as JSON, and this is not JSON", m.descriptor.Input().FullName())
	}
	return checkNames(m.descriptor.Input(), value)
}

func checkNames(message protoreflect.MessageDescriptor, value any) error {
	object, _ := value.(map[string]any)
	if !hasFields(message) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field, err := fieldOf(message, name)
		if err != nil {
			return err
		}
		items := []any{object[name]}
		if entries, ok := object[name].(map[string]any); ok && field.IsMap() {
			field, items = field.MapValue(), slices.Collect(maps.Values(entries))
		} else if list, ok := object[name].([]any); ok {
			items = list
		}
		for _, item := range items {
			if err := checkNames(field.Message(), item); err != nil {
				return err
			}
		}
	}
	return nil
}

var plainName = regexp.MustCompile(`^\w+$`)

// ResponsePath rewrites a gjson path into a response with the fields' JSON names, up to its first query or modifier.
// It reports whether the path ends at a 64-bit integer, which JSON has as a string.
func (m *Method) ResponsePath(path string) (canonical string, isInt64 bool, err error) {
	parts, message := strings.Split(path, "."), m.descriptor.Output()
	i := 0
	if strings.HasPrefix(path, "..") { // an index among the messages comes first
		i = 3
	}
	for ; i < len(parts) && hasFields(message) && plainName.MatchString(parts[i]) && !strings.Contains(parts[max(i-1, 0)], "("); i++ {
		field, err := fieldOf(message, parts[i])
		if err != nil {
			return "", false, err
		}
		if parts[i] = field.JSONName(); field.IsList() || field.IsMap() {
			i++
		}
		if field.IsMap() {
			field = field.MapValue()
		}
		message, isInt64 = field.Message(), i == len(parts)-1 && parts[i] != "#" && strings.HasSuffix(field.Kind().String(), "64")
	}
	return strings.Join(parts, "."), isInt64, nil
}
