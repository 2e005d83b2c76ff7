package memory

import (
	"errors"
	"runtime/debug"
	"strings"
	"testing"
)

func TestOnlyTheLargestAccountIsOverdrawn(t *testing.T) {
	budget := NewBudget(10 << 20)
	small, large := &Account{Budget: budget}, &Account{Budget: budget}
	large.Add("count", 1<<20)
	large.Add("join", 6<<20)
	small.Add("sort", 3<<20)
	if large.Overdrawn() {
		t.Error("it is overdrawn at the limit")
	}
	small.Add("sort", 1<<20)
	if _, err := small.CloseIfOverdrawn(); err != nil {
		t.Errorf("the smaller job fails: %v", err)
	}
	stage, err := large.CloseIfOverdrawn()
	if stage != "join" || !errors.Is(err, ErrOverBudget) || !strings.Contains(err.Error(), "6.0 MiB, its job 7.0 MiB and all jobs 11.0 MiB, and the budget is 10.0 MiB") {
		t.Errorf("stage %q: %v", stage, err)
	}
	if large.Add("join", 20<<20); small.Overdrawn() || large.Overdrawn() {
		t.Error("a closed account still counts")
	}
	if small.Add("sort", -4<<20); len(budget.accounts) > 0 {
		t.Error("an empty account is kept")
	}
}

func TestTheDefaultFollowsTheRuntimesLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100 << 20))
	if got := NewBudget(0).Limit(); got != 40<<20 {
		t.Errorf("the default is %d", got)
	}
	if got := NewBudget(-1).Limit(); got < 1<<62 {
		t.Errorf("no limit is %d", got)
	}
}
