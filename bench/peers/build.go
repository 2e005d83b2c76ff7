package peers

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ramjet/ramjet/internal/cache"
)

//go:embed pom.xml src
var project embed.FS

const (
	needJDK   = "a JDK (17 or later, best 25)"
	needMaven = "Apache Maven"
)

// fetchLibraries returns the class path of the libraries that pom.xml names.
// They are cached apart from the classes, so that editing a source does not copy them again.
func fetchLibraries(ctx context.Context) (string, error) {
	dir, err := buildCached("libraries", "pom.xml", func(dir string) error {
		return runTool(ctx, dir, "mvn", needMaven, "-q", "-B", "dependency:copy-dependencies")
	})
	return filepath.Join(dir, "target", "dependency", "*"), err
}

// compile returns the class path of the compiled sources.
func compile(ctx context.Context, libraries string) (string, error) {
	sources, err := fs.Glob(project, "src/main/java/peers/*.java")
	if err != nil {
		return "", err
	}
	dir, err := buildCached("classes", ".", func(dir string) error {
		flags := []string{"--release", "17", "-nowarn", "-d", "classes", "-cp", libraries}
		return runTool(ctx, dir, "javac", needJDK, append(flags, sources...)...)
	})
	return filepath.Join(dir, "classes"), err
}

// buildCached returns a copy of the project in which build has run. It is made anew when a file under input changes.
func buildCached(name, input string, build func(dir string) error) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(project, input, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := project.ReadFile(path)
		hash.Write(fmt.Appendf(nil, "%s %d %s", path, len(content), content))
		return err
	})
	if err != nil {
		return "", err
	}
	return cache.Bench.Dir(fmt.Sprintf("%s-%x", name, hash.Sum(nil)[:8]), func(dir string) error {
		if err := os.CopyFS(dir, project); err != nil {
			return err
		}
		return build(dir)
	})
}

func runTool(ctx context.Context, dir, name, install string, args ...string) error {
	path, err := findTool(name, install)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

func findTool(name, install string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w: install %s", err, install)
	}
	return path, nil
}
