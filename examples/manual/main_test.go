package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
)

// asProgram names the variable that has the test binary act as one of the manual's programs.
const asProgram = "MANUAL_AS_PROGRAM"

func TestMain(m *testing.M) {
	switch os.Getenv(asProgram) {
	case "tutorial":
		main()
	case "databases":
		mainWithDatabases()
	default:
		m.Run()
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// want compares a value as it prints.
func want[T any](t *testing.T, got T, text string) {
	t.Helper()
	if fmt.Sprint(got) != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// started checks Start's error, and closes the member when the test ends.
func started(t *testing.T, member *ramjet.Member, err error) {
	t.Helper()
	check(t, err)
	t.Cleanup(func() { check(t, member.Close()) })
}

func newMember(t *testing.T, config ramjet.Config) *ramjet.Member {
	t.Helper()
	member, err := ramjet.Start(t.Context(), config)
	started(t, member, err)
	return member
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, err)
	check(t, file.Close())
}

// contents joins the files that match a pattern, apart from hidden ones.
func contents(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	check(t, err)
	var all strings.Builder
	for _, path := range paths {
		if !strings.HasPrefix(filepath.Base(path), ".") {
			text, err := os.ReadFile(path)
			check(t, err)
			all.Write(text)
		}
	}
	return all.String()
}
