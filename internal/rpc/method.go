// Package rpc knows gRPC's methods: from .proto files or by reflection, and with their messages as JSON.
// Descriptors are passed around as an encoded FileDescriptorSet.
package rpc

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"abreast/internal/lists"
)

// prefixBytes is the length of what comes before each message: a byte of flags, and four of length.
const prefixBytes = 5

var namePattern = regexp.MustCompile(`^/?(\w+(?:\.\w+)*)[./](\w+)$`)

// Name gives a method's name as package.Service/Method. A dot may stand for the slash.
func Name(text string) (string, bool) {
	m := namePattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return "", false
	}
	return m[1] + "/" + m[2], true
}

// Method is a unary or server-streaming method. Several goroutines may use it.
type Method struct {
	descriptor protoreflect.MethodDescriptor
	types      *dynamicpb.Types
}

// Find looks a method up by its Name. Its error lists the names that there are.
func Find(descriptors []byte, name string) (*Method, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptors, &set); err != nil {
		return nil, err
	}
	// An import that only holds options is often missing from a server's reflection.
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
	if err != nil {
		return nil, err
	}
	serviceName, methodName, _ := strings.Cut(name, "/")
	var services []string
	var service protoreflect.ServiceDescriptor
	for file := range files.RangeFiles {
		for i := range file.Services().Len() {
			candidate := file.Services().Get(i)
			services = append(services, string(candidate.FullName()))
			if string(candidate.FullName()) == serviceName {
				service = candidate
			}
		}
	}
	if service == nil {
		return nil, noService(serviceName, services)
	}
	var methods []string
	for i := range service.Methods().Len() {
		methods = append(methods, string(service.Methods().Get(i).Name()))
	}
	switch found := service.Methods().ByName(protoreflect.Name(methodName)); {
	case found == nil:
		return nil, fmt.Errorf("%s has no method %s: it has %s", serviceName, methodName, some(methods))
	case found.IsStreamingClient():
		return nil, fmt.Errorf("%s takes a stream of requests: only unary and server-streaming methods can be called", methodName)
	default:
		return &Method{found, dynamicpb.NewTypes(files)}, nil
	}
}

// ErrNoService begins the error for a service that descriptors or a server do not have.
var ErrNoService = errors.New("there is no service")

func noService(name string, services []string) error {
	slices.Sort(services)
	return fmt.Errorf("%w %s: there is %s", ErrNoService, name, some(services))
}

func some(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return lists.And(names)
}

// Streams reports whether the method responds with a stream of messages.
func (m *Method) Streams() bool { return m.descriptor.IsStreamingServer() }

// Encode appends the framed request that some JSON stands for.
func (m *Method) Encode(out, text []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(m.descriptor.Input())
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(text, message); err != nil {
		// The library's message would quote the value, which may be a secret.
		field := ""
		if found := badField.FindStringSubmatch(err.Error()); found != nil {
			field = ": " + found[1]
		}
		return out, fmt.Errorf("the body is not a valid %s in JSON%s", m.descriptor.Input().FullName(), field)
	}
	start := len(out)
	out, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(append(out, make([]byte, prefixBytes)...), message)
	if err == nil {
		binary.BigEndian.PutUint32(out[start+1:], uint32(len(out)-start-prefixBytes))
	}
	return out, err
}

var badField = regexp.MustCompile(`(invalid value for \w+ field \w+)`)

// Decode appends framed responses as JSON, with a line for each where they are a stream. Fields that have their
// default value are written too.
func (m *Method) Decode(out, framed []byte) ([]byte, error) {
	text := bytes.NewBuffer(out)
	messages, err := unframe(framed)
	for _, encoded := range messages {
		message := dynamicpb.NewMessage(m.descriptor.Output())
		var loose []byte
		if err = (proto.UnmarshalOptions{Resolver: m.types}).Unmarshal(encoded, message); err == nil {
			loose, err = protojson.MarshalOptions{EmitDefaultValues: true, Resolver: m.types}.Marshal(message)
		}
		if err != nil {
			return nil, fmt.Errorf("the response is not a valid %s", m.descriptor.Output().FullName())
		}
		if _ = json.Compact(text, loose); m.Streams() { // the library varies its spaces on purpose
			text.WriteByte('\n')
		}
	}
	if err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func unframe(framed []byte) (messages [][]byte, err error) {
	for len(framed) > 0 {
		if len(framed) < prefixBytes || int64(binary.BigEndian.Uint32(framed[1:])) > int64(len(framed)-prefixBytes) {
			return nil, errors.New("the response ends within a gRPC message")
		}
		if framed[0] != 0 {
			return nil, errors.New("the response's messages are compressed: remove the header grpc-accept-encoding")
		}
		end := prefixBytes + int(binary.BigEndian.Uint32(framed[1:]))
		messages, framed = append(messages, framed[prefixBytes:end]), framed[end:]
	}
	return messages, nil
}
