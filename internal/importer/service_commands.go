package importer

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/importer/shipped"
	"abreast/internal/lists"
)

// maxCommands bounds the commands that are read for a service, since scripts may call each other.
const maxCommands = 200

var (
	waitingProgram = regexp.MustCompile(`^(wait([_-].*)?|dockerize)$`)
	idleProgram    = regexp.MustCompile(`^(echo|printf|set|sleep|nc|pg_isready|exit|true|trap|shift|chmod|chown|cd|:|\[)$`)
	installing     = regexp.MustCompile(`^(npm|pnpm|yarn|pip3?|poetry|uv) (install|ci|i|sync|(run )?build)\b|^yarn$|^go (build|mod)|^cargo build|prisma generate`)
	shellProgram   = regexp.MustCompile(`^(ba|a|da)?sh$`)
	shellScript    = regexp.MustCompile(`^#!.*\b(ba|a|da)?sh\b`)
)

// readCommands reads how the repository starts the service. It notes the migrations on the way,
// and returns the command of the server, or nil.
func (v *service) readCommands() shipped.Command {
	if v.inContainer() {
		if v.container.Command != nil || v.container.Entrypoint != nil {
			v.note("left out the command in %s: the image's own is used.", v.compose.name)
		}
		return nil
	}
	for _, c := range v.compose.containers {
		if c != v.container && (sourceOf(c) == v.dir || c.Image != "" && c.Image == v.container.Image) {
			if steps := v.expand(v.commandOf(c)); slices.ContainsFunc(steps, isMigration) && (c.Command != nil || c.Entrypoint != nil) {
				v.absorbed = append(v.absorbed, c)
				v.prepare(steps)
			}
		}
	}
	processes := shipped.ReadProcfile(v.dir.read("Procfile"))
	v.prepare(v.expand(processes["release"]))
	if others := slices.DeleteFunc(slices.Sorted(maps.Keys(processes)), func(name string) bool { return name == "web" || name == "release" }); len(others) > 0 {
		v.note("left out the processes %s of the Procfile.", lists.And(others))
	}
	script := v.commandOf(v.container)
	if v.container.Command == nil && v.container.Entrypoint == nil {
		script = cmp.Or(processes["web"], script)
	}
	if script == "" && v.kind == "Node" {
		script = v.run
	}
	steps := v.expand(script)
	if len(steps) == 0 || isMigration(steps[len(steps)-1]) {
		v.prepare(steps)
		return nil
	}
	v.prepare(steps[:len(steps)-1])
	return steps[len(steps)-1]
}

// commandOf joins a container's entry point and command, as Docker does.
func (v *service) commandOf(c *shipped.Container) string {
	image := v.imageOf(c)
	if c.Context == "" && c.Image != "" && c.Image == v.container.Image {
		image = v.image
	}
	if c.Entrypoint != nil {
		image.Entrypoint, image.Command = c.Entrypoint, nil
	}
	if c.Command != nil {
		image.Command = c.Command
	}
	words := slices.Concat(image.Entrypoint, image.Command)
	for i, word := range words {
		if i > 0 && words[i-1] == "-c" {
			words[i] = shellescape.Quote(withBraces(word))
		} else {
			words[i] = asWord(word)
		}
	}
	return strings.Join(words, " ")
}

// asWord writes a draft's text as one word of a shell command.
func asWord(text string) string {
	if !hasReference(text) {
		return shellescape.Quote(text)
	}
	return `"` + withBraces(mapLiteral(text, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace)) + `"`
}

// expand lists the commands of a script, with those of the shell scripts and package scripts that it calls.
func (v *service) expand(script string) (steps []shipped.Command) {
	pending := shipped.Commands(script)
	for left := maxCommands; len(pending) > 0 && left > 0; left-- {
		command := v.unwrap(pending[0])
		pending = pending[1:]
		if len(command) == 0 {
			continue
		}
		if inner, ok := v.innerCommands(command); ok {
			pending = append(inner[:min(len(inner), maxCommands)], pending...)
		} else if !idleProgram.MatchString(command[0]) {
			steps = append(steps, command)
		}
	}
	return steps
}

// unwrap takes off what only passes a command on, and keeps its assignments as settings.
func (v *service) unwrap(c shipped.Command) shipped.Command {
	for len(c) > 0 {
		switch program := strings.TrimSuffix(path.Base(c[0]), ".sh"); {
		case shipped.IsAssignment(c[0]):
			if name, value, plain := shipped.Assignment(c[0]); plain && !toolVariable.MatchString(name) && name == strings.ToUpper(name) {
				v.set(name, value)
			}
			c = c[1:]
		case slices.Contains([]string{"exec", "env", "cross-env", "tini", "dumb-init", "--"}, program):
			c = withoutFlags(c[1:])
		case len(c) > 1 && (program == "gosu" || program == "su-exec" || c[1] == "run" && slices.Contains([]string{"poetry", "uv", "pipenv", "pdm"}, program)):
			c = withoutFlags(c[2:])
		case waitingProgram.MatchString(program):
			if !slices.Contains(c, "--") {
				return nil
			}
			c = c[slices.Index(c, "--"):]
		default:
			return c
		}
	}
	return nil
}

func withoutFlags(c shipped.Command) shipped.Command {
	for len(c) > 0 && strings.HasPrefix(c[0], "-") {
		c = c[1:]
	}
	return c
}

// innerCommands opens a command that runs a script.
func (v *service) innerCommands(c shipped.Command) ([]shipped.Command, bool) {
	if shellProgram.MatchString(path.Base(c[0])) {
		rest := withoutFlags(c[1:])
		if len(rest) == 0 {
			return nil, true
		}
		if flag := c[len(c)-len(rest)-1]; strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c") {
			script, _ := shipped.Unquote(rest[0])
			return shipped.Commands(script), true
		}
		if c = rest; waitingProgram.MatchString(strings.TrimSuffix(path.Base(c[0]), ".sh")) {
			return []shipped.Command{c}, true
		}
	}
	if script, ok := v.packageScript(c); ok {
		return shipped.Commands(script), true
	}
	name := path.Base(c[0])
	for _, file := range []string{v.localPath(c[0]), name, "scripts/" + name, "docker/" + name, "bin/" + name, v.dir.relative(filepath.Dir(v.container.Dockerfile)) + "/" + name} {
		if !strings.ContainsAny(c[0], "./") || name == "mvnw" || name == "gradlew" {
			break
		}
		if script, err := readShipped(v.dir.path(file)); err == nil && (shellScript.MatchString(script) || strings.HasSuffix(name, ".sh")) {
			commands := shipped.Commands(script)
			for i, command := range commands {
				if at := slices.IndexFunc(command, func(word string) bool { return strings.Trim(word, `"${}`) == "@" }); at >= 0 {
					commands[i] = slices.Concat(command[:at], c[1:], command[at+1:])
				}
			}
			return commands, true
		}
	}
	return nil, false
}

// packageScript gives the script of package.json that a command runs, unless that is a build or a migration.
func (v *service) packageScript(c shipped.Command) (string, bool) {
	if !slices.Contains([]string{"npm", "pnpm", "yarn"}, c[0]) || isMigration(c) || installing.MatchString(c.String()) {
		return "", false
	}
	if c = c[1:]; len(c) > 1 && c[0] == "run" {
		c = c[1:]
	}
	manifest, _ := v.dir.nodeManifest() // the recipe has noted one that cannot be read
	if len(c) != 1 || manifest.Scripts[c[0]] == "" {
		return "", false
	}
	return manifest.Scripts["pre"+c[0]] + "\n" + manifest.Scripts[c[0]], true
}

// localPath turns a path under the container's working directory into one in the project.
func (v *service) localPath(word string) string {
	if dir := cmp.Or(v.container.WorkDir, v.image.WorkDir); len(dir) > 1 {
		if rest, found := strings.CutPrefix(word, strings.TrimSuffix(dir, "/")+"/"); found {
			return rest
		}
	}
	return word
}

// prepare sorts the commands that come before the server.
func (v *service) prepare(steps []shipped.Command) {
	for _, step := range steps {
		switch local := v.localise(step); {
		case installing.MatchString(step.String()):
		case local != nil && slices.Contains(step, "collectstatic"):
			v.note("left out `collectstatic`: add it to `build` if the service needs its static files.")
		case local != nil && isMigration(step):
			v.migrations = lists.AppendNew(v.migrations, local.String())
		default:
			v.note("left out `%s`, which the repository runs before the service.", brief(step))
		}
	}
}

// brief names a command by its first words, and stops before any that may hold a secret.
func brief(c shipped.Command) string {
	end := slices.IndexFunc(c, func(word string) bool { return strings.HasPrefix(word, "-") || strings.ContainsAny(word, "@=") })
	if end < 1 {
		end = len(c)
	}
	return c[:min(end, 3)].String()
}
