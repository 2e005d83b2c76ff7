package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

const (
	gridCallsWorkload = "grid-calls"
	manyCallers       = 16
)

// A gridRow is a feature that some goroutines or threads call at once.
type gridRow struct {
	gridFeature
	callers int
}

func (r gridRow) String() string {
	if r.callers == 1 {
		return r.name
	}
	return fmt.Sprintf("%s, %d callers", r.name, r.callers)
}

// gridRows are rows in the order of their table.
type gridRows []gridRow

func allGridRows() (rows gridRows) {
	for _, f := range gridFeatures() {
		if rows = append(rows, gridRow{f, 1}); f.name == "Get" || f.name == "Set" {
			f.plain = nil
			rows = append(rows, gridRow{f, manyCallers})
		}
	}
	return rows
}

func (rows gridRows) where(keep func(gridRow) bool) gridRows {
	return slices.DeleteFunc(slices.Clone(rows), func(r gridRow) bool { return !keep(r) })
}

func (rows gridRows) named(names ...string) gridRows {
	return rows.where(func(r gridRow) bool { return slices.Contains(names, r.name) })
}

// timings are the nanoseconds that a call of each row took, by [gridRow.String].
type timings map[string]float64

// beside adds the rows' times, in nanoseconds an item over unit.
func (c *comparison) beside(rows gridRows, yardstick, figure timings, unit float64) {
	for _, r := range rows {
		name, per := r.String(), float64(r.items)*unit
		c.add(compared{name: name, yardstick: yardstick[name] / per, figure: figure[name] / per})
	}
}

// comparisons are a [report] of several tables.
type comparisons []*comparison

func (all comparisons) table() string {
	var tables strings.Builder
	for _, c := range all {
		tables.WriteString(c.table())
	}
	return tables.String()
}

func (all comparisons) verdict() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.verdict())
	}
	return err
}

// measureGridCalls times the grid's calls through each way to it.
func (b *benchmark) measureGridCalls(ctx context.Context) report {
	rows := allGridRows()
	common := rows.named("Get", "Set", "GetAll", "SetAll", "Query", "Query with an index")
	all := append(b.gridCallsInMemory(ctx, rows), b.gridCallsOnDisk(ctx, rows), b.gridCallsInCluster(ctx, common))
	if b.peers {
		all = append(all, b.gridCallsByClient(ctx, common))
	}
	return all
}

func gridComparison(setting, unit, yardstick string) *comparison {
	log.Printf("%-12s %s", gridCallsWorkload, setting)
	return &comparison{title: fmt.Sprintf("%s %s, %s an item", gridCallsWorkload, setting, unit), yardstick: yardstick, figure: "Ramjet"}
}

func (b *benchmark) gridCallsInMemory(ctx context.Context, rows gridRows) comparisons {
	c := gridComparison("in memory", "ns", "Go map")
	own, err := rows.timeOnNewMember(ctx, nil)
	c.note("Ramjet", err)
	plain, err := rows.where(func(r gridRow) bool { return r.plain != nil }).time(func(r gridRow) (gridCall, error) { return r.plain(), nil })
	c.note("Go map", err)
	c.beside(rows, plain, own, 1)
	if !b.peers {
		return comparisons{c}
	}
	embedded := gridComparison("beside an embedded member", "ns", "Hazelcast")
	rows = rows.where(func(r gridRow) bool { return !strings.Contains(r.name, " by ") && r.name != "merging sink" })
	peer, err := b.timeJavaCalls(ctx, rows, 6, "embedded")
	embedded.note("Hazelcast", err)
	embedded.beside(rows, peer[0], own, 1)
	return comparisons{c, embedded}
}

// gridCallsOnDisk puts each write beside a loop that appends as many bytes to one file, and syncs that.
func (b *benchmark) gridCallsOnDisk(ctx context.Context, rows gridRows) *comparison {
	c := gridComparison("with a durable store", "µs", "fsync loop")
	rows = rows.named("Set", "Set at a size limit", "Update", "SetAll", "List.Append", "merging sink")
	own, err := rows.timeOnNewMember(ctx, jetstream.Embedded{Dir: filepath.Join(b.scratch, gridCallsWorkload)})
	c.note("Ramjet", err)
	loop, err := rows.timeAppends(b.scratch)
	c.note("the loop", err)
	c.beside(rows, loop, own, 1000)
	return c
}

// In gridCallsInCluster, Ramjet's writes wait for two disks, and Hazelcast's for a copy in another member's memory.
func (b *benchmark) gridCallsInCluster(ctx context.Context, rows gridRows) *comparison {
	c := gridComparison("from one of three members", "ns", "Hazelcast")
	var own timings
	h, err := onCluster(ctx, trial{in: input{items: 1, keys: 1}}, b.scratch)
	if err == nil {
		own, err = rows.timeOn(ctx, h.(*clusterHost).Member)
		err = errors.Join(err, h.Close())
	}
	c.note("Ramjet", err)
	peer := []timings{nil}
	if b.peers {
		peer, err = b.timeJavaCalls(ctx, rows, 12, "cluster")
		c.note("Hazelcast", err)
	}
	c.beside(rows, peer[0], own, 1)
	return c
}

// gridCallsByClient has one JVM with Hazelcast's client call a member of each kind, in memory and in a process of its own.
func (b *benchmark) gridCallsByClient(ctx context.Context, rows gridRows) *comparison {
	c := gridComparison("from Hazelcast's Java client", "ns", "Hazelcast")
	cmd, err := child{Server: &serverChild{}}.command(ctx)
	if c.note("Ramjet", err); err != nil {
		return c
	}
	var addresses []string
	for _, member := range []*exec.Cmd{b.java.Command(ctx, "peers.JetMembers", throughputFlags, "orders", "1", "1"), cmd} {
		address, stop, err := startServer(member)
		if c.note("starting a member", err); err != nil {
			return c
		}
		defer func() { c.note("stopping a member", stop()) }()
		addresses = append(addresses, address)
	}
	times, err := b.timeJavaCalls(ctx, rows, 10, addresses...)
	c.note("the client", err)
	c.beside(rows, times[0], times[1], 1)
	return c
}

func (rows gridRows) timeOnNewMember(ctx context.Context, on store.Opener) (timings, error) {
	maps := map[string]grid.MapConfig{}
	for _, r := range rows {
		maps[r.name] = r.config
	}
	member, err := ramjet.Start(ctx, ramjet.Config{Store: on, Grid: grid.Config{Maps: maps}})
	if err != nil {
		return nil, err
	}
	times, err := rows.timeOn(ctx, member)
	return times, errors.Join(err, member.Close())
}

func (rows gridRows) timeOn(ctx context.Context, member *ramjet.Member) (timings, error) {
	return rows.time(func(r gridRow) (gridCall, error) { return r.prepare(ctx, member, r.name) })
}
