package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"abreast/internal/redact"
	"abreast/internal/study"
)

// comparison is the flags that stand in for a study file.
type comparison struct {
	request              requestFlags
	path, prepare, ready string
	grpc, websocket      string
	requests             countFlag
	names                []string
	ignore, unordered    []string
	// secrets holds the command line's secrets, which a subject's name must not show.
	secrets *redact.Set
}

func (a *app) compareCommand() *cobra.Command {
	var m measurement
	var c comparison
	cmd := &cobra.Command{
		Use:   "compare A B [C…]",
		Short: "Compare URLs, or commands that listen on $PORT, with no study file",
		Long: `Compare URLs, or commands that listen on $PORT, with no study file. The first is the baseline.

Put a command in 'single quotes', so that your shell leaves its $PORT alone.`,
		Example: `  abreast compare './server' 'node server.js' --path /notes
  abreast compare --name old,new http://localhost:8080/notes http://localhost:8081/notes
  abreast compare ./a ./b --path /notes --body '{"title": "x"}' --ignore id -c 64
  abreast compare ./server --vary GOGC=50,100,400`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && m.vary == nil {
				return usagef("compare needs two or more URLs or commands, or one command and --vary: to load one URL, use `abreast load`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c.secrets = redact.ForCall(a.args)
			if c.requests > 0 && cmd.Flags().Changed("duration") {
				return usagef("-n and -d both set a trial's length: leave one out")
			}
			made, err := c.study(args)
			if err != nil {
				return err
			}
			plan, err := m.plan(made, study.Selection{})
			if err != nil {
				return err
			}
			return a.measure(cmd.Context(), &m, plan)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.path, "path", "", "request this `PATH` (default: a URL's own, else /)")
	flags.StringVar(&c.grpc, "grpc", "", "call this gRPC `METHOD`, such as shop.Prices/Get (default: a grpc URL's own)")
	flags.StringVar(&c.websocket, "websocket", "", "send the body on a WebSocket at this `PATH` (default: a ws URL's own)")
	cmd.MarkFlagsMutuallyExclusive("path", "grpc", "websocket")
	flags.StringSliceVar(&c.names, "name", nil, "call the subjects `a,b`; may be repeated, once for each")
	flags.StringVar(&c.prepare, "prepare", "", "run this `COMMAND`, untimed, before each start of each subject")
	flags.StringVar(&c.ready, "ready", "", "a command is up once this `PATH` responds with 2xx (default: once its port accepts)")
	flags.StringSliceVar(&c.ignore, "ignore", nil, "JSON `FIELDS` that may differ between subjects; . is the whole body")
	flags.StringSliceVar(&c.unordered, "unordered", nil, "JSON `ARRAYS` whose order may differ; . is the whole body")
	m.register(cmd, "d")
	flags.VarP(&c.requests, "requests", "n", "measure `N` requests in each trial, instead of a duration")
	c.request.register(flags)
	return cmd
}

// study makes the study that the arguments and flags describe.
func (c *comparison) study(args []string) (*study.Study, error) {
	if len(c.names) > len(args) {
		return nil, usagef("--name has %d names for %d subjects", len(c.names), len(args))
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := study.Study{Name: "compare", Dir: dir, Hooks: study.Hooks{BeforeStart: c.prepare}, Ignore: c.ignore, Unordered: c.unordered}
	protocol, path := "", c.path
	if c.grpc != "" {
		protocol, path = "grpc", c.grpc
	} else if c.websocket != "" {
		protocol, path = "ws", c.websocket
	}
	for i, arg := range args {
		arg, own := study.WebURL(arg)
		protocol = cmp.Or(protocol, own)
		subject, err := c.subject(arg)
		if err != nil {
			return nil, err
		}
		if i < len(c.names) {
			subject.Name = strings.TrimSpace(c.names[i])
		}
		if slices.Contains(s.SubjectNames(), subject.Name) {
			subject.Name += fmt.Sprintf(" #%d", i+1)
		}
		s.Subjects = append(s.Subjects, subject)
	}
	if path == "" {
		path = takeSharedPath(s.Subjects)
	}
	workload, err := c.request.workload(protocol, path)
	if err != nil {
		return nil, err
	}
	for _, subject := range s.Subjects {
		subject.URL = study.Literal(subject.URL)
	}
	if c.ready != "" && !slices.ContainsFunc(s.Subjects, func(subject *study.Subject) bool { return subject.URL == "" }) {
		return nil, usagef("--ready is for commands, and a URL is already up: leave it out")
	}
	workload.Iterations = int64(c.requests)
	s.Workloads = []*study.Workload{workload}
	return study.New(s)
}

// bareAddress is a URL without its scheme, which would otherwise be run as a command.
var bareAddress = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:]+\]):\d+(/\S*)?$`)

func (c *comparison) subject(arg string) (*study.Subject, error) {
	if bareAddress.MatchString(arg) {
		arg = "http://" + arg
	}
	if !study.IsURL(arg) {
		if strings.TrimSpace(arg) == "" {
			return nil, usagef("a subject is empty: give a URL, or a command in 'quotes'")
		}
		return &study.Subject{Name: shortName(c.secrets.Name(arg)), Run: arg, Ready: study.Ready{Path: c.ready}}, nil
	}
	u, err := url.Parse(arg)
	if err != nil {
		return nil, usageError(err)
	}
	return &study.Subject{Name: shortName(c.secrets.Name(u.Host + strings.TrimSuffix(u.Path, "/"))), URL: arg}, nil
}

// shortName fits a command into a table. Commands that differ often differ at their end.
func shortName(command string) string {
	const head, tail = 14, 22
	name := []rune(strings.Join(strings.Fields(command), " "))
	if len(name) <= head+tail+1 {
		return string(name)
	}
	return string(name[:head]) + "…" + string(name[len(name)-tail:])
}

// takeSharedPath moves a path that all URLs have into the request, where commands get it too.
// Otherwise each URL keeps its own, under which the request's path goes.
func takeSharedPath(subjects []*study.Subject) string {
	var urls []*url.URL
	for _, subject := range subjects {
		if u, err := url.Parse(subject.URL); subject.URL != "" && err == nil {
			urls = append(urls, u)
		}
	}
	if len(urls) == 0 || slices.ContainsFunc(urls, func(u *url.URL) bool { return u.RequestURI() != urls[0].RequestURI() }) {
		return ""
	}
	for _, subject := range subjects {
		if u, err := url.Parse(subject.URL); subject.URL != "" && err == nil {
			subject.URL = (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String()
		}
	}
	return urls[0].RequestURI()
}
