package job

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/metrics"
)

// The names of the transport's services.
const (
	callService = "jobs"
	dataService = "jobs/data"
)

// A method is a call between members, with the types of its question and answer.
// These travel as JSON, since the coordinator may have another executable.
type method[Q, A any] string

const (
	greetMethod method[struct{}, struct{}] = "greet"

	// The coordinator calls these.
	offerMethod     method[Spec, offer]          = "offer"
	enlistMethod    method[enlistment, struct{}] = "enlist"
	orderMethod     method[dispatch, report]     = "order"
	leaverMethod    method[struct{}, struct{}]   = "leaver"
	cherishedMethod method[struct{}, []string]   = "cherished"
	afterJobMethod  method[lastWork, struct{}]   = "after-job"

	// The coordinator answers these.
	submitMethod  method[petition, admission]          = "submit"
	findMethod    method[string, admission]            = "find"
	doMethod      method[jobRequest, struct{}]         = "do"
	infoMethod    method[jobRequest, jobStatus]        = "info"
	waitMethod    method[jobRequest, jobStatus]        = "wait"
	listMethod    method[struct{}, []admission]        = "list"
	metricsMethod method[jobRequest, metrics.Job]      = "metrics"
	sampleMethod  method[jobRequest, []metrics.Sample] = "sample"

	captureMethod       method[holder, []record]       = "capture"
	releaseMethod       method[string, struct{}]       = "release"
	beginRestoreMethod  method[restoration, struct{}]  = "begin-restore"
	finishRestoreMethod method[restoredJobs, struct{}] = "finish-restore"
)

type envelope struct {
	Method   string
	From, To string
	// View is the version of the caller's. The callee catches up with it.
	View     uint64
	Question json.RawMessage
}

type reply[A any] struct {
	Answer A
	Err    carried
}

// A handler answers a call from a member.
type handler func(ctx context.Context, from string, question []byte) ([]byte, error)

// serve registers a method's handler.
func (c *Cluster) serve[Q, A any](m method[Q, A], answer func(ctx context.Context, from string, question Q) (A, error)) {
	c.handlers[string(m)] = func(ctx context.Context, from string, text []byte) ([]byte, error) {
		var question Q
		if err := json.Unmarshal(text, &question); err != nil {
			return nil, err
		}
		answer, err := answer(ctx, from, question)
		return json.Marshal(reply[A]{answer, carried{err}})
	}
}

// catchUpTimeout bounds the wait for a view that another member has seen.
const catchUpTimeout = time.Second

func (c *Cluster) answer(ctx context.Context, request []byte) ([]byte, error) {
	var e envelope
	if err := json.Unmarshal(request, &e); err != nil {
		return nil, err
	}
	handle := c.handlers[e.Method]
	if handle == nil || e.To != c.Node.Self().ID {
		return nil, fmt.Errorf("this is not member %s, or it has no method %q", e.To, e.Method)
	}
	if view, _ := c.Node.View(); view.Version < e.View {
		c.Node.Refresh()
		behind, stop := c.while(ctx, func(view *cluster.View) bool { return view.Version < e.View })
		wake.After(behind, catchUpTimeout)
		stop()
	}
	return handle(ctx, e.From, e.Question)
}

// call returns the method's own error, ctx's, or an outage that wraps errLost. It gives up on a member that leaves the view.
func (c *Cluster) call[Q, A any](ctx context.Context, to cluster.Member, m method[Q, A], question Q) (answer A, err error) {
	view, _ := c.Node.View()
	e := envelope{Method: string(m), From: c.Node.Self().ID, To: to.ID, View: view.Version}
	if e.Question, err = json.Marshal(question); err != nil {
		return answer, err
	}
	text, err := json.Marshal(e)
	if err != nil {
		return answer, err
	}
	present, stop := c.while(ctx, func(view *cluster.View) bool { return inView(view, to.ID) })
	defer stop()
	if e.From == e.To {
		text, err = c.answer(present, text)
	} else {
		text, err = c.Endpoint.Call(present, to.Address, callService, text)
	}
	var r reply[A]
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	switch {
	case err == nil && (r.Err.err == nil || present.Err() == nil):
		return r.Answer, r.Err.err
	case ctx.Err() != nil:
		return answer, ctx.Err()
	case present.Err() != nil:
		return answer, outage("%w from %s, which is no longer in the cluster", errLost, label(to))
	}
	return answer, outage("%w from %s: %s", errLost, label(to), err.Error())
}

func inView(view *cluster.View, id string) bool {
	_, found := view.Member(id)
	return found
}

// label names a member in a message.
func label(m cluster.Member) string {
	if m.Name == "" {
		return fmt.Sprintf("member %s at %s", m.ID, m.Address)
	}
	return fmt.Sprintf("member %q at %s", m.Name, m.Address)
}

// while returns a context that ends at the latest when a condition on the view fails, or the member closes.
func (c *Cluster) while(parent context.Context, holds func(*cluster.View) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	view, changed := c.Node.View()
	if !holds(view) || c.life.Err() != nil {
		cancel()
		return ctx, cancel
	}
	go func() {
		defer cancel()
		for holds(view) {
			select {
			case <-changed:
				view, changed = c.Node.View()
			case <-ctx.Done():
				return
			case <-c.life.Done():
				return
			}
		}
	}()
	return ctx, cancel
}
