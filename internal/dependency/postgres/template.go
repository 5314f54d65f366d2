package postgres

import (
	"context"
	"fmt"
	"strings"

	"abreast/internal/dependency"
	"abreast/internal/lists"
)

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// in runs a job on a new session in the named database.
func (d database) in(ctx context.Context, s dependency.Server, name string, job func(session) error) error {
	own, err := d.open(ctx, s, name)
	if err != nil {
		return err
	}
	defer own.Close()
	return job(own)
}

// Prepare creates the database, and sets defaults that an init may override with ALTER SYSTEM. Without
// fsync, no subject waits for a disk that the others have kept busy.
func (d database) Prepare(ctx context.Context, s dependency.Server) error {
	a := d.account(s)
	created := a.database
	if created == "postgres" {
		created = a.ownDatabase()
	}
	return d.in(ctx, s, "postgres", func(own session) error {
		return own.run(ctx, "ALTER SYSTEM SET fsync = off", "ALTER SYSTEM SET max_connections = 300", "SELECT pg_reload_conf()",
			"CREATE DATABASE "+identifier(created))
	})
}

// Seal gives the planner statistics, which would otherwise come in the middle of some trial, and turns the counting on.
func (d database) Seal(ctx context.Context, s dependency.Server) error {
	a := d.account(s)
	err := d.in(ctx, s, a.database, func(own session) error {
		if s.InImage {
			if err := refuseUnloggedRows(ctx, own); err != nil {
				return err
			}
		}
		// A table that is known to be tiny gets plans that scan it whole, and they outlast its growth under load.
		// For a table that was never analyzed, the planner assumes at least ten pages.
		vacuums, err := own.column(ctx, `SELECT format('VACUUM (FREEZE, ANALYZE) %I.%I', schemaname, relname) FROM pg_stat_user_tables
			WHERE pg_relation_size(relid) >= 10 * current_setting('block_size')::int`)
		if err != nil {
			return err
		}
		return own.run(ctx, vacuums...)
	})
	if err != nil {
		return err
	}
	return d.in(ctx, s, a.ownDatabase(), func(own session) error {
		set, err := own.column(ctx, `SELECT setting FROM pg_file_settings WHERE name = 'shared_preload_libraries' ORDER BY seqno DESC LIMIT 1`)
		if err != nil {
			return err
		}
		libraries := strings.FieldsFunc(strings.Join(set, ""), func(r rune) bool { return strings.ContainsRune(`, "`, r) })
		libraries = lists.AppendNew(libraries, "pg_stat_statements")
		for i, name := range libraries {
			libraries[i] = identifier(name)
		}
		if err := own.run(ctx, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements SCHEMA public"); err != nil {
			return fmt.Errorf("%w: install PostgreSQL's contrib package, whose pg_stat_statements counts the statements", err)
		}
		return own.run(ctx, "ALTER SYSTEM SET shared_preload_libraries = "+strings.Join(libraries, ", "), "CHECKPOINT")
	})
}

// refuseUnloggedRows fails for rows that pg_basebackup would leave out of the copies.
func refuseUnloggedRows(ctx context.Context, own session) error {
	tables, err := own.column(ctx, `SELECT relname FROM pg_class WHERE relpersistence = 'u' AND relkind = 'r' AND pg_relation_size(oid) > 0`)
	if err == nil && len(tables) > 0 {
		err = fmt.Errorf("its init fills the unlogged table %s, which cannot be copied from an image: fill it in the hook before_start", tables[0])
	}
	return err
}
