package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/core"
)

// A split is what the cluster's first member finds out for all.
type split struct {
	// Snapshot names the instant at which all processors see the database.
	Snapshot string
	Min, Max int64
}

// shares are the transactions of a member's processors, by local index, with the split that they read.
type shares struct {
	split
	txs []*sql.Tx
}

type sharesKey struct{ stage string }

// takeShare returns a processor's transaction, and the query for its range.
func takeShare(ctx core.Context, db *sql.DB, whole statement, column string) (*sql.Tx, statement, error) {
	whole.text = strings.TrimRight(whole.text, "; \t\r\n")
	s, err := ctx.Once(sharesKey{ctx.StageName}, func(member core.Context) (s shares, err error) {
		if limit := db.Stats().MaxOpenConnections; limit > 0 && limit < ctx.LocalParallelism {
			return s, fmt.Errorf("the pool allows %d connections, but the stage has %d processors; lower its LocalParallelism", limit, ctx.LocalParallelism)
		}
		for range ctx.LocalParallelism {
			tx, err := db.BeginTx(member, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
			if err != nil {
				return s, err
			}
			member.Defer(func() error { rollBack(tx); return nil })
			s.txs = append(s.txs, tx)
		}
		return s, s.align(ctx, whole, column)
	})
	if err != nil {
		return nil, statement{}, err
	}
	return s.txs[ctx.LocalIndex], s.rangeOf(whole, column, ctx.GlobalIndex, ctx.TotalParallelism), nil
}

// snapshotName is checked because PostgreSQL takes no parameter in its place.
var snapshotName = regexp.MustCompile(`^[0-9A-Fa-f-]+$`)

// align has all the cluster's transactions take on the snapshot of the first.
func (s *shares) align(ctx core.Context, whole statement, column string) (err error) {
	followers := s.txs
	if ctx.MemberIndex == 0 {
		if s.split, err = measure(ctx, s.txs[0], whole, column); err != nil {
			return err
		}
		followers = s.txs[1:]
	}
	all, err := ctx.Gather(ctx, s.split)
	if err != nil {
		return err
	}
	if s.split = all[0]; !snapshotName.MatchString(s.Snapshot) {
		return fmt.Errorf("the database has named its snapshot %q", s.Snapshot)
	}
	for _, tx := range followers {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("SET TRANSACTION SNAPSHOT '%s'", s.Snapshot)); err != nil {
			return fmt.Errorf("sharing a snapshot, for which all connections must reach the same server: %w", err)
		}
	}
	_, err = ctx.Gather(ctx, true) // the snapshot is gone once the first transaction has ended
	return err
}

func measure(ctx context.Context, tx *sql.Tx, whole statement, column string) (s split, err error) {
	// & is defined only for integers, so the database refuses any other column.
	query := fmt.Sprintf("SELECT pg_export_snapshot(), coalesce(min(q.%[1]s) & -1, 0), coalesce(max(q.%[1]s), 0) FROM (%[2]s\n) AS q", quote(column), whole.text)
	if err := tx.QueryRowContext(ctx, query, whole.args...).Scan(&s.Snapshot, &s.Min, &s.Max); err != nil {
		return s, fmt.Errorf("finding the least and greatest value, which must be integers: %w", err)
	}
	return s, nil
}

// rangeOf returns the query for range i of n. The first has the NULLs too.
func (s split) rangeOf(whole statement, column string, i, n int) statement {
	if n == 1 {
		return whole
	}
	column = "q." + quote(column)
	args := slices.Clone(whole.args)
	compare := func(operator string, i int) string {
		args = append(args, s.bound(i, n))
		return fmt.Sprintf("%s %s $%d::bigint", column, operator, len(args))
	}
	var condition string
	switch i {
	case 0:
		condition = compare("<", 1) + " OR " + column + " IS NULL"
	case n - 1:
		condition = compare(">=", i)
	default:
		condition = compare(">=", i) + " AND " + compare("<", i+1)
	}
	return statement{fmt.Sprintf("SELECT * FROM (%s\n) AS q WHERE %s", whole.text, condition), args}
}

// bound returns the least value of range i of n.
func (s split) bound(i, n int) int64 {
	hi, lo := bits.Mul64(uint64(s.Max-s.Min), uint64(i))
	offset, _ := bits.Div64(hi, lo, uint64(n))
	return s.Min + int64(offset)
}
