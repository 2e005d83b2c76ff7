package console

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/untyped"
	"github.com/ramjet/ramjet/store"
)

func (c *call) whoAmI() (api.Identity, error) {
	return api.Identity{Name: c.caller.Name(), Open: c.member.Guard().Open(), Member: c.member.Name(), Now: time.Now()}, nil
}

func (c *call) members() ([]api.Member, error) { return membersOf(c.member), nil }

func membersOf(m *ramjet.Member) []api.Member {
	all := m.Members()
	if all == nil {
		return []api.Member{{Name: m.Name(), Self: true, Coordinator: true}}
	}
	return flow.Map(nil, all, func(info ramjet.MemberInfo) api.Member { return api.Member(info) })
}

// selfOf returns the zero member for one that its cluster has dropped.
func selfOf(members []api.Member) api.Member {
	if i := slices.IndexFunc(members, func(m api.Member) bool { return m.Self }); i >= 0 {
		return members[i]
	}
	return api.Member{}
}

func (c *call) backup() error {
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", `attachment; filename="ramjet.backup"`)
	return c.member.Backup(c.ctx, c)
}

func (c *call) restore() (none struct{}, _ error) {
	body, err := c.body(c.options.MaxRestoreBytes)
	if err != nil {
		return none, err
	}
	return none, c.member.Restore(c.ctx, body)
}

type verdict struct {
	Status string `json:"status"`
}

// health fails only if the member has closed. An outage is no reason to restart a member, as it mends itself.
func (c *call) health() (verdict, error) {
	return verdict{"ok"}, c.probe("health", 200*time.Millisecond, func(ctx context.Context) error {
		if _, err := c.member.Snapshots(ctx); errors.Is(err, store.ErrClosed) {
			return api.Unavailable.Errorf("the member has closed")
		}
		return nil
	})
}

// readiness says which part does not answer, but only the log says why: the caller may be anyone.
func (c *call) readiness() (verdict, error) {
	return verdict{"ready"}, c.probe("readiness", 5*time.Second, func(ctx context.Context) error {
		failed := func(part string, err error) error {
			c.options.Logger.Debug("the member is not ready", "part", part, "error", err)
			return api.Unavailable.Errorf("the member is not ready: %s does not answer", part)
		}
		if self := selfOf(membersOf(c.member)); !self.Self || self.Leaving {
			return api.Unavailable.Errorf("the member is not ready: it is leaving its cluster, or has been dropped from it")
		}
		if _, err := c.member.Snapshots(ctx); err != nil {
			return failed("its store", err)
		}
		if _, err := c.member.Jobs(ctx); err != nil {
			return failed("the coordinator", err)
		}
		if _, err := untyped.Sizes(ctx, c.member.Grid()); err != nil {
			return failed("a shard of the grid", err)
		}
		return nil
	})
}

// probe runs one check of a name at a time, however many ask.
func (c *call) probe(name string, timeout time.Duration, check func(context.Context) error) error {
	_, err, _ := c.probes.Do(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(c.life, timeout)
		defer cancel()
		return nil, check(ctx)
	})
	return err
}
