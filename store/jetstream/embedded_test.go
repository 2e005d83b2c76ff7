package jetstream

import (
	"testing"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func TestEmbeddedKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Opener { return Embedded{Dir: t.TempDir()} })
}
