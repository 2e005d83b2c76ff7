// Nginx follows access logs as they grow and rotate, and prints each route's 99th percentile of latency as it changes.
// It shows a submitted job with a watcher, dead letters, windows, timers and a map. The logs need this format:
//
//	log_format timing '$time_iso8601 $uri $request_time';
//
// It runs until it is interrupted:
//
//	go run ./examples/nginx examples/nginx/testdata out
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/ramjet/ramjet"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: nginx LOG_DIRECTORY OUTPUT_DIRECTORY")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, Args{In: os.Args[1], Out: os.Args[2]}, os.Stdout)
	if stop(); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

// run prints the map's changes until ctx is done or the job has ended.
func run(ctx context.Context, args Args, w io.Writer) (err error) {
	member, err := ramjet.Start(ctx, ramjet.Config{Jobs: []ramjet.Definition{Nginx}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	job, err := member.Submit(ctx, Nginx, args, ramjet.JobConfig{SnapshotInterval: time.Second})
	if err != nil {
		return err
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- job.Wait(watching)
		stop()
	}()
	for change, err := range member.Grid().Map[string, time.Duration]("p99").Watch(watching) {
		if err == nil {
			_, err = fmt.Fprintln(w, change.Key, change.New.Round(time.Millisecond))
		}
		if err != nil && watching.Err() == nil {
			return err
		}
	}
	return <-ended
}
