package console

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
)

const maxSubmissionBytes = 1 << 20

func (c *call) definitions() (list []api.Definition, _ error) {
	for _, def := range c.member.Definitions() {
		if c.may(def.Name()) {
			zero, _ := json.Marshal(def.Invoke().Args()) // or there is no JSON to show
			list = append(list, api.Definition{Name: def.Name(), Summary: def.Summary(), Args: zero})
		}
	}
	return list, nil
}

// submit checks the right to the definition before it says whether that exists. Member.Submit checks the rest.
func (c *call) submit() (none api.Job, _ error) {
	s, err := c.receive[api.Submission](maxSubmissionBytes)
	if err == nil {
		err = c.check(s.Definition)
	}
	if err != nil {
		return none, err
	}
	invocation, err := c.invoke(s)
	if err != nil {
		return none, err
	}
	guarantee, known := api.Guarantees[s.Guarantee]
	if !known {
		return none, api.BadRequest.Errorf("the guarantee is %.100q, and must be exactly-once, at-least-once or none", s.Guarantee)
	}
	job, err := invocation.Submit(c.ctx, c.member, ramjet.JobConfig{
		Name: s.Name, Guarantee: guarantee, SnapshotInterval: s.SnapshotInterval,
		FromSnapshot: s.FromSnapshot, DropState: s.DropState, Retries: s.Retries, RetryDelay: s.RetryDelay, Again: true,
	})
	if err != nil {
		if c.classify(err).Kind == api.BadRequest && c.isLive(cmp.Or(s.Name, s.Definition)) {
			err = api.Conflict.Errorf("%v", err)
		}
		return none, err
	}
	return c.describe(job)
}

func (c *call) invoke(s api.Submission) (ramjet.Invocation, error) {
	all := c.member.Definitions()
	i := slices.IndexFunc(all, func(def ramjet.Definition) bool { return def.Name() == s.Definition })
	if i < 0 {
		var names []string
		for _, def := range all {
			if c.may(def.Name()) {
				names = append(names, def.Name())
			}
		}
		return nil, api.NotFound.Errorf("the member has no definition %.200q; it has %q", s.Definition, names)
	}
	invocation := all[i].Invoke()
	return invocation, fillArguments(s.Args, invocation.Args())
}

func (c *call) isLive(name string) bool {
	job, err := c.member.Job(c.ctx, name)
	if err != nil {
		return false
	}
	info, err := job.Info(c.ctx)
	return err == nil && !hasEnded(info.Status)
}
