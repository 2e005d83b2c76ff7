package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func (s sample) items(p *ramjet.Pipeline) ramjet.Stage[bid] {
	return p.ReadFrom(source.Items(s.bids...))
}

// stream gives so many bids to a fill.
func (s sample) stream(p *ramjet.Pipeline, perFill int) ramjet.Stage[bid] {
	return p.ReadFrom(source.Stream("bids", func(core.Context) (*[]bid, error) { return new(s.bids), nil }).
		FillBuffer(func(_ context.Context, rest *[]bid, buf *source.Buffer[bid]) error {
			for ; buf.Len() < perFill && len(*rest) > 0; *rest = (*rest)[1:] {
				buf.Add((*rest)[0])
			}
			if len(*rest) == 0 {
				buf.Close()
			}
			return nil
		}))
}

func (s sample) received() (n int) {
	for range sending(s.bids) {
		n++
	}
	return n
}

// endFeatures are sources and sinks. An error in a loop shows as a wrong count.
func (s sample) endFeatures() []feature {
	lines := make([]string, len(s.bids))
	var text []byte
	for i, b := range s.bids {
		lines[i], text = fmt.Sprint("customer-", b.Key), fmt.Appendln(text, b.Key)
	}
	file, dir := filepath.Join(s.scratch, fmt.Sprint(len(lines), ".txt")), filepath.Join(s.scratch, "lines")
	writeErr := os.WriteFile(file, text, 0o600)
	scan := func(from io.ReadCloser, err error) (n int) {
		if err != nil || writeErr != nil {
			return -1
		}
		for lines := bufio.NewScanner(from); lines.Scan(); n++ {
			key, _ := strconv.Atoi(lines.Text())
			keep(int64(key))
		}
		return n + failures(from.Close())
	}
	write := func(to io.Writer) int {
		buffered := bufio.NewWriter(to)
		for _, line := range lines {
			_, _ = buffered.WriteString(line) // Flush tells
			_ = buffered.WriteByte('\n')
		}
		return failures(buffered.Flush())
	}
	type pipeline = *ramjet.Pipeline
	return []feature{
		{name: "Channel", build: func(p pipeline, out *results) { count(p.ReadFrom(source.Channel(sending(s.bids))), out) }, loop: s.received},
		{name: "Seq, beside a channel", build: func(p pipeline, out *results) { count(p.ReadFrom(source.Seq(slices.Values(s.bids))), out) }, loop: s.received},
		{name: "one item a fill, beside a channel", build: func(p pipeline, out *results) { count(s.stream(p, 1), out) }, loop: s.received},
		{
			name: "Socket, parsed",
			build: func(p pipeline, out *results) {
				count(p.ReadFrom(source.Socket(serving(text))).TryMap(strconv.Atoi), out)
			},
			loop: func() int { return scan(net.Dial("tcp", serving(text))) },
		},
		{
			name: "Files in order, parsed",
			build: func(p pipeline, out *results) {
				count(p.ReadFrom(source.Files(file).AsStream()).TryMap(strconv.Atoi), out)
			},
			loop: func() int { return scan(os.Open(file)) },
		},
		{
			name: "Writer",
			build: func(p pipeline, _ *results) {
				p.ReadFrom(source.Items(lines...)).WriteTo(sink.Writer[string](&bytes.Buffer{}))
			},
			loop: func() int { return write(&bytes.Buffer{}) },
		},
		{
			name:  "Lines, synced",
			build: func(p pipeline, _ *results) { p.ReadFrom(source.Items(lines...)).WriteTo(sink.Lines(dir)) },
			loop: func() int {
				f, err := os.CreateTemp(s.scratch, "lines-")
				return failures(err) + write(f) + failures(f.Sync(), f.Close())
			},
		},
	}
}

func failures(errs ...error) int {
	if errors.Join(errs...) != nil {
		return -1
	}
	return 0
}

func (s sample) statelessFeatures() []feature {
	type pipeline = *ramjet.Pipeline
	none := service.Shared(func(core.Context) (int, error) { return 0, nil })
	echo := func(_ context.Context, _ int, b bid) (bid, error) { return b, nil }
	discounted := func() int {
		out := make([]bid, 0, 1024)
		for batch := range slices.Chunk(s.bids, cap(out)) {
			out = out[:0]
			for _, b := range batch {
				out = append(out, discount(b))
			}
			keep(out[0].Price)
		}
		return len(s.bids)
	}
	const concurrency = 16
	return []feature{
		{name: "Map", build: func(p pipeline, out *results) { count(s.items(p).Map(discount), out) }, loop: discounted},
		{name: "Core API processor", loop: discounted, build: func(p pipeline, out *results) {
			count(s.items(p).Transform[bid]("discount", core.PerProcessor(func(core.Context) (core.Processor, error) { return discounter{}, nil })), out)
		}},
		{name: "batched calls", loop: discounted, build: func(p pipeline, out *results) {
			count(s.items(p).MapUsingServiceBatched(none, 500, func(_ context.Context, _ int, batch []bid) ([]bid, error) { return batch, nil }), out)
		}},
		{
			name: "concurrent calls, beside a pool",
			build: func(p pipeline, out *results) {
				count(s.items(p).MapUsingService(none, echo, service.Concurrency(concurrency)), out)
			},
			loop: func() (n int) {
				work, done := sending(s.bids), make(chan bid, concurrency)
				var workers sync.WaitGroup
				for range concurrency {
					workers.Go(func() {
						for b := range work {
							done <- b
						}
					})
				}
				go func() { workers.Wait(); close(done) }()
				for range done {
					n++
				}
				return n
			},
		},
		{name: "Sort", build: func(p pipeline, out *results) { count(s.items(p).Sort(byPrice), out) }, loop: func() int {
			return len(slices.SortedFunc(slices.Values(s.bids), func(a, b bid) int { return cmp.Or(byPrice(a, b), cmp.Compare(a.ID, b.ID)) }))
		}},
	}
}

func byPrice(a, b bid) int { return cmp.Compare(a.Price, b.Price) }

type discounter struct{}

func (discounter) Open(ports *core.Ports) error {
	out := ports.Emitter(core.Output[bid](0))
	ports.Receive(core.Input[bid](0), func(batch core.Batch[bid]) error {
		for _, b := range batch.Items {
			out.Add(discount(b))
		}
		return nil
	})
	return nil
}

func sending[T any](items []T) <-chan T {
	ch := make(chan T, 1024)
	go func() {
		defer close(ch)
		for _, item := range items {
			ch <- item
		}
	}()
	return ch
}

// serving sends text to the first client of the address that it returns. If it fails, so does that client.
func serving(text []byte) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return ""
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write(text)
			_ = conn.Close()
		}
		_ = listener.Close()
	}()
	return listener.Addr().String()
}
