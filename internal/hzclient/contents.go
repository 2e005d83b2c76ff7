package hzclient

import (
	"context"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// Contents returns a partition's keys and values in turn, as they were just before a place. A scan sees later
// changes too, so it undoes those by the journal's old values. It cannot undo the events that have been
// discarded, which whoever reads on from the place will find out.
func (j *Journal) Contents(ctx context.Context, s *Scanner, at Place) ([]hzproto.DataList, error) {
	scanned, err := s.Scan(ctx, at.Partition)
	if err != nil {
		return nil, err
	}
	held, err := j.Ranges(ctx, at.Partition)
	if err != nil {
		return nil, err
	}
	var contents hzproto.DataList
	changed := map[string]bool{}
	for at.Sequence <= held[0].Newest {
		run, err := j.fetch(ctx, at, 0)
		if err == nil {
			err = j.Each(run, at.Sequence, func(e *shard.Event) error {
				if !changed[identity(e.Key)] && len(e.Old) > 0 {
					contents.Add(e.Key)
					contents.Add(e.Old)
				}
				changed[identity(e.Key)] = true
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		if run.End() <= at.Sequence {
			break
		}
		at.Sequence = run.End()
	}
	if len(changed) == 0 {
		return scanned, nil
	}
	for _, batch := range scanned {
		for key, value := range batch.Entries() {
			if !changed[identity(key)] {
				contents.Add(key)
				contents.Add(value)
			}
		}
	}
	return []hzproto.DataList{contents}, nil
}

// identity is the part of a key that equality goes by: all but the partition hash.
func identity(key hzproto.Data) string { return string(key[min(len(key), 4):]) }
