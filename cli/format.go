package cli

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/vbauerster/mpb/v8/decor"
)

// count groups a number's digits.
func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func rate(perSecond float64) string { return count(int64(math.Round(perSecond))) + "/s" }

func size(bytes int64) string { return fmt.Sprintf("% .1f", decor.SizeB1024(bytes)) }

// moment shows a time in UTC, or a dash for the zero time.
func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
