package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

// prepared is all that another process needs to commit a transaction. It is stored in snapshots.
type prepared struct {
	ID            string // empty if the records were written without a transaction
	ProducerID    int64
	ProducerEpoch int16
	Began         time.Time
	Timeout       time.Duration
	Records       int64
	// The witness is one of the records. It tells what became of a transaction that the broker has forgotten.
	Witness       place
	WitnessOffset int64
}

// A LossError says that the broker has aborted a transaction which a snapshot holds. The job will not
// make its records again. They stay in the topic, where only a consumer that reads uncommitted sees them.
type LossError struct {
	// Topic is where the records were written, and Transaction the transactional ID.
	Topic, Transaction string
	// Records is how many the transaction had.
	Records int64
	// Began is when the transaction began.
	Began time.Time
	// Timeout is the [Sink.TransactionTimeout] that it had.
	Timeout time.Duration
	// Uncertain says that the records may have been committed after all: neither the broker nor the topic still tells.
	Uncertain bool
}

// Error names the topic and the transaction, and counts the records.
func (e *LossError) Error() string {
	fate := "are lost: the broker has aborted"
	if e.Uncertain {
		fate = "may be lost: the broker no longer knows what became of"
	}
	return fmt.Sprintf("%d records for topic %q %s transaction %s, which began at %s and had a timeout of %v",
		e.Records, e.Topic, fate, e.Transaction, e.Began.UTC().Format(time.RFC3339), e.Timeout)
}

func (p prepared) loss(uncertain bool) error {
	return &LossError{p.Witness.Topic, p.ID, p.Records, p.Began, p.Timeout, uncertain}
}

// A settler commits and aborts transactions, whoever began them.
type settler struct {
	ctx     core.Context
	cluster *cluster
	live    bool // the restore is over

	// The restored transactions that could not be committed wait for AbortStale. So one loss does not keep
	// the others from being committed, and no stale transaction hides a witness.
	lost     []error
	doubtful []prepared
}

func (s *settler) Commit(ctx context.Context, p prepared) error {
	if p.ID == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch err := s.cluster.end(ctx, p, true); {
	case errors.Is(err, kerr.InvalidTxnState) && s.live:
		return p.loss(false)
	case errors.Is(err, kerr.InvalidTxnState):
		s.lost = append(s.lost, p.loss(false))
	case isForgotten(err) && !s.live:
		s.doubtful = append(s.doubtful, p)
	case err != nil:
		return fmt.Errorf("transaction %s, with %d records for topic %q: %w", p.ID, p.Records, p.Witness.Topic, err)
	}
	return nil
}

// isForgotten reports whether the broker's answer to a commit fits both a committed and an aborted transaction.
func isForgotten(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidProducerIDMapping)
}

func (s *settler) AbortStale(ctx context.Context, prefix string, stale func(id string) bool) error {
	if !s.ctx.Restored && !s.ctx.Settling && s.ctx.Epoch <= 1 {
		return nil
	}
	if err := s.cluster.sweep(ctx, prefix, stale); err != nil {
		return err
	}
	for _, p := range s.doubtful {
		if err := s.cluster.askWitness(ctx, p); isLoss(err) {
			s.lost = append(s.lost, err)
		} else if err != nil {
			return fmt.Errorf("finding out whether transaction %s was committed: %w", p.ID, err)
		}
	}
	if len(s.lost) > 0 {
		return hopeless("%w", errors.Join(s.lost...))
	}
	s.ctx.Go(func(ctx context.Context) error { // a member that was cut off may yet begin another
		for wait := time.Second; wait < defaultTimeout && wake.After(ctx, wait); wait *= 2 {
			if err := s.cluster.sweep(ctx, prefix, stale); err != nil && ctx.Err() == nil {
				s.ctx.Logger.Warn("the Kafka transactions of earlier executions could not be checked", "cause", err)
			}
		}
		return nil
	})
	return nil
}

func isLoss(err error) bool {
	_, is := errors.AsType[*LossError](err)
	return is
}

// retryAfter is the pause before a broker is asked again about a transaction that is still ending.
const retryAfter = 20 * time.Millisecond

// end commits or aborts a transaction. Doing so again succeeds.
func (c *cluster) end(ctx context.Context, p prepared, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = p.ID, p.ProducerID, p.ProducerEpoch, commit
	client, err := c.ender(ctx)
	if err != nil {
		return err
	}
	for {
		response, err := request.RequestWith(ctx, client)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if again := errors.Is(err, kerr.ConcurrentTransactions) || kerr.IsRetriable(err); !again || !wake.After(ctx, retryAfter) {
			return err
		}
	}
}

// sweep aborts the stale transactions that are open, and fences their producers.
func (c *cluster) sweep(ctx context.Context, prefix string, stale func(id string) bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	open, err := c.admin.ListTransactionsByTxPattern(ctx, nil, []string{"Ongoing"}, regexp.QuoteMeta(prefix)+".*")
	if err != nil {
		return fmt.Errorf("listing the open transactions: %w", err)
	}
	for id := range open {
		if !stale(id) {
			continue
		}
		client, err := c.dial(kgo.TransactionalID(id), kgo.TransactionTimeout(time.Second))
		if err == nil {
			_, _, err = client.ProducerID(ctx)
			client.Close()
		}
		if err != nil {
			return fmt.Errorf("aborting transaction %s: %w", id, err)
		}
	}
	return nil
}
