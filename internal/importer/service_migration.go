package importer

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/importer/shipped"
	"abreast/internal/lists"
)

var (
	migrating     = regexp.MustCompile(`(?i)migrat|\b(alembic|db) (upgrade|push)\b|\bdb:(push|prepare|setup|seed)|drizzle-kit push|\b(loaddata|seed|create_db|init[_-]?db|initial_data)\b`)
	migrationTool = regexp.MustCompile(`^(migrate|goose|sqlx|diesel|dbmate|atlas|tern)$`)
	// annotated matches the marks by which a tool tells the two directions of a migration in one file.
	annotated = regexp.MustCompile(`(?im)^--\s*(\+goose down|\+migrate down|migrate:down|down migration)|^---- create above`)
	// migrationScripts are the usual names in package.json, the most certain first.
	migrationScripts = []string{"migrate:deploy", "db:deploy", "db:migrate", "migrate:up", "migration:run", "migrations:run", "migration:up", "migrate:latest", "migrate"}
)

func isMigration(c shipped.Command) bool {
	named := slices.DeleteFunc(slices.Clone(c), func(word string) bool { return strings.HasPrefix(word, "-") })
	return migrating.MatchString(named.String()) || migrationTool.MatchString(path.Base(c[0]))
}

// chooseMigration decides how the database gets its tables: by the repository's own commands, or by its tool's usual one.
func (v *service) chooseMigration() {
	var steps []string
	for _, migration := range v.migrations {
		steps = append(steps, v.redirectCommand(shipped.Commands(migration)[0], "the migration"))
	}
	db := v.database(postgres)
	if len(steps) == 0 && !v.inContainer() && (db != nil || v.kind == "Node" && !v.hasOtherDatabase()) {
		steps = v.usualMigration()
	}
	if db == nil {
		if len(steps) > 0 {
			v.run = strings.Join(steps, " && ") + " && exec " + v.run
			v.note("`run` migrates first, which counts as start-up time. A database file keeps its data from start to start, unless it is under ${SCRATCH}.")
		}
		return
	}
	db.files = v.seedFiles()
	if len(steps) == 0 {
		if len(db.files) == 0 {
			db.files = v.sqlMigrations()
		}
		return
	}
	// An image runs its own files before the service migrates, and `files` would come after.
	var first []string
	for _, file := range db.files {
		first = append(first, "-f "+shellescape.Quote(v.dir.relative(file)))
		if relative := v.dir.relative(file); strings.HasPrefix(relative, "..") {
			v.sources = append(v.sources, relative)
		}
	}
	if len(first) > 0 {
		steps = slices.Insert(steps, 0, "psql -q -v ON_ERROR_STOP=1 "+strings.Join(first, " ")+" "+asWord(db.fill("${DB_URL}")))
	}
	db.migration = strings.Join(steps, " && ")
}

// hasOtherDatabase reports whether the service seems to use a database server that the study does not start.
func (v *service) hasOtherDatabase() bool {
	return otherDriver.MatchString(v.manifests) || !strings.Contains(v.manifests+v.dir.read("prisma/schema.prisma"), "sqlite") && !strings.Contains(v.manifests, "libsql")
}

func (v *service) usualMigration() []string {
	p := v.dir
	switch v.kind {
	case "Python":
		switch {
		case p.has("manage.py") && strings.Contains(v.manifests, "django"):
			return []string{v.python + " manage.py migrate --noinput"}
		case p.has("alembic.ini"):
			return []string{v.python + " -m alembic upgrade head"}
		case p.has("migrations/alembic.ini") && strings.Contains(v.manifests, "flask"):
			return []string{v.python + " -m flask db upgrade"}
		}
	case "Node":
		manifest, _ := p.nodeManifest() // the recipe has noted one that cannot be read
		for _, script := range migrationScripts {
			if command := manifest.Scripts[script]; command != "" && !strings.Contains(command, "migrate dev") {
				return []string{v.manager + " run " + script}
			}
		}
		for _, tool := range []struct{ file, name, arguments string }{
			{"prisma/migrations", "prisma", "migrate deploy"}, {"prisma/schema.prisma", "prisma", "db push"}, {"knexfile.*", "knex", "migrate:latest"},
			{".sequelizerc", "sequelize-cli", "db:migrate"}, {"drizzle.config.*", "drizzle-kit", "push"},
		} {
			if len(p.find(tool.file)) > 0 && strings.Contains(v.manifests, `"`+tool.name+`"`) {
				return []string{v.nodeTool(tool.name + " " + tool.arguments)}
			}
		}
	}
	return nil
}

// seedFiles lists the SQL files that the Compose file has PostgreSQL's image run when it first starts.
func (v *service) seedFiles() (files []string) {
	const folder = "/docker-entrypoint-initdb.d"
	for _, c := range v.absorbed {
		for _, target := range slices.Sorted(maps.Keys(c.Mounts)) {
			if !strings.HasPrefix(target, folder) {
				continue
			}
			mounted := []string{c.Mounts[target]}
			if info, err := os.Stat(mounted[0]); err != nil {
				v.note("left out %s, which is not there.", v.compose.dir.relative(mounted[0]))
				continue
			} else if info.IsDir() {
				mounted = project(mounted[0]).paths("[^.]*")
			}
			for _, file := range mounted {
				if strings.HasSuffix(file, ".sql") || strings.HasSuffix(target, ".sql") {
					files = lists.AppendNew(files, file)
				} else {
					v.note("left out %s, which is not SQL: add what it does to `init`.", v.compose.dir.relative(file))
				}
			}
		}
	}
	return files
}

// sqlMigrations finds a folder of plain SQL migrations that the service does not apply by itself.
func (v *service) sqlMigrations() []string {
	if v.framework != nil || v.code.Migrates || v.kind == imageKind {
		return nil
	}
	for _, folder := range v.dir.find("migrations", "[^.]*/migration*", "internal/*/migration*", "sql/schema", "schema.sql", "[^.]*/schema.sql") {
		files := v.dir.find(folder+"/*.sql", folder+"/*/*.sql")
		switch {
		case annotated.MatchString(v.dir.read(files...)):
			v.note("the migrations in %s need their tool: give its command as `init: {run: …}`.", folder)
			return nil
		case len(files) > 0 || strings.HasSuffix(folder, ".sql"):
			return []string{v.dir.path(folder)}
		}
	}
	v.note("no migration was found. Unless the service makes its own tables, give the database an `init`.")
	return nil
}
