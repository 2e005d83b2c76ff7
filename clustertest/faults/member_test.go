//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"os/signal"
	"syscall"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/history"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/store/jetstream"
)

const memberVariable = "RAMJET_FAULT_TEST_MEMBER"

// A memberConfig is what a member's process is started with.
type memberConfig struct {
	Name, Dir                string
	Peer, Transport, Control string // where it listens
	AdvertisedPeer, Exchange string // the test's wires: one that leads nowhere, and one that leads to any Transport
	Peers                    []string
	Console                  bool
}

func runMember(text string) error {
	var cfg memberConfig
	if err := json.Unmarshal([]byte(text), &cfg); err != nil {
		return err
	}
	go func() { // it must not outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	member, err := ramjet.Start(rig.With(ctx, &rig.Rig{Dial: cfg.dial}), ramjet.Config{
		Name: cfg.Name, Listen: cfg.Transport, Jobs: []ramjet.Definition{jobDefinition, briefDefinition},
		Store: jetstream.Embedded{Dir: cfg.Dir, Name: cfg.Name, Listen: cfg.Peer, Advertise: cfg.AdvertisedPeer, Peers: cfg.Peers, Logger: slog.Default()},
		Grid:  grid.Config{Maps: map[string]grid.MapConfig{countersMap: {JournalCapacity: 1 << 30}}},
	})
	if err != nil {
		return err
	}
	if cfg.Console {
		defer console.New(member, console.Options{}).Close()
	}
	server := &http.Server{Addr: cfg.Control, Handler: controls(member)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return member.Close()
}

func (cfg memberConfig) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", cfg.Exchange)
	if err == nil {
		_, err = fmt.Fprintf(conn, "%-*s", addressSize, address)
	}
	return conn, err
}

// A control is something that the test can ask of a member.
type control[Q, R any] struct {
	name string
	do   func(context.Context, *ramjet.Member, Q) (R, error)
}

type reply[R any] struct {
	Value   R
	Error   string
	Unknown bool
}

func (c control[Q, R]) register(mux *http.ServeMux, m *ramjet.Member) {
	mux.HandleFunc("/"+c.name, func(w http.ResponseWriter, r *http.Request) {
		var q Q
		var answer reply[R]
		err := json.NewDecoder(r.Body).Decode(&q)
		if err == nil {
			answer.Value, err = c.do(r.Context(), m, q)
		}
		if err != nil {
			answer.Error, answer.Unknown = err.Error(), errors.Is(err, grid.ErrUnknown)
		}
		_ = json.NewEncoder(w).Encode(answer) // or the test sees no answer
	})
}

func controls(m *ramjet.Member) http.Handler {
	mux := http.NewServeMux()
	callMap.register(mux, m)
	count.register(mux, m)
	listMembers.register(mux, m)
	submit.register(mux, m)
	describeJob.register(mux, m)
	suspendJob.register(mux, m)
	readCounts.register(mux, m)
	submitBrief.register(mux, m)
	cancelJob.register(mux, m)
	writeKey.register(mux, m)
	measure.register(mux, m)
	mux.HandleFunc("/debug/pprof/", pprof.Index) // for finding what a soak says has grown
	return mux
}

type mapCall struct {
	Map  string
	Call history.Call
}

// A jobState is the part of a job's info that JSON can carry.
type jobState struct {
	Status, Cause string
	Epoch         uint64
	Snapshots     int64
	Late          int64
	Members       int
}

type none = struct{}

var (
	callMap = control[mapCall, history.Answer]{"call", func(ctx context.Context, m *ramjet.Member, c mapCall) (history.Answer, error) {
		return c.Call.Make(ctx, m.Grid().Map[int, int64](c.Map))
	}}
	count = control[int, int]{"count", func(ctx context.Context, m *ramjet.Member, key int) (int, error) {
		return m.Grid().Map[int, int](countersMap).Update(ctx, key, func(n int, _ bool) (int, bool) { return n + 1, true })
	}}
	listMembers = control[none, []ramjet.MemberInfo]{"members", func(_ context.Context, m *ramjet.Member, _ none) ([]ramjet.MemberInfo, error) {
		return m.Members(), nil
	}}
	submit = control[jobArgs, none]{"submit", func(ctx context.Context, m *ramjet.Member, args jobArgs) (none, error) {
		_, err := m.Submit(ctx, jobDefinition, args, ramjet.JobConfig{SnapshotInterval: snapshotInterval})
		return none{}, err
	}}
	describeJob = control[none, jobState]{"job", func(ctx context.Context, m *ramjet.Member, _ none) (jobState, error) {
		job, err := m.Job(ctx, jobDefinition.Name())
		if err != nil {
			return jobState{}, err
		}
		info, err := job.Info(ctx)
		return jobState{info.Status, fmt.Sprint(info.Cause), info.Epoch, info.Snapshots, info.Late, len(info.Members)}, err
	}}
	suspendJob = control[none, none]{"suspend", func(ctx context.Context, m *ramjet.Member, _ none) (none, error) {
		job, err := m.Job(ctx, jobDefinition.Name())
		if err != nil {
			return none{}, err
		}
		return none{}, job.Suspend(ctx)
	}}
	// readCounts returns what the job has copied from the journal.
	readCounts = control[none, []counted]{"counts", func(ctx context.Context, m *ramjet.Member, _ none) (all []counted, _ error) {
		for e, err := range m.Grid().List[counted](countsList).All(ctx) {
			if err != nil {
				return nil, err
			}
			all = append(all, e)
		}
		return all, nil
	}}
)
