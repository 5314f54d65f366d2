package importer

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/importer/shipped"
	"abreast/internal/lists"
	"abreast/internal/study"
)

// databaseKind is a built-in database, and the signs of it in a repository.
type databaseKind struct {
	builtin, title, name string
	port                 int
	// image matches its images, scheme its URLs, word the names of its variables, and driver its libraries.
	image, scheme, word, driver *regexp.Regexp
}

var (
	postgres = &databaseKind{study.BuiltinPostgres, "PostgreSQL", "db", 5432,
		regexp.MustCompile(`^(postgres(ql)?|postgis|pgvector|pgautoupgrade|timescaledb[\w-]*)$`),
		regexp.MustCompile(`(?i)^(jdbc:|r2dbc:(pool:)?)?(postgres(ql)?|postgis|pgsql|psql|pgx5?)(\+\w+)?://`),
		regexp.MustCompile(`(^|_)(POSTGRES(QL)?|PG|PSQL)_|^PG(HOST|PORT|USER|PASSWORD|DATABASE|SSLMODE)$`),
		regexp.MustCompile(`postgres|psycopg|asyncpg|pg8000|jackc/pgx|lib/pq|go-pg/|pgdriver|["'](pg|pg-promise|slonik)["']`)}
	redis = &databaseKind{study.BuiltinRedis, "Redis", "redis", 6379,
		regexp.MustCompile(`^(redis|redis-stack(-server)?|valkey|keydb|dragonfly)$`),
		regexp.MustCompile(`(?i)^(rediss?|valkeys?)://`),
		regexp.MustCompile(`(^|_)(REDIS|VALKEY)_`),
		regexp.MustCompile(`redis|valkey|jedis|lettuce|redigo|bullmq`)}

	databaseScheme = regexp.MustCompile(`(?i)^(jdbc:|r2dbc:|(postg|pgsql|mysql|mariadb|mongodb|redis|amqp|sqlserver|mssql|cockroach)[\w+]*://)`)
	// sqlWord matches the variables of a database whose kind their name does not tell.
	sqlWord     = regexp.MustCompile(`(^|_)(DB|DATABASE|SQL|DATASOURCE|TYPEORM|RDS)_|(^|_)DSN$|^DB(HOST|PORT|USER|PASS|NAME)`)
	otherWord   = regexp.MustCompile(`MONGO|MYSQL|MARIA|MSSQL|ORACLE|SQLITE|CLICKHOUSE|CASSANDRA|DYNAMO|INFLUX|NEO4J|SENTRY|MAILER|PGADMIN|(^|_)TEST(ING)?_`)
	otherDriver = regexp.MustCompile(`mysql|mariadb|mongo|mssql|tedious|oracle`)
	keywordDSN  = regexp.MustCompile(`(^|\s)(host|dbname)=\S`)
	partNames   = regexp.MustCompile(`(?:_|^PG|^DB|^)(?:(?P<URL>URL|URI|DSN|SOURCE|CONNECTION_STRING|CONN)|(?P<ADDR>ADDR|ADDRESS)|(?P<HOST>HOST|HOSTNAME|HOST_NAME|SERVER)|(?P<PORT>PORT)|` +
		`(?P<USER>USER|USERNAME|USER_NAME)|(?P<PASSWORD>PASSWORD|PASS|PWD)|(?P<NAME>NAME|DB|DBNAME|DATABASE)|(?P<SSLMODE>SSL_?MODE)|(?P<TLS>SSL|TLS)|(?P<DIALECT>DIALECT|CLIENT))$`)
)

// database is a dependency of one service.
type database struct {
	*databaseKind
	name string
	// hosts and ports are where the repository has it.
	hosts []string
	ports []int
	// hasHost and hasPort say whether a variable gives the service the database's host and port.
	// fixed is true where none gives the port, so that the database must listen on its usual one.
	hasHost, hasPort, fixed bool
	migration               string
	files                   []string
}

// fill turns a template in which DB stands for the dependency into a draft's text.
func (db *database) fill(text string) string {
	prefix := (&study.Dependency{Name: db.name}).Prefix()
	return fromTemplate(strings.ReplaceAll(text, "${DB_", "${"+prefix+"_"))
}

func kindOfImage(c *shipped.Container) *databaseKind {
	for _, kind := range []*databaseKind{postgres, redis} {
		if kind.image.MatchString(c.ImageName()) {
			return kind
		}
	}
	return nil
}

// partOf says which part of a database's address a variable holds, such as HOST, or returns "".
func partOf(name string) string {
	name = strings.ToUpper(name)
	if !sqlWord.MatchString(name) && !postgres.word.MatchString(name) && !redis.word.MatchString(name) {
		return ""
	}
	m := partNames.FindStringSubmatch(name)
	for i := 1; i < len(m); i++ {
		if m[i] != "" {
			return partNames.SubexpNames()[i]
		}
	}
	return ""
}

// findDatabases gives the service each built-in database that its Compose file, its variables or its libraries point to.
func (v *service) findDatabases() {
	for _, kind := range []*databaseKind{postgres, redis} {
		db := &database{databaseKind: kind, name: v.prefix + kind.name, ports: []int{kind.port}}
		var containers []*shipped.Container
		needed := false
		for _, c := range v.compose.containers {
			if kindOfImage(c) == kind {
				containers, db.hosts, db.ports = append(containers, c), append(db.hosts, c.Hosts...), append(db.ports, c.Published...)
				needed = needed || slices.Contains(v.container.DependsOn, c.Name)
			}
		}
		hasDriver := kind.driver.MatchString(v.manifests + v.dir.read("prisma/schema.prisma", "src/prisma/schema.prisma"))
		for name, s := range v.settings {
			needed = needed || !otherWord.MatchString(name) && (kind.scheme.MatchString(s.value) || hostName.MatchString(name) && db.isAt(s.value))
		}
		if needed || hasDriver && (len(containers) > 0 || v.hasVariablesFor(kind)) {
			v.databases, v.absorbed = append(v.databases, db), append(v.absorbed, containers...)
			v.noteImages(db, containers)
		}
	}
}

func (db *database) isAt(address string) bool {
	host, _, _ := strings.Cut(address, ":")
	return slices.Contains(db.hosts, host)
}

// hasVariablesFor reports whether the service takes the address of a database that may be of this kind.
func (v *service) hasVariablesFor(kind *databaseKind) bool {
	fits := func(name, value string) bool {
		part := partOf(name)
		return (part == "URL" && value == "" || part == "HOST" || part == "ADDR") && !otherWord.MatchString(name) &&
			(kind.word.MatchString(name) || kind == postgres && !redis.word.MatchString(name) && !otherDriver.MatchString(v.manifests))
	}
	for name := range v.code.Variables {
		if fits(name, v.settings[name].value) {
			return true
		}
	}
	for name, s := range v.settings {
		if fits(name, s.value) || kind == postgres && partOf(name) == "URL" && keywordDSN.MatchString(s.value) {
			return true
		}
	}
	return false
}

func (v *service) noteImages(db *database, containers []*shipped.Container) {
	var names []string
	for _, c := range containers {
		names = append(names, c.Name+" ("+c.Image+")")
		if len(c.Command) > 0 {
			v.note("left out the options in the command of %s.", c.Name)
		}
	}
	if len(names) > 0 {
		v.note("this machine's %s, in whatever version, stands in for %s.", db.title, lists.And(names))
	}
}

func (v *service) database(kind *databaseKind) *database {
	if i := slices.IndexFunc(v.databases, func(db *database) bool { return db.databaseKind == kind }); i >= 0 {
		return v.databases[i]
	}
	return nil
}

// toDatabase gives the value of a variable that belongs to one of the service's databases.
func (v *service) toDatabase(name, value string) (string, bool) {
	for _, db := range v.databases {
		if text, ok := db.valueFor(name, value, v.compose.containers); ok {
			whole := strings.Contains(text, "URL}") || strings.Contains(text, "ADDR}")
			db.hasHost, db.hasPort = db.hasHost || whole || strings.Contains(text, "HOST}"), db.hasPort || whole || strings.Contains(text, "PORT}")
			return db.fill(text), true
		}
	}
	return "", false
}

func (db *database) valueFor(name, value string, containers []*shipped.Container) (string, bool) {
	part := partOf(name)
	host, port, hasPort := strings.Cut(value, ":")
	named := db.word.MatchString(name) || db.databaseKind == postgres && !redis.word.MatchString(name)
	switch {
	case db.scheme.MatchString(value):
		return db.urlLike(value), true
	case db.isAt(value) && hasPort && !strings.HasPrefix(port, "/"):
		return "${DB_ADDR}", true
	case db.isAt(value) && hostName.MatchString(name) && !hasPort && part != "URL":
		return "${DB_HOST}", true
	case part == "" || !named || otherWord.MatchString(name) || strings.Contains(value, "://") || strings.Contains(value, "@tcp("):
		return "", false
	case (part == "HOST" || part == "ADDR") && slices.ContainsFunc(containers, func(c *shipped.Container) bool {
		return slices.Contains(c.Hosts, host) && otherDriver.MatchString(c.ImageName())
	}):
		return "", false
	}
	return db.valueOfPart(part, value)
}

// valueOfPart gives the built-in database's own value for one part of its address.
func (db *database) valueOfPart(part, value string) (string, bool) {
	_, port, hasPort := strings.Cut(value, ":")
	switch part {
	case "URL":
		if keywordDSN.MatchString(value) {
			return "host=${DB_HOST} port=${DB_PORT} user=${DB_USER} password=${DB_PASSWORD} dbname=${DB_NAME} sslmode=disable", true
		}
		if _, err := strconv.Atoi(port); err == nil {
			return "${DB_ADDR}", true
		}
		return "${DB_URL}", !hostField.MatchString(value)
	case "HOST":
		if hasPort {
			return "${DB_ADDR}", true
		}
		return "${DB_HOST}", true
	case "ADDR", "PORT":
		return "${DB_" + part + "}", true
	case "USER", "PASSWORD":
		if db.databaseKind == redis {
			return "", value != ""
		}
		return "${DB_" + part + "}", true
	case "NAME":
		return "${DB_NAME}", db.databaseKind == postgres
	case "SSLMODE":
		return "disable", true
	case "TLS":
		return "false", value != ""
	}
	return "postgres", otherDriver.MatchString(value) // a dialect
}

// keptParameters choose a schema or size a pool. Any other is dropped, since some name a host.
var keptParameters = []string{"schema", "currentSchema", "search_path", "connection_limit", "pool_max_conns", "pool_min_conns"}

// urlLike is the built-in database's URL, in the dialect of one that the repository has.
func (db *database) urlLike(original string) string {
	scheme, rest, _ := strings.Cut(original, "://")
	rest, query, _ := strings.Cut(rest, "?")
	if db.databaseKind == redis {
		if index := rest[strings.LastIndex(rest, "/")+1:]; len(index) == 1 && index > "0" && index <= "9" {
			return "redis://${DB_ADDR}/" + index
		}
		return "${DB_URL}"
	}
	given, _ := url.ParseQuery(query) // what does not parse is dropped
	kept := url.Values{}
	for _, name := range keptParameters {
		if given.Has(name) && !hasReference(given.Get(name)) {
			kept.Set(name, given.Get(name))
		}
	}
	switch scheme = strings.ToLower(scheme); {
	case strings.HasPrefix(scheme, "jdbc:") && len(kept) == 0:
		return "${DB_JDBC_URL}"
	case strings.HasPrefix(scheme, "jdbc:"):
		return scheme + "://${DB_ADDR}/${DB_NAME}?user=${DB_USER}&password=${DB_PASSWORD}&" + kept.Encode()
	case (scheme == "postgres" || scheme == "postgresql") && len(kept) == 0:
		return "${DB_URL}"
	case given.Has("sslmode"):
		kept.Set("sslmode", "disable")
	}
	return lists.Join("?", scheme+"://${DB_USER}:${DB_PASSWORD}@${DB_ADDR}/${DB_NAME}", kept.Encode())
}
