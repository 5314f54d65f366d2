package study

import (
	"slices"
	"strings"
)

// MainProcess names the process that a subject's own run starts, where it has others too.
const MainProcess = "main"

// ReadyAtPort is the Ready of a process that is up once its port accepts a connection.
const ReadyAtPort = "port"

// Process is a further process of a subject, such as a worker. In a file, a command alone stands for {run: COMMAND}.
type Process struct {
	Name string `yaml:"-"`
	// Run starts it, in the subject's folder and with its variables, but with a $PORT of its own.
	Run string `yaml:"run"`
	// Ready is "port" to wait until it listens, or a path to wait for a 2xx status. Default: it is not waited for.
	Ready string `yaml:"ready"`
}

// Prefix starts the names of the variables that give the process's address.
func (p *Process) Prefix() string { return variablePrefix(p.Name) }

// Commands is the text of all the commands that run the subject, for a search of what they name.
func (subject *Subject) Commands() string {
	commands := []string{subject.Run}
	for _, p := range subject.Processes {
		commands = append(commands, p.Run)
	}
	return strings.Join(commands, "\n")
}

// ownVariables names the variables that only this subject's starts have.
func (subject *Subject) ownVariables() (names []string) {
	for _, p := range subject.Processes {
		names = append(names, addressVariables(p.Prefix())...)
	}
	if subject.Socket != "" {
		names = append(names, "SOCKET")
	}
	return names
}

func (s *Study) checkProcesses(subject *Subject) {
	for _, p := range subject.Processes {
		switch {
		case !variablePattern.MatchString(p.Prefix()) || p.Name == MainProcess:
			s.source.fail(&p.Name, "%q cannot name a process: use letters, digits, - and _, and not %s", p.Name, MainProcess)
		case slices.ContainsFunc(s.Dependencies, func(d *Dependency) bool { return d.Prefix() == p.Prefix() }):
			s.source.fail(&p.Name, "a dependency has this name too, and both would set $%s_URL: rename one", p.Prefix())
		case p.Run == "" && !s.source.failedAt(&p.Run):
			s.source.fail(&p.Name, "the process %s has no command: give it `run`", p.Name)
		case p.Ready != "" && p.Ready != ReadyAtPort && !strings.HasPrefix(p.Ready, "/"):
			s.source.fail(&p.Ready, "%q is not a sign of readiness: write port, or a path such as /health", p.Ready)
		}
	}
}
