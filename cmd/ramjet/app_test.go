//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/cli"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// appMain is a program of a user's, with jobs that behave as the scripts need.
func appMain() {
	app := cli.App{
		Config: ramjet.Config{Name: "from-program", Jobs: []ramjet.Definition{
			echo[struct{ In, Out string }]("plain"), echo[struct{}]("empty"), echo[int]("number"),
			echo[struct {
				Every time.Duration `default:"5s"`
				Tags  []string
			}]("tagged"),
			echo[struct{ DataDir string }]("clash"), echo[struct{ Inner struct{ A int } }]("nested"),
			gated, nasty, stuck, connected, people,
		}},
		Connections: []cli.ConnectionKind{cli.Connection("vault", func(s struct {
			Key cli.Secret `toml:"key"`
		}) (core.DataConnection, error) {
			key, err := s.Key.Read()
			return vault(len(key)), err
		})},
	}
	if listen := os.Getenv("SERVE"); listen != "" {
		app.Serve = func(ctx context.Context, m *ramjet.Member) error { return serve(ctx, m, listen) }
	}
	app.Main()
}

// serve answers from the member's grid and jobs.
func serve(ctx context.Context, m *ramjet.Member, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		all, readErr := m.NewPipeline().ReadFrom(source.Map[int64, person]("people")).Collect(r.Context())
		jobs, listErr := m.Jobs(r.Context())
		_, _ = fmt.Fprintln(w, all, len(jobs), errors.Join(readErr, listErr))
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	fmt.Printf("Serving: http://%s\n", listener.Addr())
	return server.Serve(listener)
}

func echo[A any](name string) ramjet.Definition {
	return ramjet.Define(name, func(p *ramjet.Pipeline, args A) error {
		p.ReadFrom(source.Items(fmt.Sprintf("%+v", args))).WriteTo(sink.Writer[string](os.Stdout))
		return nil
	}).Help("Costs ${price}.")
}

// gated prints the numbers below 100. It pauses at 25 until the file "half" exists, and at 50 until "open" does.
// There it fails if the file "fail" exists.
var gated = ramjet.Define("gated", func(p *ramjet.Pipeline, _ struct{ Label string }) error {
	type cursor struct {
		core.Context
		next int64
	}
	exists := func(name string) bool { _, err := os.Stat(name); return err == nil }
	p.ReadFrom(source.Batch("numbers", func(c core.Context) (*cursor, error) { c.Progress().Expect(100); return &cursor{Context: c}, nil }).
		FillBuffer(func(_ context.Context, c *cursor, buf *source.Buffer[string]) error {
			switch {
			case c.next == 50 && exists("fail"):
				return errors.New("the gate is broken")
			case c.next == 100:
				buf.Close()
			case (c.next != 25 || exists("half")) && (c.next != 50 || exists("open")):
				buf.Add(fmt.Sprint("item ", c.next))
				c.Progress().Advance(1)
				if c.next++; c.next == 30 {
					c.Logger.Info("past the first gate")
				}
			}
			return nil
		}).
		Snapshot(func(c *cursor) int64 { return c.next }, func(c *cursor, saved []int64) error { c.next = saved[0]; return nil })).
		WriteTo(sink.Writer[string](os.Stdout))
	return nil
})

const hostile = "\x1b]0;title\a\u009b2J"

var nasty = ramjet.Define("nasty", func(p *ramjet.Pipeline, _ struct{}) error {
	p.Counter("counter" + hostile).Add(1)
	p.ReadFrom(source.Items(1)).TryMap(func(int) (int, error) {
		fmt.Println("item" + hostile)
		return 0, errors.New("cause" + hostile)
	}).Named("stage" + hostile).WriteTo(sink.Discard[int]())
	return nil
})

// stuck never lets a snapshot pass.
var stuck = ramjet.Define("stuck", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.Items(1)).Peek(func(int) {
		fmt.Println("stuck now")
		r, w := io.Pipe()
		defer func() { _ = w.Close() }()
		_, _ = io.ReadAll(r)
	}).WriteTo(sink.Discard[int]())
	return nil
})

// A vault is a kind of data connection that only this program has. It is the length of its key.
type vault int

func (vault) Kind() string { return "vault" }

var connected = ramjet.Define("connected", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.Batch("vault", func(c core.Context) (vault, error) { return c.Connection[vault]("safe") }).
		FillBuffer(func(_ context.Context, v vault, buf *source.Buffer[vault]) error {
			buf.Add(v)
			buf.Close()
			return nil
		})).WriteTo(sink.Writer[vault](os.Stdout))
	return nil
})

type (
	person struct {
		Name string
		Pets []pet
	}
	pet struct{ Legs int32 }
)

var people = ramjet.Define("people", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.Items(grid.Entry[int64, person]{Key: 1, Value: person{"Ann", []pet{{4}}}})).WriteTo(sink.Map[int64, person]("people"))
	return nil
})
