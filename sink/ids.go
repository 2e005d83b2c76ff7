package sink

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/ramjet/ramjet/core"
)

// An idSeries names one processor's transactions or files:
//
//	job_stage_jobID_epoch_processor_sequence
//
// No part has an underscore, so no stage's prefix starts with another's. The numbers are padded,
// so a processor's ids sort in the order in which they were made. Ids outlive the program that made them.
type idSeries struct {
	prefix    string // up to the epoch
	epoch     uint64
	processor int
	sequence  uint64
}

func newIDSeries(ctx core.Context) *idSeries {
	prefix := fmt.Sprintf("%s_%s_%s_", slug(ctx.JobName), slug(ctx.StageName), ctx.JobID)
	return &idSeries{prefix: prefix, epoch: ctx.Epoch, processor: ctx.GlobalIndex}
}

func (s *idSeries) next() string {
	s.sequence++
	return fmt.Sprintf("%s%06d_%03d_%010d", s.prefix, s.epoch, s.processor, s.sequence)
}

// isOwn reports whether id was made by this stage of this job, in any execution.
func (s *idSeries) isOwn(id string) bool { return strings.HasPrefix(id, s.prefix) }

// isStale reports whether id was made by this stage in an earlier execution of this job.
func (s *idSeries) isStale(id string) bool {
	digits, _, _ := strings.Cut(strings.TrimPrefix(id, s.prefix), "_")
	epoch, err := strconv.ParseUint(digits, 10, 64)
	return s.isOwn(id) && err == nil && epoch < s.epoch
}

// maxSlugWords is the most bytes of a name that are kept readable.
const maxSlugWords = 32

// slug returns name if it is short and made of lower-case words joined by hyphens. Any other name is
// reduced to that form and gets a hash, so that different names stay different even where case is ignored.
func slug(name string) string {
	isSeparator := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	words := cmp.Or(strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "-"), "x")
	if words = words[:min(len(words), maxSlugWords)]; words == name {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s--%x", words, hash[:8])
}
