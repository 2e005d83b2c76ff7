// Package service makes the objects that a stage calls out to: clients, models, lookup tables.
// A service may block; it delays only its own stage and those fused with it.
package service

import (
	"context"
	"errors"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
)

// A Factory makes a service for each execution of a job. Copies of a factory are the same factory.
type Factory[S any] struct{ def *definition[S] }

type definition[S any] struct {
	create      func(core.Context) (S, error)
	destroy     func(S) error
	afterJob    func(S, context.Context) error
	shared      bool
	permissions []access.Permission
}

// Shared makes one service per member, for all the stages that use the factory.
// The service must be safe for concurrent use.
func Shared[S any](create func(core.Context) (S, error)) Factory[S] {
	return Factory[S]{&definition[S]{create: create, shared: true}}
}

// NonShared makes one service per processor, which never calls it concurrently.
func NonShared[S any](create func(core.Context) (S, error)) Factory[S] {
	return Factory[S]{&definition[S]{create: create}}
}

// Destroy returns a factory that calls destroy once for each service that it
// has created, after its last use and however the execution ends.
func (f Factory[S]) Destroy(destroy func(S) error) Factory[S] {
	return f.with(func(def *definition[S]) { def.destroy = destroy })
}

// AfterJob returns a factory that calls fn once in the cluster, on a service made for the purpose, when
// the job has completed or been cancelled. If the member dies meanwhile, fn is called again.
func (f Factory[S]) AfterJob(fn func(S, context.Context) error) Factory[S] {
	return f.with(func(def *definition[S]) { def.afterJob = fn })
}

// Permission returns a factory that a job's submitter needs a permission to use. Each call adds one; see package access.
func (f Factory[S]) Permission(permission string) Factory[S] {
	return f.with(func(def *definition[S]) {
		def.permissions = append(slices.Clip(def.permissions), access.Permission(permission))
	})
}

// with returns another factory, whose definition is a changed copy. The zero Factory stays as it is, for Calls to refuse.
func (f Factory[S]) with(change func(*definition[S])) Factory[S] {
	if f.def == nil {
		return f
	}
	def := *f.def
	change(&def)
	return Factory[S]{&def}
}

// Permissions returns what a vertex that uses the factory gives to [core.Vertex.Needs].
func (f Factory[S]) Permissions() []access.Permission {
	if f.def == nil {
		return nil
	}
	return slices.Clone(f.def.permissions)
}

// Ending returns what a vertex that uses the factory gives to [core.Vertex.AfterJob]. It may be nil.
func (f Factory[S]) Ending() func(member core.Context) error {
	if f.def == nil || f.def.afterJob == nil {
		return nil
	}
	return func(member core.Context) error {
		_, err := member.Once(f.def, func(member core.Context) (S, error) {
			service, err := f.def.open(member)
			if err == nil {
				err = f.def.afterJob(service, member.Context)
			}
			return service, err
		})
		return err
	}
}

// Open returns the service for a processor of the Core API. The engine destroys it.
func (f Factory[S]) Open(processor core.Context) (S, error) {
	if f.def.shared {
		return processor.Once(f.def, f.def.open)
	}
	return f.def.open(processor)
}

func (d *definition[S]) open(ctx core.Context) (S, error) {
	service, err := d.create(ctx)
	if err == nil && d.destroy != nil {
		ctx.Defer(func() error { return d.destroy(service) })
	}
	return service, err
}

// Calls returns how a stage with the given options calls the factory's services, or what is wrong with that.
func (f Factory[S]) Calls(opts ...CallOption) (Calls, error) {
	calls := Calls{Concurrency: 1}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&calls)
		}
	}
	err := calls.validate()
	switch {
	case f.def == nil || f.def.create == nil:
		err = errors.Join(err, errors.New("the service factory has no create function"))
	case !f.def.shared && calls.Concurrency > 1:
		err = errors.Join(err, errors.New("a NonShared service cannot be called with Concurrency; use service.Shared, or LocalParallelism"))
	}
	return calls, err
}
