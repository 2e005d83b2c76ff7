// Package sqldb reads and writes SQL databases through [database/sql]. The program imports the driver.
//
// A [Connection] in the member's Config.DataConnections says how to reach the database. [Query] is a
// source for any database. [Source.SplitBy] and the sinks, [Upsert] and [Insert], write PostgreSQL's SQL.
//
// # Fields and columns
//
// A struct's exported field belongs to the column of its name, whatever the letter case, spaces,
// hyphens and underscores. The fields of an embedded struct count as the outer one's. A field
// with no column is an error, and a column with no field is ignored. A tag changes that:
//
//	Total int64  `db:"sum"`       // the column sum
//	Note  string `db:",optional"` // passed over if there is no such column
//	Cache []byte `db:"-"`         // always passed over
//
// A NULL is a nil pointer, or an [sql.Null] that is not valid. In any other field it is an error.
package sqldb
