package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet/core"
)

// A Connection is a [core.DataConnection] to a database. All of a member's
// jobs share one pool for it. Printing, logging or marshaling it shows no credentials.
type Connection struct {
	// Driver and DSN are the arguments of [sql.Open].
	Driver, DSN string
	// Open takes their place, for a pool with a connector or settings of its own. The pool is closed
	// when no job uses it, and must allow a connection for each processor that does.
	Open func(context.Context) (*sql.DB, error)
}

// Kind returns "sql".
func (Connection) Kind() string { return "sql" }

// Format implements [fmt.Formatter].
func (c Connection) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "sql(%s)", c.driverName()) }

// MarshalText is Format, for JSON.
func (c Connection) MarshalText() ([]byte, error) { return fmt.Append(nil, c), nil }

// LogValue implements [slog.LogValuer].
func (c Connection) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(c)) }

// driverName shows only a name that is registered, since Driver and DSN may have been swapped.
func (c Connection) driverName() string {
	if slices.Contains(sql.Drivers(), c.Driver) {
		return c.Driver
	}
	return "?"
}

func poolOf(ctx core.Context, connection string) (*sql.DB, error) {
	return ctx.Client(connection, connect)
}

const connectTimeout = 30 * time.Second

// connect reaches the database once, so that a faulty DSN shows here, where errors are redacted.
func connect(ctx context.Context, c Connection) (*sql.DB, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	db, err := c.open(ctx)
	if err != nil {
		return nil, redact(err, c.DSN)
	}
	if err := db.PingContext(ctx); err != nil {
		return nil, redact(errors.Join(err, db.Close()), c.DSN)
	}
	return db, nil
}

func (c Connection) open(ctx context.Context) (*sql.DB, error) {
	switch {
	case c.Open != nil && c.Driver+c.DSN != "":
		return nil, errors.New("it has both Open and a Driver or DSN")
	case c.Open != nil:
		db, err := c.Open(ctx)
		if db == nil && err == nil {
			err = errors.New("its Open returned nil")
		}
		return db, err
	case c.driverName() != c.Driver:
		return nil, fmt.Errorf("its Driver is none of those that the program imports: %q", sql.Drivers())
	}
	db, err := sql.Open(c.Driver, c.DSN)
	if err == nil {
		db.SetMaxIdleConns(4 * runtime.GOMAXPROCS(0)) // the default of 2 would have processors reconnect all the time
		db.SetConnMaxIdleTime(time.Minute)
	}
	return db, err
}

// passwordPatterns find a password before a host, and in settings.
var passwordPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)^(?:[\w+]+://)?[^:]*:(.*)@`),
	regexp.MustCompile(`(?is)(?:password|pwd|secret|token)\s*=\s*(?:'((?:[^'\\]|\\.)*)|([^\s&;]+))`),
}

// redact removes a DSN and its passwords from an error. It removes their pieces too, since
// a parser that stumbles over a password that is not escaped quotes just a part.
func redact(err error, dsn string) error {
	secrets := []string{dsn}
	for _, pattern := range passwordPatterns {
		for _, match := range pattern.FindAllStringSubmatch(dsn, -1) {
			password := strings.Join(match[1:], "")
			unescaped, _ := url.PathUnescape(password)
			secrets = append(secrets, password, unescaped)
			pieces := strings.FieldsFunc(password, func(r rune) bool { return strings.ContainsRune(`:/?#@%& '"\`, r) })
			secrets = append(secrets, slices.DeleteFunc(pieces, func(piece string) bool { return len(piece) < 3 })...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, secret := range secrets {
		if secret != "" {
			replacements = append(replacements, secret, "xxxxx")
		}
	}
	// The cause is not kept, since a driver's error may hold its whole configuration.
	return errors.New(strings.NewReplacer(replacements...).Replace(err.Error()))
}

// A session runs statements: a pool, or a transaction.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// begin starts a transaction that is on disk once it has been committed, whatever the database's defaults.
func begin(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	const durable = `SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
	if _, err := tx.ExecContext(ctx, durable); err != nil {
		rollBack(tx)
		return nil, err
	}
	return tx, nil
}

// rollBack ends a transaction unless it has ended. If that fails, the pool drops the connection, which ends it too.
func rollBack(tx *sql.Tx) { _ = tx.Rollback() }

// atomically runs do in a transaction.
func atomically(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := begin(ctx, db)
	if err != nil {
		return err
	}
	defer rollBack(tx)
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
