package importer

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/redact"
	"abreast/internal/study"
)

// setting is a variable that a repository gives its service.
type setting struct {
	value string
	// delivered is true if the service gets it without a line under env: from an env_file, or by itself.
	delivered bool
	// private is true for a value from the user's own file, of which nothing may be copied into the study.
	private bool
}

var exampleSuffix = regexp.MustCompile(`(?i)[._-](example|sample|template|dist|defaults?)$|^(example|sample)\.env$`)

func isPrivate(file string) bool { return !exampleSuffix.MatchString(filepath.Base(file)) }

func isSecret(name, value string) bool { return value != "" && redact.Holds(name, value) }

// envFileFor returns a file of variables, or else its example, or else "".
func envFileFor(path string) string {
	dir, name := filepath.Split(path)
	candidates := []string{name}
	for _, suffix := range []string{".example", ".sample", ".template", ".dist", ".defaults", ".default", "-example", "-sample", "_example"} {
		candidates = append(candidates, name+suffix)
	}
	if name == ".env" {
		candidates = append(candidates, "example.env", "sample.env", "env.example", "env.sample")
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(dir + candidate); err == nil && info.Mode().IsRegular() { // a virtual environment may be called .env
			return dir + candidate
		}
	}
	return ""
}

// readEnvFile gives a file's values as a draft has its texts.
func readEnvFile(path string) (map[string]string, error) {
	data, err := study.ReadFile(path, study.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	values, err := study.ParseEnvFile(path, data)
	for name, value := range values {
		values[name] = fromTemplate(value)
	}
	return values, err
}

// fromTemplate is the reverse of template.
func fromTemplate(text string) string {
	parts, err := study.ParseTemplate(text)
	if err != nil {
		return text
	}
	var out strings.Builder
	for _, part := range parts {
		if part.Name == "" {
			out.WriteString(part.Text)
		} else {
			out.WriteString(reference(part.Name))
		}
	}
	return out.String()
}

var (
	// toolVariable matches what sets up an image, and means nothing to the service.
	toolVariable = regexp.MustCompile(`^(PATH|HOME|USER|LANG\w*|LC_\w+|TERM|SHELL|VIRTUAL_ENV|DEBIAN_\w+|PYTHON\w+|(PIP|PIPENV|POETRY|UV|NPM|PNPM|YARN|CARGO|CGO|CHOKIDAR)_\w+|` +
		`GO(OS|ARCH|PATH|ROOT|PROXY|FLAGS|111MODULE|CACHE|MODCACHE)|\w+_(HOME|VERSION))$`)
	envName       = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	containerPath = regexp.MustCompile(`^(\w+:/*)?/(app|code|data|etc|home|mnt|opt|run|srv|usr|var|workspace)(/|$)`)
	dataSourceURL = regexp.MustCompile(`jdbc:(postgresql|mysql|mariadb|sqlserver|oracle):[^\s}"']*`)
)

// readSettings gathers the service's variables. A later source wins, as it does under Compose.
func (v *service) readSettings() error {
	for name, url := range v.code.Variables {
		if url != "" {
			v.settings[name] = setting{value: url, delivered: true, private: true}
		}
	}
	v.readUnlistedFiles()
	for name, value := range v.image.Env {
		if !toolVariable.MatchString(name) && !v.inContainer() {
			v.set(name, value)
		}
	}
	wanted := slices.Concat([]string{v.dir.path(".env")}, v.container.EnvFiles)
	if v.kind == imageKind {
		wanted = wanted[1:]
	}
	if v.compose.private != "" && slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(v.container.Env)), v.container.Command), hasReference) {
		wanted = slices.Insert(wanted, 0, v.compose.private)
	}
	for _, path := range wanted {
		file := envFileFor(path)
		if file == "" {
			if slices.Contains(v.container.EnvFiles, path) {
				v.note("%s names the env_file %s, which is not there and has no example.", v.compose.name, v.compose.dir.relative(path))
			}
			continue
		}
		values, err := readEnvFile(file)
		if err != nil {
			return err
		}
		v.envFiles = append(slices.DeleteFunc(v.envFiles, func(other string) bool { return other == file }), file)
		for name, value := range values {
			v.settings[name] = setting{value: value, delivered: true, private: isPrivate(file)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.container.Env)) {
		if value, known := v.container.Env[name], v.settings[name]; !known.delivered || value != known.value && value != reference(name) || !v.inEnvFile(name) {
			v.set(name, value)
		}
	}
	return nil
}

func (v *service) inEnvFile(name string) bool {
	return slices.ContainsFunc(v.envFiles, func(file string) bool {
		values, _ := readEnvFile(file) // it was read before
		_, found := values[name]
		return found
	})
}

// set takes a variable that only a line under env can give.
func (v *service) set(name, value string) {
	if v.framework != nil {
		name = strings.ToUpper(strings.NewReplacer(".", "_", "-", "").Replace(name)) // as these frameworks read a property's name
	}
	switch {
	case !envName.MatchString(name):
		v.note("left out the variable %s, whose name a shell does not allow.", name)
	case containerPath.MatchString(value) && !v.inContainer():
		v.note("left out %s, which is a path in the container.", name)
	default:
		// A value that Compose filled in may come from the user's own .env.
		v.settings[name] = setting{value: value, private: v.compose.dir.has(".env")}
	}
}

// readUnlistedFiles takes the databases of the files that a service may load by itself, such as .env.local.
func (v *service) readUnlistedFiles() {
	for _, file := range slices.Concat(v.compose.dir.paths(".env"), v.dir.paths(".env.*", "*.env")) {
		values, _ := readEnvFile(file) // one that cannot be read is not loaded by the service either
		for name, value := range values {
			if isPrivate(file) && !strings.Contains(filepath.Base(file), "test") && (databaseScheme.MatchString(value) || partOf(name) != "") && v.kind != imageKind {
				v.settings[name] = setting{value: value, delivered: true, private: true}
			}
		}
	}
	configuration := v.dir.read(v.dir.find("src/main/resources/application.properties", "src/main/resources/application.y*ml")...)
	if url := dataSourceURL.FindString(manifestComment.ReplaceAllString(configuration, "")); url != "" && v.framework != nil {
		for name, value := range v.framework.postgres {
			if value == "${DB_JDBC_URL}" {
				v.settings[name] = setting{value: url, delivered: true, private: true}
			}
		}
	}
}

var (
	signingSecret = regexp.MustCompile(`^((APP|AUTH|COOKIE|DJANGO|FLASK|JWT|SESSION|(JWT_)?(ACCESS|REFRESH)(_TOKEN)?|TOKEN)_)?SECRET(_KEY)?$|^(JWT|HMAC)_KEY$`)
	debugSetting  = regexp.MustCompile(`(?i)^(\w*DEBUG=(1|true|on|yes)|\w*(_ENV|ENVIRONMENT|_MODE)=(dev|development|debug)|\w*LOG\w*=.*\b(debug|trace)\b.*)$`)
)

// throwawaySecret is long enough for the libraries that refuse short keys.
const throwawaySecret = "only-for-load-tests-0123456789abcdefghijklmnopqrstuvwxyz-0123456789"

// writeEnv decides the lines under env: what no file delivers, and every value that has to change.
func (v *service) writeEnv() {
	names := slices.Sorted(maps.Keys(v.settings))
	var debugging []string
	for _, name := range lists.AppendNew(names, slices.DeleteFunc(slices.Sorted(maps.Keys(v.code.Variables)), func(name string) bool {
		return partOf(name) == "" && !signingSecret.MatchString(name) && !listenName.MatchString(name)
	})...) {
		s, given := v.settings[name]
		value, changed := v.redirect(name, s)
		if s.value == "" && signingSecret.MatchString(name) {
			value, changed = throwawaySecret, true
		}
		// A variable that the start itself gives needs no line.
		if (changed || given && !s.delivered) && value != reference(name) && envName.MatchString(name) {
			v.env[name] = value
		}
		if debugSetting.MatchString(name + "=" + value) {
			debugging = append(debugging, name)
		}
	}
	if _, given := v.settings["GIN_MODE"]; !given && strings.Contains(v.manifests, "gin-gonic/gin ") {
		v.env["GIN_MODE"] = "release" // its default is for development
	}
	v.writeFrameworkEnv()
	if len(debugging) > 0 {
		v.note("check %s, which the repository sets for development: that may slow the service.", lists.And(debugging))
	}
}

func (v *service) writeFrameworkEnv() {
	if v.framework == nil {
		return
	}
	v.env[v.framework.host], v.env[v.framework.port] = reference("HOST"), reference("PORT")
	for _, db := range v.databases {
		templates := map[*databaseKind]map[string]string{postgres: v.framework.postgres, redis: v.framework.redis}[db.databaseKind]
		for name, value := range templates {
			v.env[name] = db.fill(value)
			db.hasHost, db.hasPort = true, true
		}
		profiles := v.dir.find("src/main/resources/application-" + db.builtin + "*")
		if _, given := v.settings["SPRING_PROFILES_ACTIVE"]; v.framework == spring && db.databaseKind == postgres && len(profiles) > 0 && !given {
			profile, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(profiles[0]), "application-"), ".")
			v.env["SPRING_PROFILES_ACTIVE"] = strings.Join(append(v.otherProfiles(), profile), ",")
		}
	}
}

var (
	activeProfiles  = regexp.MustCompile(`(?m)^spring\.profiles\.active\s*[=:]\s*([\w, -]+)`)
	databaseProfile = regexp.MustCompile(`^(h2|hsql(db)?|derby|sqlite|mysql|mariadb|oracle|postgres(ql)?)$`)
)

// otherProfiles lists the Spring profiles that are active by default, apart from one that chooses a database.
func (v *service) otherProfiles() []string {
	m := activeProfiles.FindStringSubmatch(v.dir.read("src/main/resources/application.properties"))
	if m == nil {
		return nil
	}
	return slices.DeleteFunc(strings.Fields(strings.ReplaceAll(m[1], ",", " ")), databaseProfile.MatchString)
}
