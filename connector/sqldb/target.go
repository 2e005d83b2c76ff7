package sqldb

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxIdentifier is the most bytes that PostgreSQL keeps of a name. It cuts off the rest in silence.
const maxIdentifier = 63

func checkIdentifier(kind, name string) error {
	if name == "" || len(name) > maxIdentifier || strings.ContainsRune(name, 0) || !utf8.ValidString(name) {
		return fmt.Errorf("%.80q is not a %s's name, which has 1 to %d bytes of UTF-8 and no NUL", name, kind, maxIdentifier)
	}
	return nil
}

func quote(identifier string) string { return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"` }

func quoteAll(identifiers []string) string { return formatEach("%s", identifiers) }

// formatEach returns a list that has the format filled with each identifier, quoted.
func formatEach(format string, identifiers []string) string {
	list := make([]string, len(identifiers))
	for i, identifier := range identifiers {
		list[i] = fmt.Sprintf(format, quote(identifier))
	}
	return strings.Join(list, ", ")
}

// A relation names a table. With no schema, the search path finds it.
type relation struct{ Schema, Name string }

// String returns the name as SQL.
func (r relation) String() string {
	if r.Schema == "" {
		return quote(r.Name)
	}
	return quote(r.Schema) + "." + quote(r.Name)
}

// A target is the columns of a table that a sink writes. It is stored in snapshots.
type target struct {
	Table   relation
	Columns []string
	// Key are the columns by which a row replaces another, if any.
	Key []string
}

// onConflict returns the clause that makes an insert replace rows.
func (t target) onConflict() string {
	if len(t.Key) == 0 {
		return ""
	}
	updates := slices.DeleteFunc(slices.Clone(t.Columns), func(column string) bool { return slices.Contains(t.Key, column) })
	if len(updates) == 0 {
		return fmt.Sprintf(" ON CONFLICT (%s) DO NOTHING", quoteAll(t.Key))
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", quoteAll(t.Key), formatEach("%[1]s = excluded.%[1]s", updates))
}

// insertInto starts an insert. The alias keeps a table called excluded apart from ON CONFLICT's.
func (t target) insertInto() string {
	return fmt.Sprintf("INSERT INTO %v AS target (%s)", t.Table, quoteAll(t.Columns))
}

// insert returns the statement that writes rows, which have the SQL of a value for each column.
func (t target) insert(rows [][]string) string {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(row, ", ") + ")"
	}
	return t.insertInto() + " VALUES " + strings.Join(tuples, ", ") + t.onConflict()
}
