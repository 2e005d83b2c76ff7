// Package storetest is the contract test that every store must pass.
package storetest

import (
	"testing"

	"github.com/ramjet/ramjet/store"
)

// Run tests the contract. Each call of newOpener must give an empty store whose
// contents outlive Close.
func Run(t *testing.T, newOpener func(*testing.T) store.Opener) {
	for _, clause := range []struct {
		name string
		test func(*fixture)
	}{
		{"RecordsCompareAndSet", recordsCompareAndSet},
		{"DeleteComparesToo", deleteComparesToo},
		{"RacingWritersTakeTurns", racingWritersTakeTurns},
		{"RacingCreatorsExcludeEachOther", racingCreatorsExcludeEachOther},
		{"BlobsOfAnySize", blobsOfAnySize},
		{"BlobsAreWholeOrAbsent", blobsAreWholeOrAbsent},
		{"ConcurrentBlobsStayApart", concurrentBlobsStayApart},
		{"ClaimFencesEarlierOwners", claimFencesEarlierOwners},
		{"NoAppendSlipsBehindAClaim", noAppendSlipsBehindAClaim},
		{"UnknownAppendEndsOwnership", unknownAppendEndsOwnership},
		{"ReplayHasBounds", replayHasBounds},
		{"TrimLeavesAGap", trimLeavesAGap},
		{"NamesAreAnyText", namesAreAnyText},
		{"LimitsHold", limitsHold},
		{"SlicesAreNotShared", slicesAreNotShared},
		{"ContentsOutliveClose", contentsOutliveClose},
		{"ClosedHandleFails", closedHandleFails},
	} {
		t.Run(clause.name, func(t *testing.T) {
			f := &fixture{T: t, ctx: t.Context(), opener: newOpener(t)}
			f.open()
			clause.test(f)
		})
	}
}
