package source_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

func TestAPipeIsReadAsItsLinesArrive(t *testing.T) {
	r, w, err := os.Pipe()
	expect.NoError(t, err)
	pipe := source.Files(fmt.Sprint("/dev/fd/", r.Fd()))
	send := func(text string) {
		_, err := w.WriteString(text)
		expect.NoError(t, err)
	}

	j := start(t, read(pipe))
	send("a\n")
	expect.Items(t, []string{j.next(time.Second)}, "a")
	j.stop()

	j = start(t, read(pipe))
	send("b\nc")
	expect.Items(t, []string{j.next(time.Second)}, "b")
	expect.NoError(t, w.Close())
	expect.Items(t, []string{j.next(time.Second)}, "c")
	expect.NoError(t, <-j.ended)
	expect.NoError(t, r.Close())
}

func TestAPipeDoesNotResume(t *testing.T) {
	r, w, err := os.Pipe()
	expect.NoError(t, err)
	j := submit(t, from(source.Files(fmt.Sprint("/dev/fd/", r.Fd())).AsStream()))
	expect.NoError(t, j.Snapshot(t.Context())) // which would wait for the read if the processor had state
	info, err := j.Info(t.Context())
	expect.NoError(t, err)
	if guarantee := info.Weaker["files"]; guarantee != core.NoGuarantee {
		t.Errorf("the pipe's guarantee is %v", guarantee)
	}
	j.closeMember()
	expect.NoError(t, errors.Join(w.Close(), r.Close()))
}

func TestAFailedJobLeavesNoFileOpen(t *testing.T) {
	content := numbered(expect.UpTo(20_000), 8) + "\xff\n" + numbered(expect.UpTo(20_000), 8)
	dir := tree{"a": content, "b": content}.write(t)
	for _, files := range []source.FileSource[string]{source.Files(dir), source.Files(dir).AsStream()} {
		expect.Error(t, failure(t, read(files)), "line 20001")
		descriptors, err := filepath.Glob("/dev/fd/*")
		expect.NoError(t, err)
		for _, descriptor := range descriptors {
			if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, dir) {
				t.Errorf("%s is still open", path)
			}
		}
	}
}
