package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"github.com/mattn/go-sqlite3"
)

// SQLite lets one connection write at a time. Writers that queue for a single connection
// are woken at once, where those that meet SQLite's lock sleep and try again.
const (
	writers = 1
	readers = 4
)

const (
	pragmas = "_journal_mode=WAL&_synchronous=NORMAL&_busy_timeout=5000"
	schema  = "CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE)"
)

// store holds the names in one SQLite file.
type store struct {
	writes, reads *sql.DB
}

// openStore creates the file if it is missing.
func openStore(ctx context.Context, file string) (*store, error) {
	writes, err := openPool(ctx, file, writers)
	if err != nil {
		return nil, err
	}
	if _, err := writes.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("create the table in %s: %w", file, err), writes.Close())
	}
	reads, err := openPool(ctx, file, readers)
	if err != nil {
		return nil, errors.Join(err, writes.Close())
	}
	return &store{writes: writes, reads: reads}, nil
}

// openPool returns a pool that opens up to size connections as they are needed, and keeps them.
func openPool(ctx context.Context, file string, size int) (*sql.DB, error) {
	pool, err := sql.Open("sqlite3", "file:"+url.PathEscape(file)+"?"+pragmas)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	if err := pool.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", file, err), pool.Close())
	}
	return pool, nil
}

// add adds the name, and returns false if it was there already.
func (s *store) add(ctx context.Context, name string) (bool, error) {
	_, err := s.writes.ExecContext(ctx, "INSERT INTO users (name) VALUES (?)", name)
	if err == nil {
		return true, nil
	}
	var failure sqlite3.Error
	if errors.As(err, &failure) && failure.ExtendedCode == sqlite3.ErrConstraintUnique {
		return false, nil
	}
	return false, err
}

// has tells whether the name was added.
func (s *store) has(ctx context.Context, name string) (bool, error) {
	var id int64
	err := s.reads.QueryRowContext(ctx, "SELECT id FROM users WHERE name = ?", name).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (s *store) close() error {
	return errors.Join(s.reads.Close(), s.writes.Close())
}
