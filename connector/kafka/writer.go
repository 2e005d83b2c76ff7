package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A writer is a processor's [sink.Tx]. Each transaction has an ID and a client of its own,
// since starting another under an ID would abort the one that a snapshot names.
type writer[T any] struct {
	Sink[T]
	settler
	transactional bool // if not, one client serves throughout, and Prepare only flushes

	client  *kgo.Client // nil between transactions
	open    prepared
	witness *kgo.Record // the open transaction's first
	failure atomic.Pointer[error]
}

func (w *writer[T]) Begin(ctx context.Context, id string) (err error) {
	w.live = true
	if !w.transactional {
		if w.client == nil {
			w.client, err = w.cluster.dial(kgo.StopProducerOnDataLossDetected(), kgo.RequiredAcks(kgo.AllISRAcks()))
		}
		return err
	}
	if w.client, err = w.cluster.dial(kgo.TransactionalID(id), kgo.TransactionTimeout(w.timeout)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	producer, epoch, err := w.client.ProducerID(ctx)
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		return fmt.Errorf("the TransactionTimeout of %v is more than the brokers' transaction.max.timeout.ms: %w", w.timeout, err)
	} else if err != nil {
		return err
	}
	w.open = prepared{ID: id, ProducerID: producer, ProducerEpoch: epoch, Began: time.Now(), Timeout: w.timeout}
	return w.client.BeginTransaction()
}

func (w *writer[T]) Write(ctx context.Context, items []T) error {
	records, sent := make([]kgo.Record, len(items)), w.sent
	for i := range records {
		record := &records[i]
		if err := w.encode(&items[i], record); err != nil {
			return err
		}
		record.Topic = w.topic
		w.client.Produce(ctx, record, sent)
	}
	if w.open.Records += int64(len(items)); w.witness == nil {
		w.witness = &records[0]
	}
	return w.failed()
}

// sent keeps the first error, as a flush succeeds even if records have failed.
func (w *writer[T]) sent(record *kgo.Record, err error) {
	if err != nil {
		failure := fmt.Errorf("a record of %d bytes for topic %q: %w", len(record.Key)+len(record.Value), w.topic, err)
		w.failure.CompareAndSwap(nil, &failure)
	}
}

func (w *writer[T]) failed() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (w *writer[T]) Prepare(ctx context.Context) (prepared, error) {
	if err := errors.Join(w.client.Flush(ctx), w.failed()); err != nil || !w.transactional {
		return prepared{}, err
	}
	// Failing now loses nothing. Once the snapshot has been committed, it is too late.
	if age := time.Since(w.open.Began); age > w.timeout-w.timeout/10 {
		return prepared{}, fmt.Errorf("it has been open for %v, too close to its TransactionTimeout of %v; the job needs more frequent snapshots",
			age.Round(time.Millisecond), w.timeout)
	}
	if producer, epoch, err := w.client.ProducerID(ctx); err != nil || producer != w.open.ProducerID || epoch != w.open.ProducerEpoch {
		return prepared{}, errors.Join(errors.New("the broker has ended it"), err)
	}
	done := w.open
	done.Witness, done.WitnessOffset = place{w.topic, w.witness.Partition}, w.witness.Offset
	w.client.Close()
	w.client, w.open, w.witness = nil, prepared{}, nil
	return done, nil
}

func (w *writer[T]) Close() error {
	if w.client != nil {
		w.client.Close()
	}
	if w.open.ID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), closeTimeout)
		defer cancel()
		if err := w.cluster.end(ctx, w.open, false); err != nil {
			w.ctx.Logger.Warn("an open Kafka transaction is left to the next execution, or to its timeout", "id", w.open.ID, "cause", err)
		}
	}
	return nil
}
