package job

import (
	"context"
	"slices"
)

// mostSubmitters is how many of its latest submitters a job remembers.
const mostSubmitters = 64

func withSubmitter(submitters []string, member string) []string {
	if member == "" || slices.Contains(submitters, member) {
		return submitters
	}
	return append(slices.Clone(submitters[max(len(submitters)+1-mostSubmitters, 0):]), member)
}

// submittedBy adds a submitter, unless it is "", and returns them all.
func (j *front) submittedBy(member string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.submitters = withSubmitter(j.submitters, member)
	return j.submitters
}

// noteSubmitter has the record name a member, at the job's end or now if that has come. It does without if the store fails.
func (m *Manager) noteSubmitter(ctx context.Context, r *runner, member string) {
	if r.submittedBy(member); member == "" || r.shown().Status != Completed {
		return
	}
	file := &recordFile{store: m.store, key: jobPrefix + r.Name(), term: m.term}
	_ = file.update(ctx, func(rec *record) error {
		if rec.ID != r.id {
			return errEnded
		}
		rec.Submitters = withSubmitter(rec.Submitters, member)
		return nil
	})
}
