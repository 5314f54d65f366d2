package importer

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// isPage reports whether a browser sent the request to show it as a page.
func (s *step) isPage() bool {
	if destination := s.header("Sec-Fetch-Dest"); destination != "" {
		return destination == "document"
	}
	return s.document || s.header("Upgrade-Insecure-Requests") != ""
}

// ownOrigin finds the server of the first page in a browser's requests. Counting them would not do,
// since a CDN often gets more. The page is empty if no request shows one, and own is empty if no
// request goes to the page's site.
func ownOrigin(steps []*step) (own, page string) {
	serves := func(origin string) bool {
		return slices.ContainsFunc(steps, func(s *step) bool { return s.origin == origin && !s.redirected })
	}
	for _, s := range steps {
		from := &step{origin: s.origin}
		if !s.isPage() {
			if _, err := from.setURL(cmp.Or(s.header("Origin"), s.header("Referer"))); err != nil {
				continue
			}
		}
		if serves(from.origin) {
			return from.origin, from.origin
		}
		if !s.isPage() {
			page = from.origin
			break
		}
	}
	// The page itself was not recorded, but its site's API may have been.
	var related []string
	for _, s := range steps {
		if page != "" && (s.header("Sec-Fetch-Site") == "same-site" || strings.HasSuffix("."+hostOf(s.origin), "."+strings.TrimPrefix(hostOf(page), "www."))) {
			related = append(related, s.origin)
		}
	}
	return busiest(related), page
}

func hostOf(origin string) string {
	parsed, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// busiest returns the origin of the most requests, and the first among equals.
func busiest(origins []string) string {
	counts := map[string]int{}
	for _, origin := range origins {
		counts[origin]++
	}
	if len(origins) == 0 {
		return ""
	}
	return slices.MaxFunc(origins, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}

func isLoopback(origin string) bool {
	host := hostOf(origin)
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// useIfLocal takes the subject's address from a document only if it is on this machine. Documents are
// published and passed around, so the server that one names is its author's choice, and often in production.
func (d *draft) useIfLocal(origin string) {
	switch {
	case d.subjects != nil:
	case isLoopback(origin):
		d.origin = origin
	case origin == "" || hasReference(origin):
		d.origin = fallbackOrigin
		d.note("It gives no address for its server, so the subject is %s: change its `url` to that of yours.", d.origin)
	default:
		d.origin = fallbackOrigin
		d.note("Its server, %s, is not on this machine and may be in production, so the subject is %s: change its `url` to a server that you may load.", origin, d.origin)
	}
}

// noteOtherServers names the requests that are left out, given their labels by origin.
func (d *draft) noteOtherServers(requests map[string][]string) {
	for _, origin := range slices.Sorted(maps.Keys(requests)) {
		d.note("What goes to %s is left out, since a study loads one server: %s.", origin, some(requests[origin], ", "))
	}
}
