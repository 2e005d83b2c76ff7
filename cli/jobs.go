package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

type submitCommand struct {
	Job  jobFlags `embed:"" group:"job"`
	Wait bool     `group:"job" help:"Show the job's progress until it ends. An interrupt leaves it running."`
	clientFlags
	kong.Plugins
}

func (c *submitCommand) run(ctx context.Context, s *session) error {
	if s.job == nil {
		return misuse("submit needs the name of a job")
	}
	args, err := s.job.argsJSON()
	if err != nil || len(args) > 0 && !json.Valid(args) {
		return misuse("the arguments of job %q are not JSON, or cannot be sent as that", s.job.name)
	}
	cfg := c.Job.config(s.job.name, 0)
	submit := func(client *api.Client, ctx context.Context) (api.Job, error) {
		return client.Submit(ctx, api.Submission{
			Definition: s.job.name, Args: args, Name: cfg.Name, Guarantee: c.Job.Guarantee, SnapshotInterval: cfg.SnapshotInterval,
			FromSnapshot: cfg.FromSnapshot, DropState: cfg.DropState, Retries: cfg.Retries,
		})
	}
	if !c.Wait {
		return c.ask(ctx, s, submit, headline)
	}
	return c.use(s, func(client *api.Client) error {
		submitting, cancel := context.WithTimeout(ctx, c.CallTimeout)
		defer cancel()
		job, err := submit(client, submitting)
		if err != nil {
			return err
		}
		s.note("%s", headline(job))
		return s.await(ctx, client, job.Name)
	})
}

func (s *session) await(ctx context.Context, client *api.Client, name string) error {
	read := func(ctx context.Context) (summary, error) {
		j, err := client.Status(ctx, name)
		return summary{Name: name, Status: j.Status, Late: j.Late, DeadLetters: j.DeadLetters, Watermark: j.Watermark, failing: j.Cause != ""}.with(j.Metrics), err
	}
	stop := s.watch(ctx, name, read)
	job, err := client.Wait(ctx, name)
	stop()
	if ctx.Err() != nil {
		return interrupted.Errorf("job %q goes on in the cluster", name)
	}
	if err != nil {
		return err
	}
	last, err := read(ctx)
	if err == nil {
		err = s.conclude(last)
	}
	if job.Status != ramjet.StatusCompleted {
		return errors.Join(failed.Errorf("%s", headline(job)), err)
	}
	return err
}

func headline(j api.Job) string {
	switch {
	case j.Cause == "":
		return fmt.Sprintf("Job %q is %s.", j.Name, j.Status)
	case j.Status == ramjet.StatusRunning:
		return fmt.Sprintf("Job %q has failed, and will be retried: %s", j.Name, j.Cause)
	}
	return fmt.Sprintf("Job %q is %s: %s", j.Name, j.Status, j.Cause)
}

type jobsCommand struct{ clientFlags }

func (c *jobsCommand) run(ctx context.Context, s *session) error {
	return c.list(ctx, s, (*api.Client).Jobs, "NAME\tDEFINITION\tSTATUS\tWATERMARK\tLATE\tDEAD LETTERS\tCAUSE", func(j api.Job) []string {
		cause, _, _ := strings.Cut(j.Cause, "\n")
		return []string{j.Name, j.Definition, j.Status, moment(j.Watermark), count(j.Late), count(j.DeadLetters), cause}
	})
}

type jobArgument struct {
	Job string `arg:"" help:"The job's name."`
	clientFlags
}

type actionCommand struct {
	jobArgument
	action string
}

func (c *actionCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Job, error) {
		return client.Do(ctx, c.Job, api.Action(c.action))
	}, headline)
}

type statusCommand struct{ jobArgument }

func (c *statusCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Status, error) { return client.Status(ctx, c.Job) }, describe)
}

func describe(j api.Status) string {
	facts := [][]string{
		{"Definition", j.Definition}, {"Guarantee", j.Guarantee}, {"Watermark", moment(j.Watermark)},
		{"Late", count(j.Late)}, {"Dead letters", count(j.DeadLetters)}, {"Snapshots", count(j.Snapshots.Count)},
	}
	if last := j.Snapshots; !last.At.IsZero() {
		facts = append(facts, []string{"Last snapshot", fmt.Sprintf("%s, %s in %v", moment(last.At), size(last.Bytes), last.Duration.Round(time.Millisecond))})
	}
	facts = slices.Concat(facts,
		labelled("Weaker: ", j.Weaker, strings.Clone), labelled("Left out: ", j.LeftOut, strings.Clone), labelled("Counter: ", j.Metrics.Counters, count))
	text := headline(j.Job) + "\n" + table("", facts, slices.Clone)
	if len(j.Metrics.Stages) > 0 {
		text += "\n" + table("STAGE\tIN\tOUT\tRATE\tBUSY\tBACK-PRESSURED", j.Metrics.Stages, func(stage metrics.Stage) []string {
			var rates api.StageRates
			if i := slices.IndexFunc(j.Rates.Stages, func(r api.StageRates) bool { return r.Name == stage.Name }); i >= 0 {
				rates = j.Rates.Stages[i]
			}
			if stage.Source {
				rates.In = rates.Out
			}
			return []string{stage.Name, count(stage.ItemsIn), count(stage.ItemsOut), rate(rates.In), percent(rates.Busy), percent(rates.BackPressured)}
		})
	}
	for _, sentence := range []string{j.Diagnosis.Holdback, j.Diagnosis.Bottleneck} {
		if sentence != "" {
			text += "\n" + oneLine(sentence)
		}
	}
	return text
}

func labelled[V any](label string, values map[string]V, show func(V) string) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, []string{label + name, show(values[name])})
	}
	return rows
}
