package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"abreast/internal/study"
)

// result writes the study of the services that were found.
func (s *survey) result() (*Result, error) {
	found, err := s.sections()
	if err != nil {
		return nil, err
	}
	for _, v := range s.services {
		if file := v.apiDescription(); file != "" {
			s.note("For a flow through its API, delete this study and run `abreast init --from %s`.", s.home.relative(v.dir.path(file)))
			break
		}
	}
	put(found.root, "workloads", s.firstWorkloads())
	text, err := encode([]string{"Try this study with `abreast verify`, then measure with `abreast run`."}, s.notes, found.root)
	return &Result{Files: []File{{study.FileName, text}}, Summary: found.summary, Notes: s.notes}, err
}

// subjectSections is a study that has only its subjects and dependencies, and a few words on them.
type subjectSections struct {
	root    *yaml.Node
	summary string
}

func (s *survey) sections() (*subjectSections, error) {
	s.leaveOutFrontEnds()
	subjects, dependencies := mapping(), mapping()
	var found []string
	for _, v := range s.services {
		s.name(v)
		if err := v.plan(); err != nil {
			return nil, err
		}
		for _, db := range v.databases {
			put(dependencies, db.name, s.databaseNode(db))
		}
		for _, note := range v.notes {
			s.note("%s: %s", v.name, note)
		}
		found = append(found, s.summary(v))
	}
	for _, v := range s.services {
		node := s.subjectNode(v)
		if len(s.services) > 1 && len(dependencies.Content) > 0 {
			names := inline(list(v.databases, func(db *database) *yaml.Node { return text(db.name) }))
			node.Content = append(node.Content, text("dependencies"), names)
		}
		put(subjects, v.name, node)
	}
	s.noteUnused()
	if len(found) == 0 {
		found = []string{"a server at " + fallbackOrigin}
		put(subjects, "server", mapping("url", fallbackOrigin))
		s.note("No Go, Maven, Gradle, Cargo, Node or Python project was found. Change the url, or give `build` and `run` in its place.")
	}
	subjects.Content[0].HeadComment = "The first is the baseline. Add another, or compare revisions: abreast run --revs main,HEAD"
	root := mapping()
	put(root, "subjects", subjects)
	put(root, "dependencies", dependencies)
	return &subjectSections{root, strings.Join(found, ", ")}, nil
}

// name names a service by its folder, and gives its databases a prefix if there are other services.
func (s *survey) name(v *service) {
	title := s.home.relative(string(v.dir))
	if v.kind == imageKind {
		title = v.container.Name
	} else if v.compose.dir != s.home && v.compose.dir.relative(string(v.dir)) != "." && len(s.services) == 1 {
		title = v.compose.dir.relative(string(v.dir))
	}
	if strings.HasPrefix(title, "..") {
		title = v.container.Name
	}
	v.name = unique(cmp.Or(strings.ToLower(identifier(title, "-")), strings.ToLower(v.kind)), "-", func(name string) bool {
		return slices.ContainsFunc(s.services, func(other *service) bool { return other.name == name })
	})
	if len(s.services) > 1 {
		if v.prefix = v.name + "-"; v.name[0] <= '9' {
			v.prefix = "for-" + v.prefix
		}
	}
}

func (s *survey) summary(v *service) string {
	folder := s.home.relative(string(v.dir))
	if folder == "." {
		folder = "this folder"
	}
	summary := "the " + v.kind + " project in " + folder
	if v.kind == imageKind {
		summary = "the image " + v.container.Image
	}
	for i, db := range v.databases {
		summary += []string{" with ", " and "}[i] + db.title
	}
	return oneLine(summary)
}

func (s *survey) subjectNode(v *service) *yaml.Node {
	node := mapping("dir", s.home.relative(string(v.dir)))
	switch v.kind {
	case imageKind:
		node = mapping("image", v.container.Image)
	case dockerfileKind:
		put(node, "dockerfile", text(v.dir.relative(v.container.Dockerfile)))
	}
	put(node, "sources", inline(list(v.sources, func(path string) *yaml.Node { return text(s.home.relative(v.dir.path(path))) })))
	put(node, "needs", inline(list(v.needs, text)))
	node.Content = append(node.Content, mapping("fetch", v.fetch, "build", v.build, "artifact", v.artifact, "run", v.run, "ready", v.health).Content...)
	putNumber(node, "port", float64(v.port))
	put(node, "env_file", s.paths(v.envFiles))
	env := mapping()
	for _, name := range slices.Sorted(maps.Keys(v.env)) {
		put(env, name, text(template(v.env[name])))
	}
	put(node, "env", env)
	explain(node, "fetch", "untimed")
	explain(node, "build", "timed, in a clean copy")
	explain(node, "port", "remove it if the service listens on $PORT")
	if v.port == 0 {
		explain(node, "run", "must listen on $PORT")
	}
	return node
}

// paths writes a list of files, or its only item.
func (s *survey) paths(files []string) *yaml.Node {
	node := inline(list(files, func(path string) *yaml.Node { return text(s.home.relative(path)) }))
	if len(files) == 1 {
		return node.Content[0]
	}
	return node
}

func (s *survey) databaseNode(db *database) *yaml.Node {
	node := mapping("builtin", db.builtin)
	if db.fixed {
		putNumber(node, "port", float64(db.port))
		explain(node, "port", "no variable tells the service another")
	}
	if db.migration == "" {
		put(node, "init", s.paths(db.files))
	} else {
		put(node, "init", mapping("run", db.migration))
	}
	return node
}

// firstWorkloads asks for the path of the health check, where all services have the same.
func (s *survey) firstWorkloads() *yaml.Node {
	path := "/"
	if len(s.services) > 0 && !slices.ContainsFunc(s.services, func(v *service) bool { return v.health != s.services[0].health }) {
		path = cmp.Or(s.services[0].health, path)
	}
	node := mapping("request", "GET "+path)
	putNumber(node, "connections", 16)
	putDuration(node, "duration", 3*time.Second)
	explain(node, "request", "change it to one that matters; any 2xx response counts as a success")
	explain(node, "duration", "for each subject, in each round")
	workloads := mapping()
	put(workloads, "home", node)
	return workloads
}
