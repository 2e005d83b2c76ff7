package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestDirKeepsOnlyTheFirstCompleteFill(t *testing.T) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	write := func(file string, result error) func(string) error {
		return func(dir string) error {
			return errors.Join(os.WriteFile(filepath.Join(dir, file), nil, 0o644), result)
		}
	}

	interrupted := errors.New("interrupted")
	if _, err := Bench.Dir("entry", write("partial", interrupted)); !errors.Is(err, interrupted) {
		t.Fatalf("got error %v, want %v", err, interrupted)
	}
	for _, file := range []string{"first", "second"} {
		dir, err := Bench.Dir("entry", write(file, nil))
		if err != nil {
			t.Fatal(err)
		}
		files, err := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*"))
		if err != nil || len(files) != 1 || files[0] != filepath.Join(dir, "first") {
			t.Errorf("after offering %q the cache holds %v (error %v), want only the first file", file, files, err)
		}
	}
}
