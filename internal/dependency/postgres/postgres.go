// Package postgres is the built-in PostgreSQL: the machine's own server, or the official image.
package postgres

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"abreast/internal/dependency"
	"abreast/internal/disk"
	"abreast/internal/place"
	"abreast/internal/study"
)

// Image is used in a place that runs images, unless the study names another.
const Image = "docker.io/library/postgres:17"

// oldest is the first version that tells how many statements pg_stat_statements has forgotten.
const oldest = 14

var (
	//go:embed local.sh
	localScript string
	//go:embed image.sh
	imageScript string
)

// cleanup removes the System V segment that a killed server leaves. A server that ends well removes the file too.
const cleanup = `ipcrm -m "$(awk 'NR == 7 { print $2 }' "$SCRATCH/data/postmaster.pid")"`

// Builtin gives PostgreSQL for one run.
func Builtin() dependency.Builtin {
	return dependency.Builtin{Needs: []study.Need{{Name: "postgres", Version: fmt.Sprint(oldest)}}, Database: database{password: rand.Text()}}
}

type database struct {
	// password keeps the machine's other users out, since a superuser can run any program.
	password string
}

// account is how subjects log in.
type account struct{ user, password, database string }

// account follows the variables of the official image, so that a Compose file's `environment` means the same here.
func (d database) account(s dependency.Server) account {
	user, password := s.Env["POSTGRES_USER"], s.Env["POSTGRES_PASSWORD"]
	a := account{user: cmp.Or(user, "postgres"), password: cmp.Or(password, d.password)}
	a.database = cmp.Or(s.Env["POSTGRES_DB"], a.user)
	if user+password+s.Env["POSTGRES_DB"]+s.Env["POSTGRES_HOST_AUTH_METHOD"] == "" {
		a.database = "app" // migration tools drop their database from a session in "postgres"
	}
	return a
}

func (a account) url(addr string) string {
	// Some drivers insist on TLS unless they are told otherwise, and SQLAlchemy knows only this scheme.
	return (&url.URL{Scheme: "postgresql", User: url.UserPassword(a.user, a.password), Host: addr, Path: "/" + a.database, RawQuery: "sslmode=disable"}).String()
}

func (d database) Vars(s dependency.Server) map[string]string {
	a := d.account(s)
	return map[string]string{
		"URL": a.url(s.Addr), "USER": a.user, "PASSWORD": a.password, "NAME": a.database,
		"JDBC_URL": fmt.Sprintf("jdbc:postgresql://%s/%s?%s", s.Addr, url.QueryEscape(a.database), url.Values{"user": {a.user}, "password": {a.password}}.Encode()),
	}
}

func (d database) Describe(s dependency.Server, spec *place.StartSpec) error {
	a := d.account(s)
	spec.Vars = study.Merged(map[string]string{"POSTGRES_HOST_AUTH_METHOD": "scram-sha-256"}, spec.Vars,
		map[string]string{"POSTGRES_USER": a.user, "POSTGRES_PASSWORD": a.password, "POSTGRES_DB": "postgres"})
	if s.InImage {
		spec.Run, spec.Built.Image = imageScript, cmp.Or(spec.Built.Image, Image)
		spec.Vars["ABREAST_SOURCE_HOST"], spec.Vars["ABREAST_SOURCE_PORT"], _ = net.SplitHostPort(s.Source)
		return nil
	}
	bin := filepath.Dir(disk.RealPath(spec.Tools.Programs["postgres"]))
	if os.Geteuid() == 0 && !disk.OpenToAll(bin) {
		return fmt.Errorf("PostgreSQL refuses to run as root, and no other user may enter %s: install it in a folder such as /opt/postgres, or run abreast as an ordinary user", bin)
	}
	spec.Run, spec.Cleanup, spec.Unprivileged, spec.Vars["ABREAST_POSTGRES_BIN"] = localScript, cleanup, true, bin
	return nil
}
