package ramjet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/job"
)

// A Definition is a [*JobDefinition] with any type of arguments.
type Definition interface {
	// Name returns the name that was given to [Define].
	Name() string
	// Summary returns the text of [JobDefinition.Help].
	Summary() string
	// Invoke returns an invocation with zero arguments.
	Invoke() Invocation
	builder(*Member) job.Build
}

// A JobDefinition says how to build a job's pipeline from its arguments.
type JobDefinition[A any] struct {
	name, help string
	build      func(*Pipeline, A) error
}

// Define names a way to build a pipeline. Go cannot store a closure, so a job is stored as that name and its
// arguments, and build is called again for each execution. The arguments are encoded as state is.
func Define[A any](name string, build func(p *Pipeline, args A) error) *JobDefinition[A] {
	return &JobDefinition[A]{name: name, build: build}
}

// Name returns the definition's name.
func (d *JobDefinition[A]) Name() string { return d.name }

// Help returns the definition with a sentence that says what the job does, for the command's help.
func (d *JobDefinition[A]) Help(text string) *JobDefinition[A] {
	return &JobDefinition[A]{name: d.name, help: text, build: d.build}
}

// Summary returns the text that Help was given.
func (d *JobDefinition[A]) Summary() string { return d.help }

// An Invocation is a definition with arguments, for code that does not know their type.
type Invocation interface {
	// Args returns a pointer to the arguments, to be filled from flags or JSON.
	Args() any
	// Build adds the job's stages to a pipeline.
	Build(*Pipeline) error
	// Submit is [Member.Submit].
	Submit(context.Context, *Member, JobConfig) (*Job, error)
}

// Invoke returns an invocation with zero arguments.
func (d *JobDefinition[A]) Invoke() Invocation { return &invocation[A]{def: d} }

type invocation[A any] struct {
	def  *JobDefinition[A]
	args A
}

func (i *invocation[A]) Args() any               { return &i.args }
func (i *invocation[A]) Build(p *Pipeline) error { return i.def.build(p, i.args) }

func (i *invocation[A]) Submit(ctx context.Context, m *Member, cfg JobConfig) (*Job, error) {
	return m.Submit(ctx, i.def, i.args, cfg)
}

func (d *JobDefinition[A]) builder(m *Member) job.Build {
	return func(encoded job.Args, placement job.Placement) (layout *exec.Layout, err error) {
		defer func() {
			if value := recover(); value != nil {
				err = flow.NewPanicError(value)
			}
		}()
		args, err := decodeArgs[A](encoded)
		if err != nil {
			return nil, fmt.Errorf("the job's arguments: %w", err)
		}
		p := m.NewPipeline()
		settings := p.def().Settings()
		settings.Submitted, settings.Roster = true, placement.Roster
		settings.Parallelism = cmp.Or(placement.Parallelism, settings.Parallelism)
		if err := d.build(p, args); err != nil {
			return nil, err
		}
		return p.def().Compile()
	}
}

func encodeArgs[A any](args A) (encoded job.Args, err error) {
	vector := codec.VectorOf(&[]A{args})
	if encoded.Schema, err = vector.Schema(); err == nil {
		encoded.Data, err = vector.Encode(nil, flow.Selection{Hi: 1})
	}
	return encoded, err
}

func decodeArgs[A any](encoded job.Args) (args A, err error) {
	var decoded []A
	decode, err := codec.VectorOf(&decoded).Decoder(encoded.Schema)
	if err == nil {
		_, err = decode(encoded.Data, 1)
	}
	if err != nil {
		return args, err
	}
	return decoded[0], nil
}
