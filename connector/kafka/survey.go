package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

const (
	surveyEvery = time.Second
	// A partition's end counts as unknown once it has not been seen for staleAfter.
	staleAfter = 3 * surveyEvery
)

// A survey keeps track of a source's partitions and their ends, for all the processors on a member.
// It asks the brokers in the background, so that an outage holds up neither fills nor snapshots.
type survey struct {
	reading
	cluster *cluster
	latest  atomic.Pointer[map[string]sighting]

	firstOnce sync.Once
	first     map[string]position
	firstErr  error
}

// A sighting is what was last learnt of a partition.
type sighting struct {
	oldest position // as it was when the partition was found
	end    int64    // the high watermark, so a partition that waits for a transaction is not caught up
	at     time.Time
}

func (s sighting) fresh() bool { return time.Since(s.at) < staleAfter }

func startSurvey(member core.Context, c *cluster, r reading) (*survey, error) {
	s := &survey{reading: r, cluster: c}
	s.latest.Store(&map[string]sighting{})
	if err := s.look(member); err != nil {
		return nil, err
	}
	member.Go(func(ctx context.Context) error { return s.keepLooking(ctx, member.Logger) })
	return s, nil
}

// partitions returns the sightings by the partitions' names. The map never changes.
func (s *survey) partitions() map[string]sighting { return *s.latest.Load() }

func (s *survey) keepLooking(ctx context.Context, logger *slog.Logger) error {
	var last error
	for wake.After(ctx, surveyEvery) {
		err := s.look(ctx)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, kerr.UnknownTopicOrPartition) && errors.Is(last, kerr.UnknownTopicOrPartition): // twice, since a broker that is starting says so too
			return err
		case err != nil && last == nil:
			logger.Warn("Kafka does not answer for all partitions; the source waits for it", "cause", err)
		case err == nil && last != nil:
			logger.Info("Kafka answers again")
		}
		last = err
	}
	return nil
}

// look updates the sightings of all the partitions for which a broker answers.
func (s *survey) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topics, err := s.cluster.describe(ctx, s.topics...)
	if err != nil {
		return err
	}
	sightings := maps.Clone(s.partitions())
	defer s.latest.Store(&sightings)

	began := time.Now()
	ends, err := s.cluster.admin.ListEndOffsets(ctx, s.topics...)
	starts := sync.OnceValues(func() (kadm.ListedOffsets, error) { return s.cluster.admin.ListStartOffsets(ctx, s.topics...) })
	ends.Each(func(end kadm.ListedOffset) {
		name, topic := place{end.Topic, end.Partition}.String(), topics[end.Topic]
		seen, known := sightings[name]
		if end.Err == nil && (!known || seen.oldest.TopicID != topic.ID) {
			listed, listErr := starts()
			start, found := listed.Lookup(end.Topic, end.Partition)
			if seen.oldest, end.Err = oldestPosition(topic, start), start.Err; !found {
				end.Err = errors.Join(errors.New("its oldest offset is not known"), listErr)
			}
		}
		if end.Err != nil {
			err = fmt.Errorf("partition %s: %w", name, end.Err)
			return
		}
		seen.end, seen.at = end.Offset, began
		sightings[name] = seen
	})
	return err
}
