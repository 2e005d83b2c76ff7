package service

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// Map gives a stage a map of the grid. To enrich items from it, Stage.MapUsingMap is much faster.
func Map[K comparable, V any](name string) Factory[*grid.Map[K, V]] {
	return Shared(func(member core.Context) (*grid.Map[K, V], error) {
		return member.Grid.Map[K, V](name), check[K, V](member, shard.Maps, name)
	})
}

// ReplicatedMap gives a stage a replicated map, whose reads never leave the member.
func ReplicatedMap[K comparable, V any](name string) Factory[*grid.ReplicatedMap[K, V]] {
	return Shared(func(member core.Context) (*grid.ReplicatedMap[K, V], error) {
		return member.Grid.ReplicatedMap[K, V](name), check[K, V](member, shard.ReplicatedMaps, name)
	})
}

// check finds a mistake before the first item, which it might make a dead letter of.
func check[K comparable, V any](member core.Context, space shard.Space, name string) error {
	_, err := typed.OpenMap[K, V]((*shard.Service)(member.Grid), shard.Name{Space: space, Text: name})
	return err
}
