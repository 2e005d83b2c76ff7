//go:build interop

package install

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string, data []byte) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, data, 0o644))
}

// A shell runs commands in a directory, with additions to the environment.
type shell struct {
	dir string
	env []string
}

func (s shell) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(cmd.Environ(), s.env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func goEnv(t *testing.T, name string) string {
	return strings.TrimSpace(shell{}.run(t, "go", "env", name))
}

// heavy matches the packages of NATS, Kafka, databases and Prometheus.
var heavy = regexp.MustCompile(`(?m)^(github\.com/(nats-io|twmb|jackc|prometheus)/.*|database/sql)$`)

func TestInstallation(t *testing.T) {
	r := newRelease(t)
	for name, publish := range map[string]func(*testing.T) []string{"module zip": r.onProxy, "git": r.inGit} {
		t.Run(name, func(t *testing.T) {
			borrowModuleCache(t)
			// The checksum database cannot know this version, and is out of reach offline.
			env := append(publish(t), "GOSUMDB=off", "GOWORK=off", "GOFLAGS="+goEnv(t, "GOFLAGS")+" -modcacherw")
			t.Run("library", func(t *testing.T) { checkLibrary(t, shell{t.TempDir(), env}, r.version) })
			t.Run("command", func(t *testing.T) { checkCommand(t, shell{t.TempDir(), env}, r.version) })
		})
	}
}

func checkLibrary(t *testing.T, sh shell, version string) {
	check(t, os.CopyFS(sh.dir, os.DirFS("testdata")))
	sh.run(t, "go", "mod", "init", "example.com/program")
	sh.run(t, "go", "mod", "edit", "-require", modulePath+"@"+version)
	sh.run(t, "go", "build", "-mod=mod", "-o", "program")
	if got, want := sh.run(t, "./program"), "map[be:2 not:1 or:1 to:2]"; got != want {
		t.Errorf("the program prints %q, want %q", got, want)
	}
	if linked := heavy.FindAllString(sh.run(t, "go", "list", "-deps"), -1); linked != nil {
		t.Errorf("the core packages link %q", linked)
	}
}

func checkCommand(t *testing.T, sh shell, version string) {
	sh.env = append(slices.Clip(sh.env), "GOBIN="+sh.dir)
	sh.run(t, "go", "install", "-ldflags=-s", modulePath+"/cmd/ramjet@"+version)
	info, err := buildinfo.ReadFile(filepath.Join(sh.dir, "ramjet"))
	if check(t, err); info.Main.Version != version {
		t.Errorf("version %s is installed, want %s", info.Main.Version, version)
	}
	write(t, filepath.Join(sh.dir, "books", "hamlet.txt"), []byte("words words words\nmy lord\n"))
	out := sh.run(t, "./ramjet", "run", "wordcount", "--in", "books", "--top", "1")
	if fields := slices.Sorted(strings.FieldsSeq(out)); !slices.Equal(fields, []string{"3", "words"}) {
		t.Errorf("the command prints %q, want 3 of \"words\"", out)
	}
}
