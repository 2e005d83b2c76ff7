package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A gridSpec says what a source reads of a grid, the member's own or another cluster's.
type gridSpec struct {
	name  shard.Name
	where predicate.Tree

	remote bool
	target hzclient.Target
	steps  []string // what is done after where, in Explain's words

	journal  bool
	from     Position
	skipLost bool

	err error
}

func journalOf(space shard.Space, name string, from Position) gridSpec {
	spec := gridSpec{name: shard.Name{Space: space, Text: name}, journal: true, from: from}
	if from < FromOldest || from > FromContents {
		spec.err = fmt.Errorf("there is no position %d", from)
	}
	return spec
}

func (s gridSpec) mistakes() error {
	var target error
	if s.remote {
		target = s.target.Check()
	} else if s.target != (hzclient.Target{}) {
		target = errors.New("DataConnection and ClientConfig are only for remote sources, such as RemoteMapJournalEvents; this one reads the member's own grid")
	}
	return errors.Join(s.err, target, s.name.Check(), s.where.Err())
}

func (s gridSpec) permissions() []access.Permission {
	if s.remote {
		return s.target.Permissions()
	}
	return []access.Permission{s.name.Permission(access.Read)}
}

// stage returns the default name of the source's stage.
func (s gridSpec) stage() string {
	kind := string(s.name.Space)
	if s.remote {
		kind = "remote-" + kind
	}
	if s.journal {
		kind += "-journal"
	}
	return fmt.Sprintf("%s(%s)", kind, s.name.Text)
}

// local returns the collection of the member's grid.
func (s gridSpec) local(ctx core.Context) (*shard.Collection, error) {
	return (*shard.Service)(ctx.Grid).Collection(s.name)
}

func (s gridSpec) selecting(hasFunction bool) gridSpec {
	if !hasFunction {
		s.err = nilFunction("select")
	}
	return s.then("Select")
}

// elsewhere returns the spec for the same collection in another cluster.
func (s gridSpec) elsewhere() gridSpec {
	s.remote, s.target.Exclusive = true, s.journal
	return s
}

func (s gridSpec) then(step string) gridSpec {
	s.steps = append(slices.Clip(s.steps), step)
	return s
}

// note says what runs where. If the source sends a query, that has the predicate, and then the steps in sent.
func (s gridSpec) note(queries bool, sent ...string) string {
	var where []string
	if !s.where.IsTrue() {
		where = []string{fmt.Sprint("Where ", s.where)}
	}
	there, here := []string(nil), slices.Concat(where, s.steps)
	if queries {
		there, here = slices.Concat(where, sent), s.steps
	}
	note := "from " + s.target.String()
	if len(there) > 0 {
		note += "; on the remote members: " + strings.Join(there, ", ")
	}
	if len(here) > 0 {
		note += "; here: " + strings.Join(here, ", ")
	}
	return note
}
