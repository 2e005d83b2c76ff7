package job

import (
	"context"
	"fmt"
	"testing"

	"github.com/ramjet/ramjet/store"
)

// A cluster waits an outage out, so a job that took a lasting error for one would never be suspended.
func TestOnlyStoreErrorsThatMayPassAreOutages(t *testing.T) {
	for cause, passes := range map[error]bool{
		store.ErrUnknown: true, context.DeadlineExceeded: true,
		store.ErrNotFound: false, store.ErrDamaged: false, store.ErrInvalid: false,
	} {
		err := storeError("reading", fmt.Errorf("a blob: %w", cause))
		if isOutage(err) != passes || isOutage(describeError(err)) != passes {
			t.Errorf("%v: whether it is an outage is not %t", err, passes)
		}
	}
}
