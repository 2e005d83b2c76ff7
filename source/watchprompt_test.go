package source

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fsnotify/fsnotify"
)

func TestADirectoryThatHasMovedPromptsOnlyOneScan(t *testing.T) {
	root := t.TempDir()
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = notifier.Close() }()
	timer := &scanTimer{notifier: notifier}
	prompts := func(parent string) bool {
		timer.prompted = false
		timer.watch([]string{filepath.Join(root, parent, "logs")})
		return timer.prompted
	}
	if err := os.MkdirAll(filepath.Join(root, "old", "logs"), 0o777); err != nil {
		t.Fatal(err)
	}
	if !prompts("old") || prompts("old") {
		t.Error("a new directory must prompt a scan, once")
	}
	if err := os.Rename(filepath.Join(root, "old"), filepath.Join(root, "new")); err != nil {
		t.Skip("this system does not move what is watched: ", err)
	}
	if !prompts("new") || prompts("new") {
		t.Error("a directory whose parent has been renamed must prompt a scan, once")
	}
}
