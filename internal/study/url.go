package study

import (
	"net/url"
	"strings"
)

// webSchemes gives, for each scheme of gRPC and WebSockets, the scheme of HTTP under it, and its protocol.
var webSchemes = map[string]struct{ web, protocol string }{
	"grpc": {"http", "grpc"}, "grpcs": {"https", "grpc"}, "ws": {"http", "ws"}, "wss": {"https", "ws"},
}

// WebURL turns a gRPC or WebSocket URL into an HTTP URL, and names its protocol as "grpc" or "ws".
// Any other text comes back as it is, with no protocol.
func WebURL(text string) (web, protocol string) {
	scheme, rest, _ := strings.Cut(text, "://")
	if known, ok := webSchemes[strings.ToLower(scheme)]; ok {
		return known.web + "://" + rest, known.protocol
	}
	return text, ""
}

// IsURL reports whether a text is the address of a service: an http, grpc or ws URL.
func IsURL(text string) bool {
	text, _ = WebURL(text)
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// DefaultPort gives the port of an http or https URL that names none.
func DefaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443"}[scheme]
}
