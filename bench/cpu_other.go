//go:build !unix

package main

import "time"

// cpuTime returns 0, which means not measured.
func cpuTime() time.Duration { return 0 }
