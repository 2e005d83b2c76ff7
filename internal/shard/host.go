package shard

import (
	"log/slog"

	"github.com/ramjet/ramjet/store"
)

// A Host is the member that a [Service] runs in.
type Host struct {
	Store store.Store
	// Volatile says that nothing can open the store again, so that logs would be wasted.
	Volatile bool
	Logger   *slog.Logger
}
