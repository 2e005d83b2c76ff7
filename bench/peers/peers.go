// Package peers builds and launches the Java programs that Ramjet is measured and tested against.
// Their sources are embedded, so every class under src/main/java can be started from any directory.
package peers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// commonFlags are what Hazelcast and Flink need to run at full speed. A JVM ignores those that it is too old for.
var commonFlags = []string{
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-XX:+UseCompactObjectHeaders",
	"-Dsun.misc.unsafe.memory.access=allow",
	"--add-modules=java.se",
	"--add-exports=java.base/jdk.internal.ref=ALL-UNNAMED",
	"--add-opens=java.base/java.lang=ALL-UNNAMED",
	"--add-opens=java.base/java.util=ALL-UNNAMED",
	"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
	"--add-opens=java.management/sun.management=ALL-UNNAMED",
	"--add-opens=jdk.management/com.sun.management.internal=ALL-UNNAMED",
}

// Programs are the compiled Java programs and the JVM that runs them.
type Programs struct {
	java, classPath string
}

// Build fetches the programs' libraries and compiles them, unless the user's cache already holds the result.
// If Java or Maven is not on the path, the error says what to install and wraps [exec.ErrNotFound].
func Build(ctx context.Context) (*Programs, error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	libraries, err := fetchLibraries(ctx)
	if err != nil {
		return nil, err
	}
	classes, err := compile(ctx, libraries)
	if err != nil {
		return nil, err
	}
	return &Programs{java: java, classPath: classes + string(filepath.ListSeparator) + libraries}, nil
}

// Command returns the command that runs mainClass, such as "peers.JetPeer". Cancelling ctx kills it.
func (p *Programs) Command(ctx context.Context, mainClass string, jvmFlags []string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, p.java,
		slices.Concat(commonFlags, jvmFlags, []string{"-cp", p.classPath, mainClass}, args)...)
}

// findJava returns $JAVA if that is set, else a Java 25 installed beside the default one, else the default.
// The peers do best on 25, which has compact object headers.
func findJava() (string, error) {
	if java := os.Getenv("JAVA"); java != "" {
		return findTool(java, needJDK+" there, or unset JAVA")
	}
	java, err := findTool("java", needJDK)
	if err != nil {
		return "", err
	}
	installed, err := filepath.EvalSymlinks(java)
	if err != nil {
		return "", err
	}
	bin, launcher := filepath.Split(installed)
	if found, _ := filepath.Glob(filepath.Join(bin, "..", "..", "*-25*", "bin", launcher)); len(found) > 0 {
		return found[0], nil
	}
	return java, nil
}
