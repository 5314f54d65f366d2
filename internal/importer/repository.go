package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/importer/shipped"
	"abreast/internal/lists"
	"abreast/internal/study"
)

// survey finds the services in a repository, and keeps the notes on what it passed over.
type survey struct {
	noteList
	// home is the folder of the study.
	home     project
	services []*service
}

// composition is a Compose file that has been read.
type composition struct {
	dir        project
	name       string
	containers []*shipped.Container
	// private is the .env from which it took secrets, which it refers to by name.
	private string
}

var (
	// composeFiles are in the order in which Compose looks for them.
	composeFiles   = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	composeName    = regexp.MustCompile(`(?i)compose.*\.(ya?ml|json)$`)
	composeContent = regexp.MustCompile(`(?m)^["']?(services|include)["']?[ \t]*:`)
)

// ForProject writes a study for the project in a folder, or else for those in its subfolders, or
// else for a server that is already running.
func ForProject(dir string) (*Result, error) {
	s, err := surveyOf(dir)
	if err != nil {
		return nil, err
	}
	return s.result()
}

func surveyOf(dir string) (*survey, error) {
	s, err := newSurvey(dir)
	if err != nil {
		return nil, err
	}
	if err := s.look(s.home); err != nil {
		return nil, err
	}
	if len(s.services) == 0 {
		entries, _ := os.ReadDir(dir) // a folder that is yet to be made holds no project
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
				if err := s.look(project(s.home.path(entry.Name()))); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, nil
}

// IsCompose reports whether a file is meant as a Compose file, by its name or its content.
func IsCompose(path string) bool {
	if composeName.MatchString(filepath.Base(path)) {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // a pipe can be read only once
	}
	text, _ := readShipped(path) // another kind of file may be larger, or in another encoding
	return composeContent.MatchString(text)
}

// ForCompose writes a study, for the folder dir, of the services of a Compose file.
func ForCompose(path, dir string) (*Result, error) {
	s, err := newSurvey(dir)
	if err != nil {
		return nil, err
	}
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	folder := project(filepath.Dir(file))
	c, err := s.readCompose(folder, path)
	if err != nil {
		return nil, err
	}
	s.choose(folder, c)
	if len(s.services) == 0 {
		s.addImages(c)
	}
	if len(s.services) == 0 {
		return nil, fmt.Errorf("%s: none of its services is built from a folder that is here, or is an image with a port, other than a database: give the Compose file of the service to load", path)
	}
	return s.result()
}

func newSurvey(dir string) (*survey, error) {
	home, err := filepath.Abs(dir)
	return &survey{home: project(home)}, err
}

func readShipped(path string) (string, error) {
	data, err := study.ReadFile(path, study.MaxFileBytes)
	if err != nil {
		return "", err
	}
	return study.Decode(path, data, "")
}

// look adds the services of one folder.
func (s *survey) look(p project) error {
	c := &composition{dir: p}
	files := p.find(composeFiles...)
	if len(files) > 0 {
		files = append(files[:1], p.find(strings.Replace(files[0], ".y", ".override.y", 1))...)
	} else if p.recognise() != nil {
		files = p.find("docker/*compose.y*ml", "*compose.local.y*ml", "*compose.dev*.y*ml")
		files = files[:min(len(files), 1)]
	}
	if len(files) > 0 {
		here, _ := os.Getwd() // without it, errors name absolute paths
		dir := project(filepath.Dir(p.path(files[0])))
		for i := range files {
			files[i] = project(here).relative(p.path(files[i]))
		}
		var err error
		if c, err = s.readCompose(dir, files...); err != nil {
			return err
		}
	}
	s.choose(p, c)
	return nil
}

func (s *survey) readCompose(dir project, paths ...string) (*composition, error) {
	c := &composition{dir: dir, name: filepath.Base(paths[0])}
	var files []shipped.Source
	for _, path := range paths {
		text, err := readShipped(path)
		if err != nil {
			return nil, err
		}
		files = append(files, shipped.Source{Name: path, Text: text})
	}
	// The user's own environment is not asked: it would put their hosts and secrets into the study.
	vars := map[string]string{}
	if file := envFileFor(dir.path(".env")); file != "" {
		var err error
		if vars, err = readEnvFile(file); err != nil {
			return nil, err
		}
		for name, value := range vars {
			if isPrivate(file) && isSecret(name, value) {
				vars[name], c.private = reference(name), file
			}
		}
	}
	containers, unset, err := shipped.ReadCompose(string(dir), files, vars)
	if len(unset) > 0 {
		s.note("%s uses variables that no .env sets, which count as empty: %s.", c.name, some(unset, ", "))
	}
	c.containers = containers
	return c, err
}

// choose adds the projects that a Compose file builds, or else the one in the folder.
func (s *survey) choose(p project, c *composition) {
	built := map[project]*shipped.Container{}
	for _, container := range c.containers {
		if folder := sourceOf(container); folder != "" && (built[folder] == nil || servingRank(container) > servingRank(built[folder])) {
			built[folder] = container
		}
	}
	folders := slices.Sorted(maps.Keys(built))
	switch {
	case built[p] != nil, len(built) == 0 && p.recognise() != nil:
		if folders = p.workspaceServers(); len(folders) == 0 {
			folders = []project{p}
		}
	case len(built) == 0 && len(c.containers) > 0:
		folders = p.subprojects()
	}
	for _, folder := range folders {
		container := cmp.Or(built[folder], built[p], &shipped.Container{})
		s.services = append(s.services, newService(folder, folder.recognise(), c, container))
	}
	if len(folders) == 0 {
		s.addDockerfile(p, c)
	}
}

func (p project) subprojects() (found []project) {
	for _, name := range p.find("[^.]*") {
		if folder := project(p.path(name)); name != "node_modules" && folder.recognise() != nil {
			found = append(found, folder)
		}
	}
	return found
}

// sourceOf finds the project that a container is built from, or returns "".
func sourceOf(c *shipped.Container) project {
	for _, folder := range []project{project(filepath.Dir(c.Dockerfile)), project(c.Context)} {
		if c.Context != "" && kindOfImage(c) == nil && folder.recognise() != nil {
			return folder
		}
	}
	return ""
}

var sideJob = regexp.MustCompile(`(?i)migrat|worker|celery|cron|schedul|beat\b|test|seed|prestart|queue|consumer`)

// servingRank tells the container that takes requests from the jobs that are built from the same code.
func servingRank(c *shipped.Container) (rank int) {
	for _, sign := range []bool{!sideJob.MatchString(c.Name), !c.Optional, len(c.Ports) > 0} {
		if rank *= 2; sign {
			rank++
		}
	}
	return rank
}

const containerDoubt = "its language is not one that init can build, so it needs `abreast run --on container`."

// addDockerfile adds a project in a language that has no recipe.
func (s *survey) addDockerfile(p project, c *composition) {
	container := &shipped.Container{Context: string(p), Dockerfile: p.path("Dockerfile")}
	for _, other := range c.containers {
		if other.Context == string(p) && kindOfImage(other) == nil && (container.Name == "" || servingRank(other) > servingRank(container)) {
			container = other
		}
	}
	if _, err := os.Stat(container.Dockerfile); err == nil && (p == s.home || container.Name != "") && len(p.subprojects()) == 0 {
		s.services = append(s.services, newService(p, &recipe{kind: dockerfileKind, doubt: containerDoubt}, c, container))
	}
}

var toolImage = regexp.MustCompile(`adminer|pgadmin|mail|smtp|insight|commander|mysql|maria|mongo|rabbit|kafka|zookeeper|elastic|minio|prometheus|grafana|jaeger`)

// addImages adds the ready images that listen on a port.
func (s *survey) addImages(c *composition) {
	for _, container := range c.containers {
		if container.Image != "" && len(container.Ports) > 0 && kindOfImage(container) == nil && !toolImage.MatchString(container.ImageName()) {
			r := &recipe{kind: imageKind, doubt: "it is an image, so it needs `abreast run --on container`."}
			s.services = append(s.services, newService(c.dir, r, c, container))
		}
	}
}

// leaveOutFrontEnds drops the projects that only make pages, unless there is no other.
func (s *survey) leaveOutFrontEnds() {
	isFrontEnd := func(v *service) bool { return v.kind == "Node" && v.dir.isFrontEnd() }
	if servers := slices.DeleteFunc(slices.Clone(s.services), isFrontEnd); len(servers) > 0 {
		for _, v := range s.services {
			if isFrontEnd(v) && v.container.Name == "" {
				s.note("%s was left out: it is a front end.", s.home.relative(string(v.dir)))
			}
		}
		s.services = servers
	}
}

// noteUnused names the containers that became neither a subject, a dependency nor a migration.
func (s *survey) noteUnused() {
	var used []*shipped.Container
	for _, v := range s.services {
		used = append(append(used, v.container), v.absorbed...)
	}
	for _, v := range s.services {
		var names []string
		for _, c := range v.compose.containers {
			if !slices.Contains(used, c) {
				names = append(names, c.Name)
			}
		}
		if len(names) > 0 {
			s.note("%s: left out the services %s. If the subject needs one, add it under `dependencies`.",
				s.home.relative(v.compose.dir.path(v.compose.name)), lists.And(names))
		}
	}
}
