package store_test

import (
	"testing"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func TestMemoryKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Opener { return store.NewMemory() })
}
