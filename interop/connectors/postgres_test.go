//go:build interop && linux

package connectors

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/internal/cache"
	"github.com/ramjet/ramjet/internal/freeport"
)

var useConda = flag.Bool("conda", false, "install PostgreSQL with micromamba even if the machine has one")

// findPostgres returns the directory of the server's programs. If it has to install them, it does so under dir,
// where a server that is not root's can reach them, from packages that are kept in the user's cache.
func findPostgres(dir string) (string, error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		installed = append(installed, onPath)
	}
	if len(installed) > 0 && !*useConda {
		initdb, err := filepath.EvalSymlinks(installed[len(installed)-1])
		return filepath.Dir(initdb), err
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", errors.New("install PostgreSQL's server (on Debian, the package postgresql), or micromamba")
	}
	packages, err := cache.Interop.Path("mamba")
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(dir, "programs")
	return filepath.Join(prefix, "bin"), run(command(dir, "micromamba", "create", "-q", "-y", "-r", packages, "-p", prefix, "-c", "conda-forge", "postgresql"))
}

// nobody is the user of a server that root starts, since PostgreSQL refuses to run as root.
const nobody = 65534

// A postgres is a PostgreSQL server with default settings.
type postgres struct {
	server
	port int
}

const postgresPassword = "tiger-lily"

func startPostgres() (_ *postgres, err error) {
	p := &postgres{port: freeport.Next()}
	if p.dir, err = os.MkdirTemp("", "ramjet-postgres-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.remove()
		}
	}()
	bin, err := findPostgres(p.dir)
	if err != nil {
		return nil, err
	}
	var user *syscall.Credential
	if err = os.WriteFile(filepath.Join(p.dir, "password"), []byte(postgresPassword), 0o644); err == nil && os.Geteuid() == 0 {
		user, err = &syscall.Credential{Uid: nobody, Gid: nobody}, os.Chown(p.dir, nobody, nobody)
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := command(p.dir, filepath.Join(bin, name), append(args, "-D", "data")...)
		cmd.SysProcAttr.Credential = user
		return cmd
	}
	p.command = func() *exec.Cmd { return program("postgres", "-h", "127.0.0.1", "-p", fmt.Sprint(p.port), "-k", "") }
	p.ready, p.halt = p.answers, syscall.SIGQUIT // which is followed by crash recovery
	if err == nil {
		err = run(program("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-locale", "-N"))
	}
	if err == nil {
		err = p.start()
	}
	return p, err
}

func (p *postgres) dsn(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", postgresPassword, p.port, database)
}

func (p *postgres) answers(ctx context.Context) error { return p.administer(ctx, "SELECT") }

func (p *postgres) administer(ctx context.Context, statement string) error {
	db, err := sql.Open("pgx", p.dsn("postgres"))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// A database is a test's own.
type database struct {
	*sql.DB
	t   testing.TB
	dsn string
}

func (p *postgres) newDatabase(t testing.TB, statements ...string) *database {
	name := unique("db")
	check(t, p.administer(bounded(t), "CREATE DATABASE "+name))
	db, err := sql.Open("pgx", p.dsn(name))
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	db.SetMaxIdleConns(0) // none is left broken by a restart
	d := &database{db, t, p.dsn(name)}
	d.exec(statements...)
	return d
}

func (d *database) connection() sqldb.Connection { return sqldb.Connection{Driver: "pgx", DSN: d.dsn} }

func (d *database) exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		_, err := d.ExecContext(bounded(d.t), statement)
		check(d.t, err)
	}
}

// texts returns a query's only column.
func (d *database) texts(query string) (texts []string) {
	d.t.Helper()
	rows, err := d.QueryContext(bounded(d.t), query)
	check(d.t, err)
	for rows.Next() {
		var text string
		check(d.t, rows.Scan(&text))
		texts = append(texts, text)
	}
	check(d.t, rows.Err())
	return texts
}

// stages has each table of single rows before its table of batches.
func (d *database) stages() []string {
	return d.texts(`SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE tablename LIKE 'ramjet_stage%' ORDER BY tablename`)
}

func (d *database) stagedRows() (rows []string) {
	for _, stage := range d.stages() {
		rows = append(rows, d.texts("SELECT s::text FROM "+stage+" s")...)
	}
	return rows
}
