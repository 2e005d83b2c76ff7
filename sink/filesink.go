package sink

import (
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// A fileSink is a processor that writes files in transactions. Its members may share the directory or each have their own.
type fileSink[T any] struct {
	*twoPhase[T, fileTransaction]
	dir directory
}

func newFileSink[T any](ctx core.Context, files Files[T], encoder format.Encoder[T], origin func() (origin, error)) fileSink[T] {
	return fileSink[T]{newTwoPhase(ctx, newFileTx(ctx, files, encoder, origin)), files.dir}
}

// Start has each member settle what earlier executions left in the directory that it sees.
// None aborts a restored transaction, which another may be about to commit.
func (s fileSink[T]) Start() error {
	if s.ctx.LocalIndex != 0 {
		return nil
	}
	own, err := s.claim()
	if err != nil {
		return err
	}
	restored := map[string]bool{}
	for _, tx := range s.restored {
		for _, file := range tx.Files {
			restored[file.ID] = true
		}
	}
	return s.settle(own, func(id string) bool { return s.ids.isStale(id) && !restored[id] })
}

// claim returns the restored transactions whose directory this member is the first to see.
func (s fileSink[T]) claim() (own []fileTransaction, err error) {
	if len(s.restored) == 0 {
		return nil, nil
	}
	sees := make([]bool, len(s.restored))
	for i, tx := range s.restored {
		if sees[i], err = s.dir.isAt(tx.Origin); err != nil {
			return nil, err
		}
	}
	members, err := s.ctx.Gather(s.ctx, sees)
	if err != nil {
		return nil, err
	}
	for i, tx := range s.restored {
		first := slices.IndexFunc(members, func(sees []bool) bool { return sees[i] })
		if max(first, 0) != s.ctx.MemberIndex {
			continue
		}
		if first < 0 {
			if err := s.dir.doWithout(tx.Origin, s.ids); err != nil {
				return nil, err
			}
		}
		own = append(own, tx)
	}
	return own, nil
}
