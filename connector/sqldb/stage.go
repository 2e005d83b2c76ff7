package sqldb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Rows wait in one of two staging tables. One has a row for each batch, with an array for each column, which costs the
// database a fraction of what the rows would. The other has the rows one by one: those of a transaction that the target has
// refused, for people to mend, and all rows of a table that cannot be batched. A transaction is never partly in each.

// stageKey are the columns that a staging table has before the target's. A batch has the number of its first row.
const stageKey = "ramjet_writer, ramjet_row"

// inTransaction selects from a staging table, by the parameters Writer, First and End.
const inTransaction = "WHERE ramjet_writer = $1 AND ramjet_row >= $2 AND ramjet_row < $3"

// mostBatchedColumns keeps a batch's row within a page, where each array takes up to 24 bytes.
const mostBatchedColumns = 256

// stageIn names the staging table of single rows. Other columns or types give another, so none is ever altered.
func (l layout) stageIn(schema string) relation {
	hash := sha256.Sum256(fmt.Appendf(nil, "%v %q %v", l.Table, l.Columns, l.types))
	return relation{schema, fmt.Sprintf("ramjet_stage_%x", hash[:8])}
}

func batchesOf(stage relation) relation { return relation{stage.Schema, stage.Name + "_batches"} }

// canBatch is false for a column of arrays, since PostgreSQL has no arrays of arrays.
func (l layout) canBatch() bool {
	return len(l.Columns) <= mostBatchedColumns && !slices.ContainsFunc(l.types, func(t columnType) bool { return t.isArray })
}

// stageDefinitions returns the statements that create each staging table. The columns
// have the target's types, so a value that does not fit is refused as soon as it is written.
func (l layout) stageDefinitions(stage relation) map[relation][]string {
	define := func(table relation, columns string) []string {
		return []string{
			fmt.Sprintf(`CREATE TABLE %v (%s) AS SELECT 0::bigint, 0::bigint, %s FROM %v WITH NO DATA`, table, stageKey, columns, l.Table),
			fmt.Sprintf(`ALTER TABLE %v ADD PRIMARY KEY (%s)`, table, stageKey),
		}
	}
	definitions := map[relation][]string{stage: define(stage, quoteAll(l.Columns))}
	if batches := batchesOf(stage); l.canBatch() {
		definitions[batches] = append(define(batches, formatEach("ARRAY[%[1]s] AS %[1]s", l.Columns)),
			// Compression would take longer than all the rest.
			fmt.Sprintf("ALTER TABLE %v %s", batches, formatEach("ALTER %s SET STORAGE EXTERNAL", l.Columns)))
	}
	return definitions
}

// stageStatement is an inserter's statement. The shared parameters are the writer, and the number of the first row.
func (l layout) stageStatement(stage relation, rows [][]string) string {
	values := make([]string, len(rows))
	if l.canBatch() {
		stage, values = batchesOf(stage), []string{"($1, $2, " + l.arraysOf(rows) + ")"}
	} else {
		for i, row := range rows {
			values[i] = fmt.Sprintf("($1::bigint, $2::bigint + %d, %s)", i, strings.Join(row, ", "))
		}
	}
	return fmt.Sprintf("INSERT INTO %v (%s, %s) VALUES %s", stage, stageKey, quoteAll(l.Columns), strings.Join(values, ", "))
}

// arraysOf returns an array for each column. Each value is still a parameter of the column's type, as in a plain insert.
func (l layout) arraysOf(rows [][]string) string {
	arrays, elements := make([]string, len(l.types)), make([]string, len(rows))
	for column, t := range l.types {
		for i, row := range rows {
			elements[i] = row[column] + "::" + t.unlimited
		}
		arrays[column] = "ARRAY[" + strings.Join(elements, ", ") + "]"
	}
	return strings.Join(arrays, ", ")
}

// run executes statements that select with [inTransaction].
func (s staged) run(ctx context.Context, tx session, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement, s.Writer, s.First, s.End); err != nil {
			return err
		}
	}
	return nil
}

// unbatched is a query for the transaction's batches as single rows, in order.
func (s staged) unbatched() string {
	return fmt.Sprintf("SELECT ramjet_writer, batch.ramjet_row + generate_subscripts(%s, 1) - 1 AS ramjet_row, %s FROM %v batch %s ORDER BY batch.ramjet_row",
		quote(s.To.Columns[0]), formatEach("unnest(%[1]s) AS %[1]s", s.To.Columns), batchesOf(s.Stage), inTransaction)
}

func deleteFrom(stage relation) string { return fmt.Sprintf("DELETE FROM %v %s", stage, inTransaction) }

// unbatch moves the transaction's batches to the staging table of single rows.
func (s staged) unbatch(ctx context.Context, tx session) error {
	insert := fmt.Sprintf("INSERT INTO %v (%s, %s) %s", s.Stage, stageKey, quoteAll(s.To.Columns), s.unbatched())
	return s.run(ctx, tx, insert, deleteFrom(batchesOf(s.Stage)))
}

// move takes the transaction's rows to the target, from its batches or else from the single rows.
func (s staged) move(ctx context.Context, tx session, batched bool) error {
	from, rows := s.Stage, fmt.Sprintf("SELECT * FROM %v %s ORDER BY ramjet_row", s.Stage, inTransaction)
	if batched {
		from, rows = batchesOf(s.Stage), s.unbatched()
	}
	pick := fmt.Sprintf("SELECT %s FROM (%s) staged", quoteAll(s.To.Columns), rows)
	if len(s.To.Key) > 0 {
		pick = fmt.Sprintf("SELECT DISTINCT ON (%[1]s) %[2]s FROM (%[3]s) staged ORDER BY %[1]s, ramjet_row DESC", quoteAll(s.To.Key), quoteAll(s.To.Columns), rows)
	}
	if err := s.run(ctx, tx, s.To.insertInto()+" "+pick+s.To.onConflict(), deleteFrom(from)); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "SET CONSTRAINTS ALL IMMEDIATE") // so that a deferred one fails here too
	return err
}
