package hotspot

import "abreast/internal/profile/stack"

// position is a frame on the way up a stack. Frames are laid out alike on x86-64 and arm64: the last two
// words of each are its caller's frame pointer and the address to return to.
type position struct{ ip, sp, fp uint64 }

// These are the places of an interpreted frame's slots, in bytes below its frame pointer.
const (
	callerSPSlot = 1 * stack.Word
	methodSlot   = 3 * stack.Word
)

// IsGenerated reports whether an address is in code that the JVM has made.
func (vm *VM) IsGenerated(address uint64) bool { return vm.siteAt(address) != nil }

// Stack gives a sample's Java frames, leaf first, as far as its copy of the stack reaches. The time
// in a stub, such as that which copies arrays, so counts for the method that called it.
func (vm *VM) Stack(s *stack.Sample) (frames []*stack.Frame) {
	p := position{s.IP, s.SP, s.FP}
	if top := vm.siteAt(p.ip); top == nil || !top.interpreter || vm.method(s.At(p.fp-methodSlot)) == nil {
		if top != nil {
			frames = append(frames, top.frames...)
		}
		p = vm.leaveTop(s, top)
	}
	for n := 0; n < stack.MostFrames; n++ {
		site := vm.siteAt(p.ip)
		if site == nil || !site.afterCall && n > 0 { // leaveTop vouches for the first
			break
		}
		if !site.interpreter {
			frames, p = append(frames, site.frames...), above(s, p.sp+site.frameSize)
		} else if m := vm.method(s.At(p.fp - methodSlot)); m != nil {
			frames, p = append(frames, m.at(0)), position{s.At(p.fp + stack.Word), s.At(p.fp - callerSPSlot), s.At(p.fp)}
		} else {
			break
		}
	}
	return frames
}

// above is the caller of the frame that ends at an address.
func above(s *stack.Sample, end uint64) position {
	return position{s.At(end - stack.Word), end, s.At(end - 2*stack.Word)}
}

// leaveTop finds the first whole Java frame. A sample may fall anywhere: where a frame is half made,
// in a stub, or in C code that keeps no frame pointer. So the likely places are tried in turn.
func (vm *VM) leaveTop(s *stack.Sample, top *site) position {
	returnsThere := func(p position) bool {
		site := vm.siteAt(p.ip)
		return site != nil && site.afterCall && (!site.interpreter || vm.method(s.At(p.fp-methodSlot)) != nil)
	}
	frameless := position{s.Link, s.SP, s.FP}
	if s.At(s.SP) == s.Link { // x86-64 pushes it
		frameless.sp += stack.Word
	}
	tries := []position{frameless}
	if top != nil && top.frameSize > 0 {
		whole, begun := above(s, s.SP+top.frameSize), above(s, s.SP+2*stack.Word)
		if tries = []position{whole, frameless, begun}; s.IP < top.complete {
			tries = []position{frameless, begun, whole}
		}
	}
	if top == nil || top.method == nil { // a compiled method uses the frame pointer for other things
		const mostNativeFrames = 32
		for fp := s.FP; fp != 0 && len(tries) < mostNativeFrames; fp = s.At(fp) {
			tries = append(tries, above(s, fp+2*stack.Word))
		}
	}
	// A call to an intrinsic's stub, or to some C functions, is no safepoint, so no table lists where it returns to.
	// The frame above has to confirm it. To pass it over would find a stale address in that frame's unused slots.
	returnsFromLeaf := func(p position) bool {
		site := vm.siteAt(p.ip)
		return (top == nil || top.method == nil) && site != nil && site.method != nil && p.ip >= site.complete &&
			returnsThere(above(s, p.sp+site.frameSize))
	}
	for _, p := range tries {
		if returnsThere(p) || returnsFromLeaf(p) {
			return p
		}
	}
	for end := s.SP + 2*stack.Word; end <= s.SP+uint64(len(s.Stack)); end += stack.Word {
		if p := above(s, end); returnsThere(p) {
			return p
		}
	}
	return position{}
}
