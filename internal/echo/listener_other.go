//go:build !linux

package echo

import "net"

// takePlainCalls leaves every call to net/http.
func takePlainCalls(listener net.Listener, _ *service) (net.Listener, error) { return listener, nil }
