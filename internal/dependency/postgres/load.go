package postgres

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/dependency"
	"abreast/internal/disk"
	"abreast/internal/study"
	"abreast/internal/toolchain"
)

// Load runs a file through psql, since a dump has commands and COPY data that only psql reads.
func (d database) Load(ctx context.Context, s dependency.Server, file dependency.File) error {
	tools, err := toolchain.Find(ctx, []study.Need{{Name: "psql"}})
	if err != nil {
		return err
	}
	input, err := psqlInput(file)
	if err != nil {
		return err
	}
	a := d.account(s)
	host, port, _ := net.SplitHostPort(file.Addr)
	env := study.SetEnv(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") }), map[string]string{
		"PGHOST": host, "PGPORT": port, "PGUSER": a.user, "PGPASSWORD": a.password, "PGDATABASE": a.database, "PGSSLMODE": "disable",
		"PGCLIENTENCODING": "UTF8", "LC_ALL": "C",
	})
	return file.Run(shellescape.Quote(tools.Programs["psql"])+" --no-psqlrc --no-password --quiet --set=ON_ERROR_STOP=1 --output=/dev/null "+input, env)
}

// downSection starts the reverse of a migration in the files of goose, sql-migrate and dbmate.
var downSection = regexp.MustCompile(`(?im)^--\s*(\+goose\s+down|\+migrate\s+down|migrate:down)\b`)

// psqlInput gives the arguments by which psql reads a file. It gets a rewritten copy of one that is
// in UTF-16, which it would pass over in silence, or that goes on to undo itself.
func psqlInput(file dependency.File) (string, error) {
	const headBytes, mostBytes = 1 << 20, 256 << 20
	head := disk.Head(file.Path(), headBytes)
	if !strings.Contains(head, "\x00") && !downSection.MatchString(head) || strings.HasPrefix(head, "PGDMP") {
		return "--file=" + shellescape.Quote(file.Name), nil // psql explains a custom dump, or a file that it cannot read
	}
	data, err := study.ReadFile(file.Path(), mostBytes)
	if err != nil {
		return "", err
	}
	text, err := study.Decode(file.Name, data, "")
	if err != nil {
		return "", err
	}
	rewritten := filepath.Join(file.Scratch, "init.sql")
	return "--file=- <" + shellescape.Quote(rewritten), os.WriteFile(rewritten, []byte(downSection.Split(text, 2)[0]), 0o600)
}
