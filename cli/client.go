package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/api"
)

// Secrets have no flags, as other users can see a process's arguments.
type clientFlags struct {
	Server       string        `group:"client" env:"RAMJET_SERVER" placeholder:"URL" help:"A member's console. The default is ${console}."`
	TokenFile    Path          `group:"client" placeholder:"FILE" help:"Log in with the token in this file, or in $$RAMJET_TOKEN."`
	LoginAs      string        `group:"client" env:"RAMJET_USER" placeholder:"NAME" help:"Log in as this principal, with a password."`
	PasswordFile Path          `group:"client" placeholder:"FILE" help:"The password is in this file, or in $$RAMJET_PASSWORD."`
	CAFile       Path          `group:"client" env:"RAMJET_CA_FILE" placeholder:"FILE" help:"Trust the authorities in this PEM file."`
	CallTimeout  time.Duration `group:"client" default:"2m" help:"How long to wait for an answer."`
}

func (f clientFlags) client(s *session) (*api.Client, error) {
	file, err := s.readFile()
	if err != nil {
		return nil, err
	}
	t := file.Client
	if t.Server == "" && file.Console.Listen != "" && file.Console.Listen != "off" {
		t.Server = consoleURL(file.Console.Listen, file.Console.TLS != nil)
	}
	if f.CAFile != "" {
		t.TLS = cmp.Or(t.TLS, &TLS{})
		t.TLS.CA = f.CAFile
	}
	// A token wins over a password, so one from a weaker place must not stand in for the user who is named.
	if f.LoginAs != "" {
		t.User, t.Token = f.LoginAs, Secret{}
	} else {
		t.Token = cmp.Or(fromEnvironment("RAMJET_TOKEN"), t.Token)
	}
	var mistakes mistakes
	return &api.Client{
		URL:      cmp.Or(f.Server, t.Server, defaultConsole),
		Name:     t.User,
		Token:    mistakes.take(cmp.Or(Secret{File: f.TokenFile}, t.Token).Read())("the token"),
		Password: mistakes.take(cmp.Or(Secret{File: f.PasswordFile}, fromEnvironment("RAMJET_PASSWORD"), t.Password).Read())("the password"),
		TLS:      mistakes.take(t.TLS.Load())("tls"),
	}, mistakes.err()
}

// use lends a client to work that may take any time, and adds advice to its error.
func (f clientFlags) use(s *session, work func(*api.Client) error) error {
	client, err := f.client(s)
	if err != nil {
		return err
	}
	defer client.Close()
	switch err := work(client); {
	case errors.Is(err, context.DeadlineExceeded):
		return api.Unavailable.Errorf("there was no answer within %v, though a change may still be made; see --call-timeout", f.CallTimeout)
	case errors.Is(err, api.Unauthenticated):
		return fmt.Errorf("%w\nSet RAMJET_TOKEN, or give --login-as and set RAMJET_PASSWORD", err)
	case errors.Is(err, api.NoConnection):
		return fmt.Errorf("%w\nStart a member with %q, or say where one is with --server", err, s.program+" member")
	case errors.Is(err, api.NeedsKeyType):
		return fmt.Errorf("%w\nGive it with --key-type", err)
	default:
		return err
	}
}

// ask makes one call, and prints the answer.
func (f clientFlags) ask[T any](ctx context.Context, s *session, call func(*api.Client, context.Context) (T, error), text func(T) string) error {
	return f.use(s, func(client *api.Client) error {
		ctx, cancel := context.WithTimeout(ctx, f.CallTimeout)
		defer cancel()
		answer, err := call(client, ctx)
		if err != nil {
			return err
		}
		return s.print(answer, text(answer))
	})
}

// list is ask for a table.
func (f clientFlags) list[T any](ctx context.Context, s *session, call func(*api.Client, context.Context) ([]T, error), header string, row func(T) []string) error {
	return f.ask(ctx, s, call, func(items []T) string { return table(header, items, row) })
}

type membersCommand struct{ clientFlags }

func (c *membersCommand) run(ctx context.Context, s *session) error {
	return c.list(ctx, s, (*api.Client).Members, "NAME\tID\tADDRESS\tBUILD\tROLE", func(m api.Member) []string {
		role := "member"
		switch {
		case m.Leaving:
			role = "leaving"
		case m.Coordinator:
			role = "coordinator"
		}
		return []string{cmp.Or(m.Name, "-"), cmp.Or(m.ID, "-"), cmp.Or(m.Address, "-"), cmp.Or(m.Build, "-"), role}
	})
}
