package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/memory"
	"github.com/ramjet/ramjet/internal/state"
	"github.com/ramjet/ramjet/store"
)

func outage(format string, args ...any) error {
	return &exec.OutageError{Err: fmt.Errorf(format, args...)}
}

func isOutage(err error) bool { return errors.As(err, new(*exec.OutageError)) }

func isMismatch(err error) bool { return errors.As(err, new(*state.MismatchError)) }

// isOverBudget reports a failure that a retry would only repeat.
func isOverBudget(err error) bool { return errors.Is(err, memory.ErrOverBudget) }

// storeError is an outage, unless the store has answered that trying again would not help.
func storeError(doing string, err error) error {
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrInvalid) {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return outage("%s: %w", doing, err)
}

// errLost marks the outage of a call to a member that may be dead.
var errLost = errors.New("no answer")

// rootCause picks, of the errors of an execution's members, the one that the others follow from. A fault of the job's
// breaks the connections between members. But the loss of a member can look like a fault, and if it is one it will come again.
func rootCause(errs ...error) error {
	rank := func(err error) int {
		switch {
		case err == nil:
			return 0
		case errors.Is(err, errLost):
			return 4
		case isOutage(err):
			return 2
		case err == exec.ErrStopped: //nolint:errorlint // wrapped, it is a stage's
			return 1
		}
		return 3
	}
	return slices.MaxFunc(errs, func(a, b error) int { return cmp.Compare(rank(a), rank(b)) })
}
