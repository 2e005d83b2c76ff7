//go:build interop

package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const (
	modulePath = "github.com/ramjet/ramjet"
	remote     = "https://" + modulePath
	checkout   = "../.."
	// No real release has a version that starts like this.
	versionPrefix = "v0.0.0-installtest."
)

// A release is a copy of the checkout's files, without those that git ignores.
type release struct {
	dir string
	// version depends on the files, as the go command takes one version for one content.
	version string
}

func newRelease(t *testing.T) release {
	dir, hash := t.TempDir(), sha256.New()
	names := shell{dir: checkout}.run(t, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		data, err := os.ReadFile(filepath.Join(checkout, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		check(t, err)
		write(t, filepath.Join(dir, name), data)
		_, _ = fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(data))
	}
	return release{dir, fmt.Sprintf("%sh%x", versionPrefix, hash.Sum(nil)[:8])}
}

// onProxy publishes the release as a module zip, and returns the environment that finds it.
func (r release) onProxy(t *testing.T) []string {
	proxy := t.TempDir()
	versions := filepath.Join(proxy, modulePath, "@v")
	var archive strings.Builder
	check(t, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: r.version}, r.dir))
	goMod, err := os.ReadFile(filepath.Join(r.dir, "go.mod"))
	check(t, err)
	write(t, filepath.Join(versions, "list"), []byte(r.version+"\n"))
	write(t, filepath.Join(versions, r.version+".info"), fmt.Appendf(nil, `{"Version":%q}`, r.version))
	write(t, filepath.Join(versions, r.version+".mod"), goMod)
	write(t, filepath.Join(versions, r.version+".zip"), []byte(archive.String()))
	return []string{"GOPROXY=" + fileURL(proxy) + "," + goEnv(t, "GOPROXY"), "GONOPROXY=none"}
}

// inGit publishes the release as a tag in a local repository, and returns the environment that finds it.
func (r release) inGit(t *testing.T) []string {
	repository := t.TempDir()
	check(t, os.CopyFS(repository, os.DirFS(r.dir)))
	env := []string{
		"GONOPROXY=" + modulePath, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + fileURL(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0=" + remote,
	}
	sh := shell{repository, env}
	sh.run(t, "git", "init")
	sh.run(t, "git", "add", "--force", ".")
	sh.run(t, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message", "Release")
	sh.run(t, "git", "tag", r.version)
	return env
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// borrowModuleCache keeps test releases out of the user's module cache before and after a test. A cache
// of the test's own would have the dependencies at other paths, and they would all be compiled again.
func borrowModuleCache(t *testing.T) {
	cache := goEnv(t, "GOMODCACHE")
	lock := flock.New(filepath.Join(os.TempDir(), "ramjet-installtest.lock"))
	check(t, lock.Lock())
	t.Cleanup(func() { check(t, lock.Unlock()) })
	evict(t, cache)
	t.Cleanup(func() { evict(t, cache) })
}

func evict(t *testing.T, cache string) {
	glob := func(elements ...string) []string {
		paths, err := filepath.Glob(filepath.Join(cache, filepath.Join(elements...)))
		check(t, err)
		return paths
	}
	paths := append(glob(modulePath+"@"+versionPrefix+"*"), glob("cache/download", modulePath, "@v", versionPrefix+"*")...)
	if len(paths) > 0 {
		paths = append(paths, glob("cache/download", modulePath, "@v/list")...) // which names the versions beside it
	}
	for _, info := range glob("cache/vcs/*.info") {
		if origin, _ := os.ReadFile(info); strings.HasSuffix(string(origin), ":"+remote) {
			paths = append(paths, glob("cache/vcs", strings.TrimSuffix(filepath.Base(info), ".info")+"*")...)
		}
	}
	for _, path := range paths {
		check(t, os.RemoveAll(path))
	}
}
