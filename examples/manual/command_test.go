package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/cli"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// showDSN prints what the configuration file has made of the data connection "shop".
var showDSN = ramjet.Define("dsn", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.Items("shop")).WriteTo(
		sink.New("show", func(c core.Context) (core.Context, error) { return c, nil }).
			Receive(func(_ context.Context, c core.Context, name string) error {
				connection, err := c.Connection[sqldb.Connection](name)
				fmt.Println(connection.Driver, connection.DSN)
				return err
			}))
	return nil
})

func mainWithDatabases() {
	cfg := ramjet.Config{Jobs: []ramjet.Definition{showDSN}}
	type database struct {
		DSN cli.Secret `toml:"dsn"` // in [connections.postgres.NAME]
	}

	cli.App{Config: cfg, Connections: []cli.ConnectionKind{
		cli.Connection("postgres", func(d database) (core.DataConnection, error) {
			dsn, err := d.DSN.Read()
			return sqldb.Connection{Driver: "pgx", DSN: dsn}, err
		}),
	}}.Main()
}

func TestAKindOfConnection(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ramjet.toml")
	appendTo(t, file, "[connections.postgres.shop]\ndsn = { env = 'SHOP' }\n")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "run", "dsn", "--config", file)
	cmd.Env, cmd.Stderr = []string{asProgram + "=databases", "SHOP=dbname=shop"}, t.Output()
	printed, err := cmd.Output()
	check(t, err)
	want(t, string(printed), "pgx dbname=shop\n")
}
