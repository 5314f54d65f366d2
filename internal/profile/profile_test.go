package profile

import (
	"testing"

	"abreast/internal/profile/stack"
	"abreast/internal/result"
)

func TestOnlyStacksWithNoNameLackSymbols(t *testing.T) {
	unknown, named := stack.Frame{Function: result.FrameUnknown}, stack.Frame{Function: "main"}
	stripped := Profile{Stacks: []Stack{{[]stack.Frame{unknown, unknown}, 6}, {[]stack.Frame{named}, 4}}}
	inLibrary := Profile{Stacks: []Stack{{[]stack.Frame{unknown, named}, 6}, {[]stack.Frame{named}, 4}}}
	if !stripped.LacksSymbols() || inLibrary.LacksSymbols() {
		t.Errorf("a stripped program: %t; one that calls a stripped library: %t", stripped.LacksSymbols(), inLibrary.LacksSymbols())
	}
}
