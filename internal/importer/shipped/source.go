package shipped

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/study"
)

// Code is what a search of a project's source found. It goes by patterns, and parses no language.
type Code struct {
	// Variables are the environment variables that the code seems to read. The value is a database's URL where that stands on the same line, as a default does.
	Variables map[string]string
	// FixedURLs name the places, as FILE:LINE, where a database's URL stands with no variable beside it.
	FixedURLs []string
	// Port is the first fixed port on which the code listens, or 0.
	Port int
	// Migrates is true where the code seems to apply SQL migrations by itself.
	Migrates bool
}

// The limits of the search.
const (
	maxSourceFiles = 5000
	maxSourceBytes = 256 << 10
)

var (
	sourceFile = regexp.MustCompile(`\.(go|py|rs|[cm]?[jt]s|java|kt|scala|rb|php|exs?|prisma|properties|ya?ml|toml|conf|ini)$`)
	notSource  = regexp.MustCompile(`(?i)^(\..*|node_modules|vendor|venv|target|build|dist|docs?|examples?|e2e|k8s|helm|deploy\w*|static|public|frontend|client|` +
		`(__)?tests?(__)?|test(data|_.*)|conftest\.py|.*[._](test|spec)s?\.\w+|.*compose.*\.ya?ml|.*lock\.yaml|study\.yaml)$`)
	commentedOut = regexp.MustCompile(`^\s*(#[^\[]|//|/?\*|;)`)
	variableUse  = regexp.MustCompile("(?:\\benv\\.|[\"'`]|\\$\\{\\??)([A-Z][A-Z\\d_]{2,})\\b")
	// pydantic's settings and clap's arguments are read from the variable that is named as their field is.
	pydanticField = regexp.MustCompile(`^ {2,4}(\w+): `)
	clapField     = regexp.MustCompile(`#\[(?:clap|arg|structopt)\([^)]*\benv\s*[,)].*\s*(?:pub )?(\w+):`)
	databaseURL   = regexp.MustCompile("\\b(?:jdbc:)?(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?)(?:\\+\\w+)?://[^\\s\"'`}]+")
	composedURL   = regexp.MustCompile(`[{$]|%[sv(]`)
	listening     = regexp.MustCompile(`(?:\b(?:[Ll]isten\w*|Run|Start|bind|Addr|SocketAddr::from)\b[^"\n]{0,20}(?:"[\w.]*:|[\]"'], )|\.listen\(|\bport ?[=:] ?)(\d{4,5})\b`)
	migrating     = regexp.MustCompile(`migrate!\(|embed_migrations!|include_str!\(".*\.sql|go:embed .*(\.sql|migrat)|golang-migrate/migrate|pressly/goose|rubenv/sql-migrate|jackc/tern`)
)

// SearchCode reads a project's source, apart from its tests and its dependencies.
func SearchCode(dir string) Code {
	code, left := Code{Variables: map[string]string{}}, maxSourceFiles
	// What cannot be read says nothing of the service.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case notSource.MatchString(entry.Name()) && !strings.Contains(name, "src/main/"): // a JVM's package may have any name
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() && sourceFile.MatchString(name):
			if left--; left < 0 {
				return fs.SkipAll
			}
			data, _ := study.ReadFile(filepath.Join(dir, name), maxSourceBytes)
			code.search(name, string(data))
		}
		return nil //nolint:nilerr // the walk goes on
	})
	return code
}

// backingPorts are those of the databases and brokers that a service connects to.
var backingPorts = []int{1433, 3306, 5432, 5672, 6379, 9092, 27017}

func (c *Code) search(name, text string) {
	c.Migrates = c.Migrates || migrating.MatchString(text)
	for _, m := range clapField.FindAllStringSubmatch(text, -1) {
		c.use(m[1], "")
	}
	settings, number := strings.HasSuffix(name, ".py") && strings.Contains(text, "Settings)"), 0
	for line := range strings.Lines(text) {
		if number++; commentedOut.MatchString(line) {
			continue
		}
		url, uses := databaseURL.FindString(line), variableUse.FindAllStringSubmatch(line, -1)
		if settings {
			uses = append(uses, pydanticField.FindAllStringSubmatch(line, -1)...)
		}
		if composedURL.MatchString(url) {
			url = ""
		}
		for _, m := range uses {
			c.use(m[1], url)
		}
		if url != "" && len(uses) == 0 {
			c.FixedURLs = lists.AppendNew(c.FixedURLs, name+":"+strconv.Itoa(number))
		}
		if c.Port == 0 {
			if m := listening.FindStringSubmatch(line); m != nil {
				if ports := appendPort(nil, m[1]); ports != nil && !slices.Contains(backingPorts, ports[0]) {
					c.Port = ports[0]
				}
			}
		}
	}
}

func (c *Code) use(name, url string) {
	if name = strings.ToUpper(name); c.Variables[name] == "" {
		c.Variables[name] = url
	}
}
