// Package cli turns a program's job definitions into a complete command: it runs a job or a member, and controls a
// running cluster. docs/command.md has the subcommands, the configuration file and the exit codes.
//
// The fields of a job's argument struct become flags, with the tags of github.com/alecthomas/kong.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
)

// Main gives the program the subcommands run, member, submit, jobs and the rest. It does not return.
func Main(jobs ...ramjet.Definition) { App{Config: ramjet.Config{Jobs: jobs}}.Main() }

// An App is Main for a program that has its own configuration or serves beside its member.
type App struct {
	// Config is overridden by the configuration file, that by the environment, and that by flags.
	Config ramjet.Config
	// Serve runs beside the member of the subcommands member and run. Its context ends before the member closes,
	// and it must then return. An error before that stops the program.
	Serve func(context.Context, *ramjet.Member) error
	// Connections are the kinds of data connection, beside "hazelcast", that the configuration file may declare.
	Connections []ConnectionKind
	// Demo, unless it is nil, is a job that the subcommand demo runs with the console.
	Demo ramjet.Definition
	// Description opens the help.
	Description string
}

// Main does what the process's arguments say, and exits.
func (a App) Main() {
	s := &session{App: a, program: strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), screen: newScreen(os.Stdout, os.Stderr)}
	cmd, err := s.parse(os.Args[1:])
	if err == nil {
		err = cmd.run(s.untilSignal(), s)
	}
	os.Exit(s.report(err))
}

// A session is one call of the program.
type session struct {
	App
	*screen
	program    string
	configFile string
	// job is the one that the arguments name, for the subcommands that take a definition.
	job *chosenJob
}

// A command is a subcommand with its flags.
type command interface {
	run(context.Context, *session) error
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The second ends the process.
func (s *session) untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitInterrupted) // with no word, as the output may be what is stuck
	}()
	return ctx
}

const (
	exitFailed      = 1
	exitInterrupted = 130
)

var exitCodes = map[api.Kind]int{
	api.BadRequest: 2, api.TooLarge: 2, api.NotFound: 3, api.Unauthenticated: 4, api.Denied: 4, api.Conflict: 5, api.Unavailable: 6,
	interrupted: exitInterrupted,
}

// The command's own kinds of error.
const (
	failed      api.Kind = "failed"
	interrupted api.Kind = "interrupted"
)

// report prints an error, if there is one, and returns the exit code.
func (s *session) report(err error) int {
	if err == nil {
		return 0
	}
	kind, known := errors.AsType[api.Kind](err)
	switch {
	case known:
	case errors.Is(err, context.Canceled):
		kind, err = interrupted, interrupted
	default:
		kind = failed
	}
	code, _ := errors.AsType[api.Code](err)
	s.tell(api.Failure{Error: &api.Error{Kind: kind, Code: code, Message: err.Error()}}, s.program+": "+err.Error())
	return max(exitCodes[kind], exitFailed)
}

// misuse returns an error for a mistake in the arguments or the configuration.
func misuse(format string, args ...any) error { return api.BadRequest.Errorf(format, args...) }
