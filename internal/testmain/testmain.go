// Package testmain is the TestMain of the project's tests.
package testmain

import (
	"flag"
	"testing"

	"go.uber.org/goleak"
	_ "pgregory.net/rapid" // defines the flags below
)

// Run runs a package's tests, and fails if they leave a goroutine behind.
// Property tests get a fixed seed; -rapid.seed=0 picks a random one.
func Run(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}
