package exec

import (
	"context"
	"slices"
	"time"
)

// HasAfterJob reports whether any vertex has something to do when its job has ended.
func (l *Layout) HasAfterJob() bool {
	return slices.ContainsFunc(l.vertices, func(v *vertex) bool { return v.AfterJob != nil })
}

// AfterJob runs what the vertices do when their job has ended. One's failure does not stop the others.
func (l *Layout) AfterJob(ctx context.Context, options Options) error {
	x := &Execution{layout: l, options: options, parent: ctx, began: time.Now(), ctx: ctx, cancel: func(error) {}}
	for _, v := range l.vertices {
		if v.AfterJob != nil {
			x.attempt(v.Vertex, func() error { return v.AfterJob(x.newMemberScope(v)) }, true)
		}
	}
	x.endMemberScopes()
	return join(x.failures)
}
