package service

import (
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// Map gives a stage a map of the grid, so the job's submitter needs the permissions to read and to write it.
// To enrich items from it, Stage.MapUsingMap is much faster, and only reads.
func Map[K comparable, V any](name string) Factory[*grid.Map[K, V]] {
	return ofGrid[K, V](shard.Name{Space: shard.Maps, Text: name}, func(g *grid.Grid) *grid.Map[K, V] { return g.Map[K, V](name) })
}

// ReplicatedMap is [Map] for a replicated map, whose reads never leave the member.
func ReplicatedMap[K comparable, V any](name string) Factory[*grid.ReplicatedMap[K, V]] {
	return ofGrid[K, V](shard.Name{Space: shard.ReplicatedMaps, Text: name}, func(g *grid.Grid) *grid.ReplicatedMap[K, V] {
		return g.ReplicatedMap[K, V](name)
	})
}

func ofGrid[K comparable, V, S any](name shard.Name, open func(*grid.Grid) S) Factory[S] {
	f := Shared(func(member core.Context) (S, error) {
		// A mistake is found before the first item, which it might make a dead letter of.
		_, err := typed.OpenMap[K, V]((*shard.Service)(member.Grid), name)
		return open(member.Grid), err
	})
	f.def.permissions = []access.Permission{name.Permission(access.Read), name.Permission(access.Write)}
	return f
}
