package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/importer/shipped"
	"abreast/internal/study"
)

// The kinds of service that only a container engine runs.
const dockerfileKind, imageKind = "Dockerfile", "image"

// service is a project, all that its repository says of how it runs, and the subject that comes of that.
type service struct {
	*recipe
	noteList
	dir     project
	compose *composition
	// container is its part of the Compose file, and is empty if it has none.
	container *shipped.Container
	image     shipped.Image
	code      shipped.Code
	manifests string

	name string
	// prefix starts the names of its dependencies.
	prefix string
	// settings are the variables that the repository gives it, and env those that the study sets.
	settings  map[string]setting
	env       map[string]string
	envFiles  []string
	databases []*database
	// migrations are the commands, among those that the repository ships, that prepare its database.
	migrations []string
	// absorbed are the containers that became its databases and migrations.
	absorbed []*shipped.Container
	// cutOff names the variables and commands whose hosts were replaced by one that does not exist.
	cutOff []string
	port   int
	health string
}

func newService(dir project, r *recipe, c *composition, container *shipped.Container) *service {
	return &service{recipe: r, dir: dir, compose: c, container: container, settings: map[string]setting{}, env: map[string]string{}}
}

func (v *service) inContainer() bool { return v.kind == dockerfileKind || v.kind == imageKind }

var healthURL = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::[\w${}:-]+)?(/[\w./-]*)`)

// plan reads the rest of the repository, and decides the subject and its dependencies.
func (v *service) plan() error {
	if v.kind != imageKind {
		v.image, v.code, v.manifests = v.imageOf(v.container), shipped.SearchCode(string(v.dir)), v.dir.manifests()
	}
	if m := healthURL.FindStringSubmatch(cmp.Or(v.container.Healthcheck, v.image.Healthcheck)); m != nil {
		v.health = m[1]
	}
	if err := v.readSettings(); err != nil {
		return err
	}
	server := v.readCommands()
	v.findDatabases()
	v.writeEnv()
	v.chooseRun(server)
	v.chooseMigration()
	v.choosePort()
	for _, doubt := range []string{v.doubt, v.runDoubt} {
		if doubt != "" {
			v.note("%s", doubt)
		}
	}
	v.noteAddresses()
	return nil
}

func (v *service) imageOf(c *shipped.Container) shipped.Image {
	if c.Context == "" && c.Image != "" {
		return shipped.Image{}
	}
	return shipped.ReadDockerfile(project("").read(cmp.Or(c.Dockerfile, v.dir.path("Dockerfile"))), c.Stage)
}

// ownPorts are those on which the repository has the service listen.
func (v *service) ownPorts() []int {
	return slices.Concat(v.container.Ports, v.image.Ports)
}

// choosePort names the service's port, if there is no sign that it can be told one.
func (v *service) choosePort() {
	_, told := v.code.Variables["PORT"]
	_, given := v.settings["PORT"]
	told = told || given || study.Mentions(v.run, "PORT")
	for _, value := range v.env {
		told = told || strings.Contains(value, reference("PORT"))
	}
	if !told {
		v.port = cmp.Or(append(v.ownPorts(), v.code.Port)...)
		if slices.Contains(v.ownPorts(), v.code.Port) {
			v.port = v.code.Port
		}
	}
}

var descriptionName = regexp.MustCompile(`(?i)(openapi|swagger)[\w.-]*\.(json|ya?ml)$|postman_collection\.json$`)

// apiDescription names a file of the project from which workloads can be converted, or is empty.
func (v *service) apiDescription() string {
	files := v.dir.find("*.json", "*.y*ml", "[^.]*/*.json", "[^.]*/*.y*ml", "src/main/resources/*.y*ml", "docs/*/*.json", "docs/*/*.y*ml")
	if i := slices.IndexFunc(files, descriptionName.MatchString); i >= 0 && v.kind != imageKind {
		return files[i]
	}
	return ""
}
