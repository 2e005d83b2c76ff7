package limittest

import (
	"os"
	"testing"

	"github.com/ramjet/ramjet/cli"
	"github.com/ramjet/ramjet/internal/testmain"
)

// asCommand is the variable that makes this program a command with no jobs.
const asCommand = "LIMITTEST_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cli.Main()
	}
	testmain.Run(m)
}
