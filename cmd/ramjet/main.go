// Ramjet is a member of a cluster, the tool that controls one, and a few useful jobs. See docs/command.md.
package main

import (
	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/cli"
)

func main() {
	cli.App{
		Description: "Stream and batch processing, beside an in-memory grid.",
		Config:      ramjet.Config{Jobs: []ramjet.Definition{wordCount, logStats, copyMap, mirrorMap}},
		Demo:        demo,
	}.Main()
}
