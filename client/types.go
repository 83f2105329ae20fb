package client

import "github.com/tartandb/tartan/model"

// These types are those of package model, so that a program needs to import only this one. `go doc` does not follow an alias, so
// each comment lists the type's fields. A test holds the lists to the types.

// Row is the cells of one row, by ascending family and qualifier, newest version first.
//
//	Key     string
//	Cells   []Cell
//	Partial bool // only beneath the table API: more of the row follows
//
//	Value(family, qualifier string) (value string, found bool) // a column's newest value
//	Clone() Row                                                // with Cells of its own
type Row = model.Row

// Cell is one version of one column.
//
//	Family    string
//	Qualifier string
//	Timestamp int64 // microseconds since 1970
//	Value     string
//	Label     string // set only by a LabelFilter
//
//	Time() time.Time // Timestamp, in UTC
type Cell = model.Cell

// Range is row keys, qualifiers or values, in byte order. The zero Range holds everything.
//
//	Start string // the first
//	End   string // the first beyond the range; empty for no bound
//
//	Contains(key string) bool
//	Intersect(other Range) Range
type Range = model.Range

// TimeRange is timestamps, in microseconds since 1970. [Times] makes one from times.
//
//	Start int64 // the first
//	End   int64 // the first beyond the range; zero for no bound
type TimeRange = model.TimeRange

// ColumnSelection is some of a family's columns.
//
//	Family     string
//	Qualifiers Range // the zero Range is the whole family
type ColumnSelection = model.Columns

// Read chooses rows and cells, for [Table.Read]. A [ReadOption] sets its fields. The zero Read is the newest version of everything.
//
//	Keys           []string // with Ranges, the rows; both nil is the whole table
//	Ranges         []Range
//	Where          *Condition // leaves out the rows for which it does not hold
//	Reverse        bool
//	Limit          int               // the most rows; 0 is no limit
//	Columns        []ColumnSelection // none is every family
//	Times          TimeRange
//	Versions       int // the most of a column; 0 is the newest only, and -1 is all
//	ReverseColumns bool
//	ColumnLimit    int    // the most columns of a row; 0 is no limit
//	Filter         Filter // applies last
//	OneInstant     bool   // fail rather than resume inside a region
//	Progress       bool   // also yield a Row with no cells now and then, while rows are being rejected
type Read = model.Read

// Filter turns the cells of a row into other cells. Build one with [ChainFilters] and the other functions that return it. The
// zero Filter passes everything.
//
//	Kind        FilterKind // says which of the other fields are read
//	Filters     []Filter
//	Pattern     string
//	Family      string
//	Range       Range
//	Times       TimeRange
//	Count       int
//	Probability float64
type Filter = model.Filter

// FilterKind is [FilterChain] or one of the constants beside it.
type FilterKind = model.FilterKind

// Condition is a test of one row, for [Table.ApplyIf] and [Where]. Build one with [AtLeast], [And] and the other functions that
// return it, which set these fields:
//
//	Filter Filter // as in IfPasses
//	Negate bool
//	Kind, Parts, Columns, Order, Number, Digest // of comparisons and combinations
type Condition = model.Condition

// Mutation is one change to a row. Build one with [Set] and the other functions that return it.
//
//	Kind         MutationKind // says which of the other fields are read
//	Family       string
//	Qualifier    string
//	QualifierEnd string    // of a range of columns that begins at Qualifier; empty for no bound
//	Timestamp    int64     // microseconds since 1970, or -1 for the server's time
//	Times        TimeRange // of the versions to delete
//	Value        string
//	Delta        int64
//
//	AtTime(t time.Time) Mutation // a Set or an Accumulate with this timestamp
//	At(micros int64) Mutation    // the same, in microseconds and no other unit
type Mutation = model.Mutation

// MutationKind is [MutationSet] or one of the constants beside it.
type MutationKind = model.MutationKind

// Write changes one row, all or none. Mutations apply in order, each seeing the ones before it.
//
//	Key       string
//	Mutations []Mutation // applied when If is nil or holds
//	If        *Condition
//	Else      []Mutation // applied when If does not hold
//	Token     string     // for 15 minutes, a repeat of this write changes nothing and gets the first one's result
type Write = model.Write

// WriteResult is the outcome of one Write.
//
//	Err     error  // when set, the row is unchanged, unless it is ErrOutcomeUnknown
//	Matched bool   // If was nil or held
//	Cells   []Cell // the final value of each incremented or appended column
type WriteResult = model.WriteResult

// Value is a field of a query's result. The zero Value is NULL.
//
//	Kind ValueKind
//	Text string
type Value = model.Value

// ValueKind is [KindNull] or one of the constants beside it.
type ValueKind = model.ValueKind

// QueryStats counts the work behind a query.
//
//	BytesRead     int64 // stored bytes of the blocks that were used, cached or not
//	BlocksRead    int64
//	BlocksSkipped int64
//	RowsScanned   int64
//	RowsMerged    int64    // rows that took the slower path through the merge of all layers
//	Indexes       []string // that were used
//	Warnings      []string
type QueryStats = model.QueryStats

// Schema describes a table. Treat one that a DB returns as read-only.
//
//	Name         string
//	Families     []Family      // sorted by name
//	History      time.Duration // for which changes are kept; 0 is none
//	Protected    bool          // refuses whatever removes many rows' cells in one call
//	Milliseconds bool          // allows only timestamps in whole milliseconds
//	Unfinished   string        // why the table cannot be used yet
//	ReadOnly     bool          // only a hidden table is
//	ID, Version, LastFamilyID, Renames, HeldClock, HistoryFloor // assigned by the database
//	History      time.Duration // how long it keeps its changes, for [Table.Watch]; 0 is not at all
//
//	Family(name string) (*Family, error)
type Schema = model.Table

// Family is a group of columns that are stored together under one set of options. Only its Name is needed.
//
//	Name          string
//	Layout        Layout
//	Compression   Compression
//	Rule          Rule
//	Aggregate     Aggregate // fixed when the family is created
//	BitmapIndexes []string  // qualifiers
//	Projections   []Projection
//	Columns       map[string]Type // the declared types, by qualifier
//	ValueType     string          // a Bigtable client's label for the values
//	ID, Proposed                  // assigned by the database
type Family = model.Family

// FamilyChange creates, updates or drops one family, for [Table.Alter]. An option that is nil keeps its value.
//
//	Name          string
//	Action        FamilyAction
//	Layout        *Layout
//	Compression   *Compression
//	Rule          *Rule          // replaces the whole rule
//	MaxVersions   *int           // replaces that limit throughout the rule
//	TTL           *time.Duration // likewise
//	Aggregate     *Aggregate
//	ValueType     *string
//	BitmapIndexes *[]string
//	Projections   *[]Projection
//	Columns       map[string]Type // declares these, and leaves the others
type FamilyChange = model.FamilyChange

// FamilyAction is [FamilyPut], which creates or updates, or one of the constants beside it.
type FamilyAction = model.FamilyAction

// Rule hides old versions of a family's columns, for good, when any part that is set says so. The zero Rule keeps everything.
//
//	MaxVersions int           // hides all but this many of the newest versions
//	TTL         time.Duration // hides versions older than this
//	AnyOf       []Rule        // hides what any of these hides
//	AllOf       []Rule        // hides what all of these hide
type Rule = model.Rule

// Projection is a copy of some of a family's columns in another order, which queries use.
//
//	OrderBy []string // qualifiers
//	Columns []string // carried beside OrderBy and the row key
type Projection = model.Projection

// Layout is how a family's files arrange its cells: [LayoutAuto] or one of the constants beside it. It never changes an answer.
type Layout = model.Layout

// Compression is [CompressionFast], which is the default, [CompressionHigh] or [CompressionNone].
type Compression = model.Compression

// Aggregate is how a family folds an [Accumulate] into a cell: [AggregateSum], [AggregateMin] or [AggregateMax].
type Aggregate = model.Aggregate

// ColumnType is a column of a table and its type.
//
//	Family   string
//	Name     string // the qualifier
//	Type     Type
//	Declared bool // or else learned from the values
type ColumnType = model.ColumnType
