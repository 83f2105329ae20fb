package model

import "github.com/tartandb/tartan/model/datatype"

// Query is a SQL statement and the values of its ? parameters.
type Query struct {
	SQL    string
	Params []Value
	Origin Origin // for the list of running queries; a server sets it, whatever its client says
	// Session is set by a front end that speaks PostgreSQL's protocol. Only a Store in the same process reads it.
	Session *Session
}

// Session asks for an answer as a PostgreSQL driver needs it: columns have PostgreSQL's names, * is every column that the
// table is known to have, a backslash escapes in LIKE, and each value is valid for its type or else an error. A column's type
// may be one of PostgreSQL's that is narrower than Tartan's, such as pg_catalog.int4.
type Session struct {
	ID       uint32            // by which its client can cancel a statement
	Settings map[string]string // that differ from their defaults, by name in lower case
	// ParamTypes has the type of each of the first parameters. One that is empty or text takes the type that its place needs.
	ParamTypes []datatype.Type
	// Describe asks for one batch with no rows, and runs nothing. The values of the parameters may then be left out.
	Describe bool
}

// ValueKind is the type of a Value.
type ValueKind uint8

// The kinds of value.
const (
	KindNull   ValueKind = iota
	KindText             // any bytes; stored values are always text
	KindNumber           // Text is a number in JSON's syntax, so no precision is lost
	KindBool             // Text is "true" or "false"
)

// Value is a parameter of a query or a field of its result. The zero Value is NULL.
type Value struct {
	Kind ValueKind
	Text string
}

// QueryBatch is a run of result rows. A query that succeeds yields at least one batch, which may have no rows.
type QueryBatch struct {
	Columns []string        // the same in every batch; like Types, it is shared and must not be changed
	Types   []datatype.Type // of each column
	Rows    [][]Value
	// ParamTypes is set only in the description of a statement.
	ParamTypes []datatype.Type
}

// QueryStats counts the work behind a query.
type QueryStats struct {
	BytesRead     int64    `json:"bytes_read"` // stored bytes of the blocks that were used, cached or not
	BlocksRead    int64    `json:"blocks_read"`
	BlocksSkipped int64    `json:"blocks_skipped"`
	RowsScanned   int64    `json:"rows_scanned"`
	RowsMerged    int64    `json:"rows_merged"` // rows that took the slower path through the merge of all layers
	Indexes       []string `json:"indexes,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}
