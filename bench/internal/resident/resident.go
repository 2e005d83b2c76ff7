// Package resident tells how much memory this process has held.
package resident

import (
	"os"
	"strconv"
	"strings"
)

// PeakKiB returns this process's peak resident memory, or 0 where there is no /proc to tell it.
// The parent cannot use ru_maxrss instead: on Linux that survives exec, so it includes the parent's own peak.
func PeakKiB() int64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0
	}
	for line := range strings.Lines(string(status)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "VmHWM:" {
			kib, _ := strconv.ParseInt(fields[1], 10, 64)
			return kib
		}
	}
	return 0
}
