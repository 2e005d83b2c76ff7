package job

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/ramjet/ramjet/internal/cluster"
)

// keeping is a service that has forgotten all jobs but one.
type keeping struct {
	Service
	name string
}

func (k keeping) Jobs(context.Context) ([]Handle, error) {
	return []Handle{&front{spec: Spec{Name: k.name}}}, nil
}

func TestAMemberRemembersOnlyTheNamesOfJobsThatAreKept(t *testing.T) {
	var i inheritance
	submit := func(name string) (shares bool) {
		var s Submission
		s.Name = name
		if err := i.submit(t.Context(), keeping{name: "kept"}, s, cluster.Member{ID: "self"}, func(p petition) (string, Spec, error) {
			shares = p.Shares
			return p.ID, p.Spec, nil
		}); err != nil {
			t.Fatal(err)
		}
		return shares
	}
	submit("kept")
	for n := range 10 * pruneAfter {
		submit(fmt.Sprint(n))
	}
	if names := len(maps.Collect(i.submitted.Range)) + len(i.first); names > pruneAfter+mostFirst {
		t.Errorf("it remembers %d names", names)
	}
	if submit("kept") {
		t.Error("a second submission of a name would return the completed job")
	}
}
