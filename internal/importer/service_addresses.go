package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/importer/shipped"
	"abreast/internal/lists"
)

// nowhere stands in for a host that the repository names and the study does not start. Load on a
// subject is load on all that it calls, and no name under .invalid ever resolves.
const nowhere = "left-out.invalid"

var (
	listenName = regexp.MustCompile(`^(?:(?:APP|APPLICATION|API|BACKEND|BIND|FLASK|GUNICORN|HTTP|LISTEN|NODE|REST|ROCKET|RUN|SERVER|SERVICE|UVICORN|WEB)_+)*` +
		`(PORT|HOST|HOSTNAME|ADDR|ADDRESS|BIND|LISTEN)$`)
	otherListener = regexp.MustCompile(`GRPC|METRICS|ADMIN|DEBUG|LISTEN|BIND`)
	hostName      = regexp.MustCompile(`(^|_)(HOSTS?|HOSTNAME|SERVERS?|ADDRS?|ADDRESS|BROKERS?|ENDPOINTS?|NODES|URLS?|URI)$`)
	// inboundName matches the settings that say who may call the service, or where a browser is sent.
	inboundName = regexp.MustCompile(`ORIGIN|CORS|ALLOWED|TRUSTED|REDIRECT|CALLBACK|AUDIENCE`)
	hostAndPort = regexp.MustCompile(`^([\w.-]*|\[[\w:]*\])(?::(\d+))?(/\S*|,.*)?$`)
	anyURL      = regexp.MustCompile(`([A-Za-z][\w+.:-]*)://(\S*@)?([^\s/?#"',;]*(?:,[\w.-]+:\d+)*)([^\s?#"',]*)([?#][^\s"']*)?`)
	hostField   = regexp.MustCompile(`(?i)(\b(?:host|hostaddr|server|data source)\s*=\s*|@tcp\(|:thin:@/*)[^\s;)]+`)
	localScheme = regexp.MustCompile(`(?i)^(jdbc:)?(file|sqlite\w*|h2:(mem|file)|hsqldb:mem|memory|locmem\w*|classpath|s3|gs)\b|^:memory:|^[./\w-]*\.(db|sqlite3?)$`)
)

func isWildcard(host string) bool { return host == "" || host == "0.0.0.0" || host == "[::]" }

func isLocal(host string) bool {
	return isWildcard(host) || host == "localhost" || host == "127.0.0.1" || host == "[::1]"
}

func (v *service) isOwnPort(text string) bool {
	port, _ := strconv.Atoi(text) // what is no number is no port of the service
	return port > 0 && (slices.Contains(v.ownPorts(), port) || port == v.code.Port || text == v.settings["PORT"].value)
}

// redirect gives a variable's value in the study, and reports whether that differs from the repository's.
// Every address in it becomes that of the subject itself, of a built-in database, or of nowhere.
func (v *service) redirect(name string, s setting) (string, bool) {
	upper := strings.ToUpper(name)
	if value, ok := v.toDatabase(upper, s.value); ok {
		return value, true
	}
	if value, ok := v.toSelf(upper, s.value); ok {
		return value, true
	}
	if strings.HasSuffix(upper, "ALLOWED_HOSTS") && !strings.ContainsAny(s.value, "*[") && !strings.Contains(s.value, "127.0.0.1") {
		return reference("HOST"), true
	}
	if inboundName.MatchString(upper) && !databaseScheme.MatchString(s.value) && (!s.private || !strings.Contains(s.value, "@")) || localScheme.MatchString(s.value) {
		return s.value, false
	}
	value := v.redirectURLs(s.value, s.private)
	if m := hostAndPort.FindStringSubmatch(s.value); value == s.value && m != nil && m[1] != "" {
		isContainer := m[2] != "" && slices.ContainsFunc(v.compose.containers, func(c *shipped.Container) bool { return slices.Contains(c.Hosts, m[1]) })
		if isContainer || hostName.MatchString(upper) && (m[1] != "true" && m[1] != "false") || partOf(upper) == "HOST" {
			value = lists.Join(":", nowhere, m[2])
		}
	}
	if value == s.value && hostField.MatchString(value) {
		if value = hostField.ReplaceAllString(value, "${1}"+nowhere); s.private {
			value = hostField.FindString(value)
		}
	}
	if strings.Contains(value, nowhere) {
		v.cutOff = append(v.cutOff, name)
	}
	return value, value != s.value
}

// redirectURLs changes the URLs in a text. Of a private text that has one, only the URLs' schemes are kept.
func (v *service) redirectURLs(text string, private bool) string {
	var bare []string
	changed := anyURL.ReplaceAllStringFunc(text, func(url string) string {
		m := anyURL.FindStringSubmatch(url)
		scheme, user, path := m[1], m[2], m[4]
		host, port, _ := strings.Cut(m[3], ":")
		if value, ok := v.toDatabase("", url); ok {
			bare = append(bare, value)
			return value
		}
		switch {
		case localScheme.MatchString(scheme) || m[3] == "" && !databaseScheme.MatchString(url):
			return url
		case (isLocal(host) || slices.Contains(v.container.Hosts, host)) && scheme == "http" && (v.isOwnPort(port) || port == reference("PORT")):
			host = reference("HOST") + ":" + reference("PORT")
			bare = append(bare, scheme+"://"+host+path)
		default:
			host = nowhere
			bare = append(bare, scheme+"://"+host)
		}
		return scheme + "://" + user + host + strings.Split(path, ";")[0]
	})
	if private && len(bare) > 0 {
		return strings.Join(bare, ",")
	}
	return changed
}

// toSelf gives the value of a variable that says where the service listens.
func (v *service) toSelf(name, value string) (string, bool) {
	m, address := listenName.FindStringSubmatch(name), hostAndPort.FindStringSubmatch(value)
	switch {
	case m != nil && m[1] == "PORT", strings.HasSuffix(name, "_PORT") && v.isOwnPort(value) && partOf(name) == "":
		return reference("PORT"), true
	case address == nil || value == "" || address[3] != "":
		return "", false
	case address[2] == "" && (address[1] == "0.0.0.0" && partOf(name) == "" || m != nil && isLocal(address[1])):
		return reference("HOST"), true
	case address[2] == "":
		return "", false
	case m != nil && isLocal(address[1]), isWildcard(address[1]) && v.isOwnPort(address[2]) && !strings.Contains(name, "GRPC"):
		return reference("HOST") + ":" + reference("PORT"), true
	case isWildcard(address[1]) && otherListener.MatchString(name):
		return reference("HOST") + ":0", true // a second listener, which two subjects could not share
	}
	return "", false
}

func (v *service) noteAddresses() {
	if len(v.cutOff) > 0 {
		v.note("the study does not start the hosts in %s, so they are now %s. Name a host there only if the load may reach it.",
			lists.And(lists.AppendNew(nil, v.cutOff...)), nowhere)
	}
	if len(v.code.FixedURLs) > 0 && v.framework == nil {
		v.note("a database's address is written in %s. Unless a variable overrides it, the service will use that database.", some(v.code.FixedURLs, ", "))
	}
	for _, db := range v.databases {
		if db.fixed = !db.hasPort; !db.hasHost {
			v.note("no variable for the address of %s was found. Give the service %s under `env`.", db.title, db.fill("${DB_URL}"))
		} else if db.fixed {
			v.note("no variable for the port of %s was found, so the built-in one takes port %d, which must be free.", db.title, db.port)
		}
	}
}
