package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/shard"
)

type copyArgs struct {
	Map         string   `required:"" placeholder:"NAME" help:"The remote map."`
	To          string   `placeholder:"NAME" help:"The map to write here, if its name is another."`
	Connection  string   `placeholder:"NAME" help:"A data connection of the configuration file, which may have credentials and TLS."`
	From        []string `placeholder:"HOST:PORT" help:"Or else some members of the remote cluster."`
	ClusterName string   `placeholder:"dev" help:"That cluster's name, with --from."`
}

var (
	copyMap   = ramjet.Define("copy-map", copying(false)).Help("Copy a map from Hazelcast into the grid. Submit it, or run it with --data-dir.")
	mirrorMap = ramjet.Define("mirror-map", copying(true)).Help("Copy a map from Hazelcast, and then follow its event journal.")
)

// A change has a key and a value as they are serialized, whatever their types. With no value it is a removal.
type change struct{ Key, Value []byte }

func copying(follow bool) func(*ramjet.Pipeline, copyArgs) error {
	return func(p *ramjet.Pipeline, a copyArgs) error {
		if (a.Connection == "") == (len(a.From) == 0) {
			return errors.New("give either --connection or --from")
		}
		target := hzclient.Target{DataConnection: a.Connection, Config: &hazelcast.ClientConfig{Addresses: a.From, ClusterName: a.ClusterName}}
		from, to := shard.Name{Space: shard.Maps, Text: a.Map}, shard.Name{Space: shard.Maps, Text: cmp.Or(a.To, a.Map)}
		p.ReadFrom(core.SourceVertex[change]{
			Name: fmt.Sprintf("remote-map(%s)", from.Text), Note: "from " + target.String(), Bounded: !follow, Resumes: true,
			Permissions: target.Permissions(), Err: errors.Join(target.Check(), from.Check()),
			Supplier: func(core.SourcePlan) core.Supplier[core.SourceProcessor[change]] {
				return core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[change], error) {
					return openCopier(ctx, target, from, to, follow)
				})
			},
		}).WriteTo(core.SinkVertex[change]{
			Name: fmt.Sprintf("to-map(%s)", to.Text), Idempotent: true, Buffered: true,
			Permissions: []access.Permission{to.Permission(access.Write)}, Err: to.Check(),
			Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
				local, err := (*shard.Service)(ctx.Grid).Collection(to)
				if err != nil {
					return nil, err
				}
				return &changeWriter{ctx, local, local.NewBatch(shard.Serial{Source: ctx.JobID, Number: ctx.Epoch})}, nil
			}),
		})
		return nil
	}
}

type changeWriter struct {
	ctx   context.Context
	to    *shard.Collection
	batch *shard.Batch
}

func (w *changeWriter) Open(ports *core.Ports) error {
	ports.Receive(core.Input[change](0), func(b core.Batch[change]) error {
		for _, c := range b.Items {
			if err := w.to.CheckSize(c.Key, c.Value); err != nil {
				return err
			}
			if w.batch.Add(c.Key, c.Value); !w.batch.Full() {
				continue
			}
			if err := w.Flush(); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (w *changeWriter) Flush() error { return w.batch.Flush(w.ctx) }

// Prepare has a snapshot cover only what has been written.
func (w *changeWriter) Prepare() error { return w.Flush() }
