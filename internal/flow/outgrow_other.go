//go:build !linux

package flow

// releasePages leaves them to the collector.
func releasePages([]byte) {}
