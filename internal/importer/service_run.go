package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/importer/shipped"
)

var (
	pythonProgram = regexp.MustCompile(`^python[\d.]*$`)
	pythonModules = []string{"uvicorn", "gunicorn", "hypercorn", "daphne", "granian", "fastapi", "flask", "alembic"}
	// development matches the commands that watch files or compile, which the recipe's own command replaces.
	development = regexp.MustCompile(`\b(nodemon|ts-node-dev|tsnd|watch|runserver\w*|air|CompileDaemon|reflex|debugpy|bootRun|tail)\b|[ :]dev$|\b(flask( .*)? run|(fastapi|next) dev|nest start)\b`)
)

// chooseRun takes the repository's command in place of the recipe's, where that can be run and is meant for production.
func (v *service) chooseRun(server shipped.Command) {
	if server == nil {
		return
	}
	local := v.localise(server)
	switch {
	case slices.Contains(server, "runserver") && strings.Contains(v.run, "runserver"):
	case development.MatchString(server.String()):
		v.note("`%s` is for development, so `run` does not use it.", brief(server))
	case local != nil && v.kind == "Node" && strings.Contains(local[0], " ") && strings.HasPrefix(v.run, v.manager) && !listenArgument.MatchString(local.String()):
		// The start script does the same.
	case local != nil:
		v.run, v.runDoubt = v.redirectCommand(onOwnPort(local, v.isOwnPort), "`run`"), ""
	case !slices.Contains([]string{"go", "cargo", "java", "mvn", "mvnw", "gradle", "gradlew"}, path.Base(server[0])):
		v.note("the repository starts it with `%s`, which init could not carry over: check `run`.", brief(server))
	}
}

// localise rewrites a command for the subject's built folder. It returns nil for a program that is not there.
func (v *service) localise(c shipped.Command) shipped.Command {
	c = slices.Clone(c)
	for i := range c {
		c[i] = v.localPath(c[i])
	}
	program := path.Base(c[0])
	switch v.kind {
	case procfileKind:
		return c
	case "Python":
		switch {
		case pythonProgram.MatchString(program):
			return slices.Concat([]string{v.python}, c[1:])
		case slices.Contains(pythonModules, program):
			return slices.Concat([]string{v.python, "-m", program}, c[1:])
		case strings.HasSuffix(program, ".py"):
			return slices.Concat([]string{v.python}, c)
		case strings.Contains(v.manifests, strings.TrimSuffix(program, "-serve")):
			return slices.Concat([]string{program}, c[1:])
		}
	case "Node":
		return v.localiseNode(program, c)
	case "Go", "Cargo":
		// The image has the built program under a name of its own.
		if (strings.Contains(c[0], "/") || strings.Contains(v.manifests, program) && program != "go") && !strings.HasSuffix(program, ".sh") && !migrationTool.MatchString(program) {
			return slices.Concat([]string{"./" + v.artifact}, c[1:])
		}
	default:
		if at := slices.Index(c, "-jar"); program == "java" && at > 0 && at+1 < len(c) && strings.HasPrefix(v.run, "java -jar ") {
			options := slices.DeleteFunc(slices.Clone(c[1:at]), func(word string) bool { return !keptJavaOption.MatchString(word) })
			return slices.Concat([]string{"java"}, options, []string{strings.TrimPrefix(v.run, "java ")}, c[at+2:])
		}
	}
	return nil
}

func (v *service) localiseNode(program string, c shipped.Command) shipped.Command {
	switch {
	case program == "node" && strings.HasPrefix(v.run, "yarn node"):
		return slices.Concat([]string{"yarn", "node"}, c[1:])
	case program == "node" || program == "bun":
		return slices.Concat([]string{program}, c[1:])
	case slices.Contains([]string{"npm", "pnpm", "yarn"}, program):
		return c
	case program == "npx":
		return shipped.Command{v.nodeTool(withoutFlags(c[1:]).String())}
	case strings.Contains(v.manifests, program):
		return slices.Concat([]string{v.nodeTool(program)}, c[1:])
	}
	return nil
}

var keptJavaOption = regexp.MustCompile(`^(-X|-D|--(add|enable)-)`)

// redirectCommand does for the addresses in a command what redirect does for those in a variable.
func (v *service) redirectCommand(c shipped.Command, title string) string {
	words := slices.Clone(c)
	for i, word := range words {
		text, plain := shipped.Unquote(word)
		if i == 0 || strings.Contains(word, " ") && !anyURL.MatchString(word) && !hostField.MatchString(word) || strings.Contains(word, "$HOST") {
			continue
		}
		flag, value, joined := strings.Cut(text, "=")
		if joined = joined && strings.HasPrefix(flag, "-"); !joined {
			flag, value = words[i-1], text
		}
		name := ""
		if strings.HasPrefix(flag, "-") && plain {
			name = strings.ToUpper(identifier(strings.TrimPrefix(flag, "-D"), "_"))
		}
		before := len(v.cutOff)
		if changed, ok := v.redirect(name, setting{value: value, private: !plain || v.compose.dir.has(".env")}); ok && value != "" && !strings.HasPrefix(value, "-") {
			if joined {
				changed = flag + "=" + changed
			}
			words[i] = asWord(changed)
		}
		if len(v.cutOff) > before {
			v.cutOff[before] = title
		}
	}
	return words.String()
}

var (
	listenArgument = regexp.MustCompile(`^(?:(?:0\.0\.0\.0|localhost|127\.0\.0\.1|\[::\])?:(\d+|"?\$\{?PORT.*))$| (-p|--port)\b`)
	// pythonServers gives each server's flags for the subject's address, which replace those in pythonListenFlags.
	pythonServers = map[string]string{
		"uvicorn": "--host $HOST --port $PORT", "granian": "--host $HOST --port $PORT", "fastapi": "--host $HOST --port $PORT",
		"gunicorn": "--bind $HOST:$PORT", "hypercorn": "--bind $HOST:$PORT", "daphne": "-b $HOST -p $PORT",
	}
	pythonListenFlags = []string{"--host", "--port", "--bind", "-b", "--uds", "--reload-dir", "--reload-include", "--reload-exclude"}
)

// onOwnPort makes a server listen on $HOST and $PORT, and not reload.
func onOwnPort(c shipped.Command, isOwnPort func(string) bool) (changed shipped.Command) {
	server := ""
	if len(c) > 2 && c[1] == "-m" {
		server = c[2]
	}
	for i := 0; i < len(c); i++ {
		flag, _, joined := strings.Cut(c[i], "=")
		text, _ := shipped.Unquote(c[i])
		switch {
		case c[i] == "--reload" || strings.HasPrefix(c[i], "--inspect"):
		case pythonServers[server] != "" && (slices.Contains(pythonListenFlags, flag) || server == "daphne" && flag == "-p" || strings.HasPrefix(flag, "-b") && !joined):
			if !joined && (flag == "-p" || slices.Contains(pythonListenFlags, flag)) {
				i++
			}
		case i > 0 && (c[i-1] == "-p" || c[i-1] == "--port") && (isOwnPort(text) || c[i-1] == "--port"):
			changed = append(changed, "$PORT")
		case i > 0 && listenArgument.MatchString(text) && strings.HasPrefix(c[i-1], "-") && (strings.HasPrefix(text, ":") || strings.HasPrefix(text, "0.")):
			changed = append(changed, "$HOST:$PORT")
		default:
			changed = append(changed, c[i])
		}
	}
	return append(changed, strings.Fields(pythonServers[server])...)
}
