package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/core"
)

// staged names a prepared transaction: rows that wait in a staging table. It is stored in
// snapshots, and says all that a commit needs, so that a changed program can make it.
type staged struct {
	To    target
	Stage relation // the table of single rows
	// Batched says that the rows were written to the table of batches.
	Batched bool
	// Writer is the number of a row in the ledger, and WriterID its ID, by which another database's row is told from it.
	Writer   int64
	WriterID string
	// The writer numbers its rows from 0. The transaction has those from First to before End.
	First, End int64
}

// A ledger is the table that has a row for each processor and execution that has staged anything. The row says how
// many of the writer's rows are committed. So it tells of every transaction, however old the snapshot that asks.
type ledger struct {
	db     *sql.DB
	schema string
}

func ledgerIn(schema string) relation { return relation{schema, "ramjet_writers"} }

// createStaging needs the privilege to create only if a table is missing.
func createStaging(ctx context.Context, db *sql.DB, stage relation, l layout) error {
	definitions := l.stageDefinitions(stage)
	definitions[ledgerIn(stage.Schema)] = []string{fmt.Sprintf(`CREATE TABLE %v (
		writer bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text NOT NULL UNIQUE, stage text NOT NULL,
		committed bigint NOT NULL DEFAULT 0, fenced boolean NOT NULL DEFAULT false, began timestamptz NOT NULL DEFAULT now())`, ledgerIn(stage.Schema))}
	return atomically(ctx, db, func(tx *sql.Tx) error {
		// IF NOT EXISTS fails when two create at once.
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('ramjet_writers'))`); err != nil {
			return err
		}
		for table, statements := range definitions {
			exists, err := table.exists(ctx, tx)
			for i := 0; err == nil && !exists && i < len(statements); i++ {
				_, err = tx.ExecContext(ctx, statements[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r relation) exists(ctx context.Context, tx *sql.Tx) (exists bool, err error) {
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2)`, r.Schema, r.Name).Scan(&exists)
	return exists, err
}

// enrol adds a writer, under the ID of its first transaction. The first transaction's commit makes that durable too.
func (l ledger) enrol(ctx context.Context, id string, stage relation) (writer int64, err error) {
	err = l.db.QueryRowContext(ctx, fmt.Sprintf(`INSERT INTO %v (id, stage) VALUES ($1, $2) RETURNING writer`, ledgerIn(l.schema)), id, stage.Name).Scan(&writer)
	return writer, err
}

// lockWriter reads a writer's row, and keeps others from changing it until tx ends.
func lockWriter(ctx context.Context, tx *sql.Tx, s staged) (committed int64, fenced bool, err error) {
	query := fmt.Sprintf(`SELECT committed, fenced FROM %v WHERE writer = $1 AND id = $2 FOR UPDATE`, ledgerIn(s.Stage.Schema))
	err = tx.QueryRowContext(ctx, query, s.Writer, s.WriterID).Scan(&committed, &fenced)
	return committed, fenced, err
}

// checkNotFenced keeps a member that was cut off from staging rows that nobody would remove.
func checkNotFenced(ctx context.Context, tx *sql.Tx, s staged) error {
	_, fenced, err := lockWriter(ctx, tx, s)
	if fenced {
		return errors.New("a later execution of the job has taken over")
	}
	return err
}

// Commit moves a transaction's rows to the target, unless that has been done.
func (l ledger) Commit(ctx context.Context, s staged) error {
	var batched, refused bool
	err := atomically(ctx, l.db, func(tx *sql.Tx) error {
		committed, fenced, err := lockWriter(ctx, tx, s)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return s.loss("has no such writer; is this another database, or one restored from a backup?")
		case err != nil:
			return err
		case committed >= s.End:
			return nil
		case fenced:
			return s.loss("says that they were aborted")
		case committed < s.First:
			return s.loss("lacks the writer's earlier commits; has the database been restored from a backup?")
		}
		if s.Batched {
			query := fmt.Sprintf("SELECT EXISTS (SELECT FROM %v %s)", batchesOf(s.Stage), inTransaction)
			if err := tx.QueryRowContext(ctx, query, s.Writer, s.First, s.End).Scan(&batched); err != nil {
				return err
			}
		}
		if err := s.move(ctx, tx, batched); err != nil {
			refused = true
			return fmt.Errorf("moving rows to table %v: %w", s.To.Table, err)
		}
		_, err = tx.ExecContext(ctx, fmt.Sprintf(`UPDATE %v SET committed = $2 WHERE writer = $1`, ledgerIn(s.Stage.Schema)), s.Writer, s.End)
		return err
	})
	if !refused || batched && l.layOut(ctx, s) != nil { // then the rows stay in their batches, for the next try
		return err
	}
	return fmt.Errorf("%w; they wait in %v, with ramjet_writer = %d and ramjet_row from %d to %d, where a bad one can be changed or deleted",
		err, s.Stage, s.Writer, s.First, s.End-1)
}

// layOut turns a transaction's batches into rows that people can mend.
func (l ledger) layOut(ctx context.Context, s staged) error {
	return atomically(ctx, l.db, func(tx *sql.Tx) error {
		if _, _, err := lockWriter(ctx, tx, s); err != nil {
			return err
		}
		return s.unbatch(ctx, tx)
	})
}

// loss returns an error that suspends the job at once, since no retry would help.
func (s staged) loss(why string) error {
	return &core.MismatchError{Err: fmt.Errorf("%d rows for table %v, of writer %s, cannot be committed: %v %s", s.End-s.First, s.To.Table, s.WriterID, ledgerIn(s.Stage.Schema), why)}
}

// AbortStale fences the writers of earlier executions, and deletes what they have staged.
func (l ledger) AbortStale(ctx context.Context, prefix string, stale func(id string) bool) error {
	return atomically(ctx, l.db, func(tx *sql.Tx) error {
		stages := map[int64]string{}
		list := fmt.Sprintf(`SELECT writer, id, stage FROM %v WHERE starts_with(id, $1) AND NOT fenced`, ledgerIn(l.schema))
		err := eachRow(ctx, tx, statement{list, []any{prefix}}, func(row *sql.Rows) error {
			var writer int64
			var id, stage string
			err := row.Scan(&writer, &id, &stage)
			if err == nil && stale(id) {
				stages[writer] = stage
			}
			return err
		})
		for writer, stage := range stages {
			if err == nil {
				err = l.fence(ctx, tx, writer, relation{l.schema, stage})
			}
		}
		return err
	})
}

func (l ledger) fence(ctx context.Context, tx *sql.Tx, writer int64, stage relation) error {
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(`UPDATE %v SET fenced = true WHERE writer = $1`, ledgerIn(l.schema)), writer); err != nil {
		return err
	}
	for _, table := range []relation{stage, batchesOf(stage)} {
		exists, err := table.exists(ctx, tx)
		if exists {
			_, err = tx.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %v WHERE ramjet_writer = $1`, table), writer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
