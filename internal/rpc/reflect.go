package rpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Caller makes one call with framed bytes, and gives the framed response and the call's status.
type Caller func(method string, framed []byte) (response []byte, status int, err error)

// These are the numbers of the fields that we use of ServerReflectionRequest, and of its response.
const (
	fileByName, fileWithSymbol, listServices = 3, 4, 7
	filesResponse, servicesResponse          = 4, 6
)

const (
	statusUnimplemented = 12
	// mostFiles bounds what a server can make us ask for.
	mostFiles = 1000
)

// Reflect asks a server's reflection service for the descriptors of one of its services.
func Reflect(service string, call Caller) ([]byte, error) {
	r := reflector{call: call, versions: []string{"v1", "v1alpha"}}
	var set descriptorpb.FileDescriptorSet
	have, wanted := map[string]bool{}, []string(nil)
	files, err := r.ask(fileWithSymbol, service, filesResponse)
	if err == nil && files == nil {
		return nil, r.unknown(service)
	}
	for asked := 0; err == nil && asked < mostFiles; asked++ {
		for _, encoded := range files {
			file := new(descriptorpb.FileDescriptorProto)
			if err := proto.Unmarshal(encoded, file); err != nil {
				return nil, fmt.Errorf("the server's reflection gave a damaged descriptor: %w", err)
			}
			if !slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == file.GetName() }) {
				have[file.GetName()], set.File, wanted = true, append(set.File, file), append(wanted, file.Dependency...)
			}
		}
		if wanted = slices.DeleteFunc(wanted, func(name string) bool { return have[name] }); len(wanted) == 0 {
			return proto.Marshal(&set)
		}
		have[wanted[0]] = true
		files, err = r.ask(fileByName, wanted[0], filesResponse)
	}
	if err == nil {
		err = fmt.Errorf("its descriptors import more than %d files: give its .proto file with `proto` or --proto", mostFiles)
	}
	return nil, err
}

type reflector struct {
	call Caller
	// versions holds the versions of the reflection service that the server has not refused.
	versions []string
}

// ask sends a request with one text field. It returns the items of the wanted response, and none for any other.
func (r *reflector) ask(field protowire.Number, value string, wanted protowire.Number) (items [][]byte, err error) {
	request := textRequest(field, value)
	for ; len(r.versions) > 0; r.versions = r.versions[1:] {
		framed, status, err := r.call("grpc.reflection."+r.versions[0]+".ServerReflection/ServerReflectionInfo", request)
		switch {
		case err != nil:
			return nil, err
		case status == statusUnimplemented:
			continue
		case status != 0:
			return nil, fmt.Errorf("the server's reflection gave grpc-status %d: give the service's .proto file with `proto` or --proto", status)
		}
		messages, err := unframe(framed)
		for _, message := range messages {
			for _, response := range bytesFields(message, wanted) {
				items = append(items, bytesFields(response, 1)...)
			}
		}
		return items, err
	}
	return nil, errors.New("the server has no reflection service: switch that on, or give the service's .proto file with `proto` or --proto")
}

// textRequest is a framed message with one text field.
func textRequest(field protowire.Number, value string) []byte {
	return frame(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), value))
}

func (r *reflector) unknown(service string) error {
	all, err := r.ask(listServices, "*", servicesResponse)
	if err != nil {
		return err
	}
	var names []string
	for _, one := range all {
		for _, name := range bytesFields(one, 1) {
			if !strings.HasPrefix(string(name), "grpc.reflection.") {
				names = append(names, string(name))
			}
		}
	}
	return noService(service, names)
}

// bytesFields gives the values of one length-delimited field of a message, up to any damage.
func bytesFields(message []byte, number protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		found, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if _, _, tag := protowire.ConsumeTag(message); found == number && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[tag:size])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}
