package httpload

import (
	"errors"
	"fmt"
	"syscall"
)

// Besides its connections, the process needs descriptors for each loop, and some of its own.
const loopDescriptors, spareDescriptors = 3, 24

// CheckDescriptors raises the soft limit on open files as far as the connections need, or returns
// an error if the hard limit is too low.
func CheckDescriptors(connections int) error { return checkDescriptors(connections, 1) }

func checkDescriptors(connections, loops int) error {
	needed := uint64(connections + loops*loopDescriptors + spareDescriptors)
	if limit, ok := raiseDescriptors(needed); !ok {
		return fmt.Errorf("%d connections do not fit under the hard limit of %d open files: use fewer, or raise the limit to %d or more (ulimit -Hn)",
			connections, limit, needed)
	}
	return nil
}

// limitOf names what the generator has run out of, if that is why it could not connect.
func limitOf(err error) string {
	switch {
	case errors.Is(err, syscall.EADDRNOTAVAIL), errors.Is(err, syscall.EADDRINUSE):
		return "ports"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return "descriptors"
	}
	return ""
}
