package api

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/ramjet/ramjet/metrics"
)

// WhoAmI says who the credentials belong to.
func (c *Client) WhoAmI(ctx context.Context) (Identity, error) {
	return c.call[Identity](ctx, http.MethodGet, "/whoami", nil)
}

// Ready returns nil if the member can do its work.
func (c *Client) Ready(ctx context.Context) error {
	answer, err := c.open(ctx, "/readyz")
	if err != nil {
		return err
	}
	return answer.Close()
}

// Definitions returns those that the caller may submit.
func (c *Client) Definitions(ctx context.Context) ([]Definition, error) {
	return c.call[[]Definition](ctx, http.MethodGet, "/definitions", nil)
}

// Jobs returns the jobs that the caller may read, by name.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	return c.call[[]Job](ctx, http.MethodGet, "/jobs", nil)
}

// Submit starts a job.
func (c *Client) Submit(ctx context.Context, s Submission) (Job, error) {
	return c.call[Job](ctx, http.MethodPost, "/jobs", s)
}

// Status returns a job with its metrics, rates and diagnosis.
func (c *Client) Status(ctx context.Context, job string) (Status, error) {
	return c.call[Status](ctx, http.MethodGet, "/jobs"+segment(job), nil)
}

// Metrics returns a job's figures alone.
func (c *Client) Metrics(ctx context.Context, job string) (metrics.Job, error) {
	return c.call[metrics.Job](ctx, http.MethodGet, "/jobs"+segment(job)+"/metrics", nil)
}

// History returns a job's points after a time, which may be zero, the oldest first.
func (c *Client) History(ctx context.Context, job string, after time.Time) ([]Point, error) {
	query := url.Values{"after": {after.Format(time.RFC3339Nano)}}
	return c.call[[]Point](ctx, http.MethodGet, "/jobs"+segment(job)+"/history?"+query.Encode(), nil)
}

// Samples returns the latest items on one of a job's edges.
func (c *Client) Samples(ctx context.Context, job string, edge int) ([]metrics.Sample, error) {
	return c.call[[]metrics.Sample](ctx, http.MethodGet, "/jobs"+segment(job)+"/edges/"+strconv.Itoa(edge)+"/samples", nil)
}

// Do does something to a job, and returns the job as it then is.
func (c *Client) Do(ctx context.Context, job string, action Action) (Job, error) {
	return c.call[Job](ctx, http.MethodPost, "/jobs"+segment(job)+"/"+string(action), nil)
}

// Wait returns a job once it has completed, been cancelled, or failed and been suspended.
func (c *Client) Wait(ctx context.Context, job string) (Job, error) {
	for {
		outcome, err := c.call[Outcome](ctx, http.MethodGet, "/jobs"+segment(job)+"/wait", nil)
		if err != nil || outcome.Done {
			return outcome.Job, err
		}
	}
}

// ExportSnapshot keeps a copy of a job's state under a new name.
func (c *Client) ExportSnapshot(ctx context.Context, job, name string) error {
	_, err := c.call[Export](ctx, http.MethodPost, "/jobs"+segment(job)+"/exports"+segment(name), nil)
	return err
}

// Snapshots returns the exported snapshots that the caller may read.
func (c *Client) Snapshots(ctx context.Context) ([]Export, error) {
	return c.call[[]Export](ctx, http.MethodGet, "/snapshots", nil)
}

// DeleteSnapshot deletes an exported snapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, name string) error {
	_, err := c.call[struct{}](ctx, http.MethodDelete, "/snapshots"+segment(name), nil)
	return err
}

// Members returns the cluster's members, the oldest first.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	return c.call[[]Member](ctx, http.MethodGet, "/members", nil)
}

// Maps returns the maps that have entries and that the caller may read, by name.
func (c *Client) Maps(ctx context.Context) ([]Map, error) {
	return c.call[[]Map](ctx, http.MethodGet, "/maps", nil)
}

func entryPath(name string, key Key) string {
	return "/maps" + segment(name) + "/entry?" + url.Values{"key": {string(key.JSON)}, "keyType": {key.Type}}.Encode()
}

// Get returns a map's entry. If there is none, the error is [NotFound].
func (c *Client) Get(ctx context.Context, name string, key Key) (Entry, error) {
	return c.call[Entry](ctx, http.MethodGet, entryPath(name, key), nil)
}

// Set writes a map's entry, and returns it as it is stored.
func (c *Client) Set(ctx context.Context, name string, entry Entry) (Entry, error) {
	return c.call[Entry](ctx, http.MethodPut, "/maps"+segment(name)+"/entry", entry)
}

// Delete removes a map's entry. If there is none, the error is [NotFound].
func (c *Client) Delete(ctx context.Context, name string, key Key) error {
	_, err := c.call[struct{}](ctx, http.MethodDelete, entryPath(name, key), nil)
	return err
}

// Query returns some of a map's entries.
func (c *Client) Query(ctx context.Context, name string, q Query) (Entries, error) {
	return c.call[Entries](ctx, http.MethodPost, "/maps"+segment(name)+"/query", q)
}

// Tail yields a map's changes from now on, after its present entries as "added" events if contents is set.
// It ends only with an error.
func (c *Client) Tail(ctx context.Context, name string, contents bool) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		answer, err := c.open(ctx, Prefix+"/maps"+segment(name)+"/tail?contents="+strconv.FormatBool(contents))
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer func() { _ = answer.Close() }()
		for lines := json.NewDecoder(answer); err == nil; {
			var line struct {
				Event
				Failure
			}
			switch err = lines.Decode(&line); {
			case err != nil:
				err = broken(ctx, "following the map", err)
			case line.Error != nil:
				err = line.Error
			case !yield(line.Event, nil):
				return
			}
		}
		yield(Event{}, err)
	}
}

// Backup writes a backup of the cluster. After an error, what has been written is of no use.
func (c *Client) Backup(ctx context.Context, to io.Writer) error {
	answer, err := c.open(ctx, Prefix+"/backup")
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	_, err = io.Copy(to, readerFunc(func(p []byte) (int, error) {
		n, err := answer.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // a reader's end is never wrapped
			err = broken(ctx, "the backup was cut short, and the member's log may say why", err)
		}
		return n, err
	}))
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Restore has the cluster read a backup.
func (c *Client) Restore(ctx context.Context, from io.Reader) error {
	r, err := c.request(ctx, http.MethodPost, Prefix+"/restore", io.NopCloser(from))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/octet-stream")
	r.Header.Set("Expect", "100-continue") // so that a refusal comes before the upload
	answer, err := c.send(r)
	if err != nil {
		return err
	}
	return answer.Close()
}
