package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

// A company is a [crew] in a cluster.
type company struct {
	casting
	cluster *Cluster
	spec    Spec
	roster  []cluster.Member
	// decided has the members that need not be asked again: those in the roster, and those that cannot be.
	decided map[string]bool
}

// A candidate is a member with its answer to a job.
type candidate struct {
	cluster.Member
	offer
	err error
}

func (c *candidate) silent() bool { return isOutage(c.err) }
func (c *candidate) able() bool   { return !c.silent() && !c.offer.Leaving && !c.Undefined }

// offerTimeout is how long a member that may be dead keeps a job from starting without it.
const offerTimeout = 3 * time.Second

// canvass asks all members about a job.
func (c *Cluster) canvass(parent context.Context, spec Spec) []candidate {
	ctx, cancel := context.WithTimeout(parent, offerTimeout)
	defer cancel()
	view, _ := c.Node.View()
	staying := slices.DeleteFunc(slices.Clone(view.Members), func(m cluster.Member) bool { return m.Leaving })
	candidates, _ := askAll(staying, func(_ int, m cluster.Member) (candidate, error) {
		answer, err := c.call(ctx, m, offerMethod, spec)
		if err != nil && ctx.Err() != nil {
			err = outage("%w from %s", errLost, label(m))
		}
		return candidate{m, answer, err}, nil
	})
	return candidates
}

// chooseBuild keeps a job in its executable while any member that may have the job's definition has that. Then it takes the newest member's.
func chooseBuild(candidates []candidate, last string) string {
	if slices.ContainsFunc(candidates, func(c candidate) bool { return c.Build == last && (c.able() || c.silent()) }) {
		return last
	}
	for _, c := range slices.Backward(candidates) {
		if c.able() {
			return c.Build
		}
	}
	return last
}

// muster is the cluster's [venue].
func (c *Cluster) muster(ctx context.Context, spec Spec, build string) (crew, error) {
	candidates := c.canvass(ctx, spec)
	co, err := c.cast(spec, candidates, chooseBuild(candidates, build))
	if err != nil {
		return nil, err
	}
	return co, nil
}

// cast makes a company of the candidates that can run a job in one build. All get the parallelism of the one with the most cores.
func (c *Cluster) cast(spec Spec, candidates []candidate, build string) (*company, error) {
	co := &company{casting: casting{build: build, leftOut: map[string]string{}}, cluster: c, spec: spec, decided: map[string]bool{}}
	for _, m := range candidates {
		co.decided[m.ID] = !m.silent()
		switch {
		case m.offer.Leaving:
		case m.silent():
			co.leftOut[m.ID] = m.err.Error()
		case m.Undefined:
			co.leftOut[m.ID] = fmt.Sprintf("%s has no definition %q in Config.Jobs", label(m.Member), spec.Definition)
		case m.Build != build:
			co.leftOut[m.ID] = fmt.Sprintf("%s has another executable (%s) than the job runs in (%s)", label(m.Member), m.Build, build)
		case m.err != nil:
			return nil, m.err
		default:
			m.Parallelism = max(m.Parallelism, co.Parallelism)
			co.traits, co.roster, co.members = m.traits, append(co.roster, m.Member), append(co.members, m.ID)
			co.names = append(co.names, m.Name)
		}
	}
	if len(co.roster) > 0 {
		return co, nil
	}
	if len(candidates) > 0 && !slices.ContainsFunc(candidates, func(m candidate) bool { return !m.Undefined }) {
		return nil, outage("no member can run the job: %w on any of them", errUndefined)
	}
	return nil, outage("no member can run the job now: %s", strings.Join(slices.Sorted(maps.Values(co.leftOut)), "; "))
}

func (co *company) describe() casting { return co.casting }

func (co *company) enlist(ctx context.Context, a assignment) ([]worker, error) {
	workers, errs := askAll(co.roster, func(i int, m cluster.Member) (worker, error) {
		_, err := co.cluster.call(ctx, m, enlistMethod, enlistment{a, co.spec, co.roster, i, co.Parallelism})
		return func(ctx context.Context, o order) (report, error) {
			r, err := co.cluster.call(ctx, m, orderMethod, dispatch{a.Job, o})
			if o.Step == runStep && ctx.Err() != nil {
				err = outage("%w from %s to the order to stop", errLost, label(m))
			}
			return r, err
		}, err
	})
	err := rootCause(errs...)
	if err != nil { // so that those who have a post need not wait for it to expire
		_, _ = askAll(co.roster, func(i int, _ cluster.Member) (report, error) { return workers[i](ctx, order{Step: haltStep}) })
	}
	return workers, err
}

func (co *company) afterJob(ctx context.Context, job flow.Job) error {
	_, err := co.cluster.call(ctx, co.roster[0], afterJobMethod, lastWork{job, co.spec})
	return err
}

func (co *company) awaitLeaver(ctx context.Context) bool {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_, errs := askAll(co.roster, func(_ int, m cluster.Member) (none struct{}, err error) {
		if _, err = co.cluster.call(ctx, m, leaverMethod, none); err == nil {
			stop()
		}
		return none, err
	})
	return slices.Contains(errs, nil)
}

func (co *company) awaitJoiner(ctx context.Context, leftOut func(map[string]string)) bool {
	var waiting []string // new members, which must be the same for a whole debounce
	for latest := co; wake.After(ctx, co.cluster.debounce()); {
		view, _ := co.cluster.Node.View()
		var joiners []string
		for _, m := range view.Members {
			if !m.Leaving && !latest.decided[m.ID] {
				joiners = append(joiners, m.ID)
			}
		}
		if len(joiners) > 0 && slices.Equal(joiners, waiting) {
			if next, err := co.cluster.cast(co.spec, co.cluster.canvass(ctx, co.spec), co.build); err == nil {
				latest = next
			}
		}
		if slices.ContainsFunc(latest.members, func(id string) bool { return !slices.Contains(co.members, id) }) {
			return true
		}
		present := maps.Clone(latest.leftOut)
		maps.DeleteFunc(present, func(id, _ string) bool { return !inView(view, id) })
		if waiting = joiners; ctx.Err() == nil {
			leftOut(present)
		}
	}
	return false
}
