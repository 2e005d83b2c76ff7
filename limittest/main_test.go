package limittest

import (
	"testing"

	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }
