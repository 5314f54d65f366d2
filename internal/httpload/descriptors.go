package httpload

import "fmt"

// spareDescriptors is room for all that is not a connection: standard streams, pollers, timers.
const spareDescriptors = 32

// DescriptorError says that this process may not open as many connections as were asked for.
type DescriptorError struct {
	Connections int `json:"connections"`
	// Limit is the hard limit on open files.
	Limit uint64 `json:"limit"`
}

func (e *DescriptorError) Error() string {
	return fmt.Sprintf("%d connections do not fit under the hard limit of %d open files: use fewer, or raise the limit to %d or more (ulimit -Hn)",
		e.Connections, e.Limit, e.Connections+spareDescriptors)
}

// CheckDescriptors raises the soft limit on open files as far as the connections need, or returns
// a *DescriptorError if the hard limit is too low.
func CheckDescriptors(connections int) error {
	if limit, ok := raiseDescriptors(uint64(connections) + spareDescriptors); !ok {
		return &DescriptorError{Connections: connections, Limit: limit}
	}
	return nil
}
