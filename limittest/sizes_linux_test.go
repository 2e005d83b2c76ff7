package limittest

import (
	"bytes"
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// hugeMiB is the size of input that could not be held whole.
const hugeMiB = capMiB + 100

func TestInputPastALimitIsRefusedWithinACap(t *testing.T) {
	if testing.Short() {
		t.Skip("reads huge inputs")
	}
	const pageLimit, messageLimit = "limit of 256 MiB or 33554432 values", "limit is 268435456"
	for name, limit := range map[string]struct {
		want string
		try  func(*testing.T) error
	}{
		"state": {"and the budget is 153.6 MiB", func(t *testing.T) error {
			p := ramjet.NewPipeline()
			discard(remember(numbered(p, plenty)))
			return p.Run(within(t))
		}},
		"line in a file":   {"limit of 64 MiB", func(t *testing.T) error { return read(t, hugeFile(t, "", "x").MaxExpansion(1<<20)) }},
		"line on a socket": {"limit of 64 MiB", func(t *testing.T) error { return read(t, source.Socket(endlessServer(t, ""))) }},
		"JSON element": {"limit of 64 MiB", func(t *testing.T) error {
			return read(t, hugeFile(t, `[{"Text":"`, "x").JSONArray[event]())
		}},
		"JSON nesting": {"depth", func(t *testing.T) error {
			return read(t, file(t, `{"Other":`+strings.Repeat("[", 1<<20)).JSONLines[event]())
		}},
		"CSV cells": {"limit of 65536 cells", func(t *testing.T) error {
			return read(t, file(t, "ID,Text\n1,a\n"+strings.Repeat("1,", 1<<22)).CSV[event]())
		}},
		"expansion": {"raise MaxExpansion", func(t *testing.T) error {
			return read(t, hugeFile(t, "", strings.Repeat("x", 1023)+"\n"))
		}},
		"grid value": {"limit is 33554432", func(t *testing.T) error { return set(t, "m", "k", strings.Repeat("x", 40<<20)) }},
		"grid key":   {"limit is 33554432", func(t *testing.T) error { return set(t, "m", strings.Repeat("x", 40<<20), "v") }},
		"map name":   {"limit is 512", func(t *testing.T) error { return set(t, strings.Repeat("x", 1<<20), "k", "v") }},
		"predicate nesting": {"100 levels", func(t *testing.T) error {
			_, err := start(t, ramjet.Config{}).Grid().Map[string, string]("m").Query(t.Context(), query.SQL(strings.Repeat("(", 1<<20)))
			return err
		}},
		"job name":      {"limit is 500", func(t *testing.T) error { return submit(t, strings.Repeat("x", 1<<20), "") }},
		"job arguments": {"limit is 2097152", func(t *testing.T) error { return submit(t, "job", strings.Repeat("x", 20<<20)) }},

		"zstd window":    {"window of more than the limit of 128 MiB", readWideWindow},
		"Parquet page":   {pageLimit, readPageWith(func(h *meta.PageHeader) { h.UncompressedPageSize = hugeMiB << 20 })},
		"Parquet values": {pageLimit, readPageWith(func(h *meta.PageHeader) { h.DataPageHeaderV2.V.NumValues = hugeMiB << 20 })},
		"Parquet gzip":   {pageLimit, readSwollenGzip},
		"Parquet zstd":   {pageLimit, readSwollenZstd},
		"Parquet Snappy": {pageLimit, readSwollenSnappy},

		"state nesting":       {"nested more than 100000 deep", saveLongChain},
		"grid nesting":        {"cyclic or nested", setLongChain},
		"request to a member": {"limit is 1073741824", func(t *testing.T) error { return callMember(t, overlong(), nil) }},
		"member's response":   {"limit is 1073741824", func(t *testing.T) error { return callMember(t, nil, overlong()) }},

		"HTTP request":     {"over the limit of 1048576 bytes", postEndlessly},
		"HTTP header":      {"431 Request Header Fields Too Large", sendHugeHeader},
		"HTTP connections": {"the member has hung up", connectManyBrowsers},
		"HTTP tails":       {"already serving 32 such requests", tailManyTimes},

		"Hazelcast greeting":   {"limit is 16384", sendHugeGreeting},
		"Hazelcast frame":      {messageLimit, sendHugeFrame},
		"Hazelcast frames":     {messageLimit, sendEndlessFrames},
		"Hazelcast fragments":  {messageLimit, sendEndlessFragments},
		"Hazelcast answer":     {messageLimit, receiveHugeFrame},
		"Hazelcast unfinished": {"over 64 messages", sendUnfinishedMessages},
		"Hazelcast nesting":    {"nested more than 32 deep", sendEndlessNesting},
		"Hazelcast clients":    {"4096 clients, which is the limit", connectManyClients},
		"Hazelcast strangers":  {"the member has hung up", connectManyStrangers},
	} {
		t.Run(name, func(t *testing.T) { capped(t, limit.want, limit.try) })
	}
}

func read[T any](t *testing.T, from core.Source[T]) error {
	p := ramjet.NewPipeline()
	p.ReadFrom(from).WriteTo(sink.Discard[T]())
	return p.Run(within(t))
}

func file(t *testing.T, contents string) source.FileSource[string] {
	return namedFile(t, "input", []byte(contents))
}

func namedFile(t *testing.T, name string, contents []byte) source.FileSource[string] {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), contents, 0o600); err != nil {
		t.Fatal(err)
	}
	return source.Files(dir)
}

// hugeFile is a compressed file of start, and then hugeMiB of a pattern.
func hugeFile(t *testing.T, start, pattern string) source.FileSource[string] {
	return namedFile(t, "input.zst", hugeZstd(t, start, pattern))
}

func hugeZstd(t *testing.T, start, pattern string) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	mebibyte := encoder.EncodeAll([]byte(strings.Repeat(pattern, 1<<20/len(pattern))), nil)
	return append(encoder.EncodeAll([]byte(start), nil), bytes.Repeat(mebibyte, hugeMiB)...)
}

func start(t *testing.T, cfg ramjet.Config) *ramjet.Member {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	member, err := ramjet.Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = member.Close() })
	return member
}

func set(t *testing.T, name, key, value string) error {
	return start(t, ramjet.Config{}).Grid().Map[string, string](name).Set(t.Context(), key, value)
}

func submit(t *testing.T, name, args string) error {
	definition := ramjet.Define(name, func(p *ramjet.Pipeline, _ string) error {
		discard(numbered(p, 1))
		return nil
	})
	job, err := start(t, ramjet.Config{}).Submit(within(t), definition, args, ramjet.JobConfig{})
	if err != nil {
		return err
	}
	return job.Wait(within(t))
}
