package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tartandb/tartan/model/datatype"
)

// Layout is how a family's SSTables arrange its cells. It never changes an answer.
type Layout string

// The layouts. An empty Layout means LayoutAuto.
const (
	LayoutAuto   Layout = "auto" // each region chooses one of the others, from how the family is read
	LayoutRow    Layout = "row"
	LayoutColumn Layout = "column"
	LayoutBoth   Layout = "both" // a row copy for gets beside the columns for queries
)

// Compression is how hard a family's SSTables are compressed.
type Compression string

// The kinds of compression. An empty Compression means CompressionFast.
const (
	CompressionFast Compression = "fast"
	CompressionHigh Compression = "high" // for large, similar values such as web pages
	CompressionNone Compression = "none"
)

// Aggregate is how a family folds an Accumulate mutation into a cell of 8 big-endian bytes.
type Aggregate string

// The aggregates. A sum wraps on overflow, as Bigtable's does.
const (
	AggregateNone Aggregate = ""
	AggregateSum  Aggregate = "sum"
	AggregateMin  Aggregate = "min"
	AggregateMax  Aggregate = "max"
)

// Fold returns the cell's new value after an input.
func (a Aggregate) Fold(current, input int64) int64 {
	switch a {
	case AggregateMin:
		return min(current, input)
	case AggregateMax:
		return max(current, input)
	default:
		return current + input
	}
}

// Projection is a copy of some of a family's columns in another sort order.
type Projection struct {
	OrderBy []string `json:"order_by"`
	Columns []string `json:"columns,omitempty"` // carried beside OrderBy and the row key
}

// Equal reports whether two projections are written alike.
func (p Projection) Equal(other Projection) bool {
	return slices.Equal(p.OrderBy, other.OrderBy) && slices.Equal(p.Columns, other.Columns)
}

// Family is a group of columns that are stored together under one set of options.
type Family struct {
	Name          string       `json:"name"`
	ID            uint32       `json:"id"` // assigned by the store, from 1, and never reused in a table
	Layout        Layout       `json:"layout"`
	Compression   Compression  `json:"compression"`
	Rule          Rule         `json:"rule,omitzero"`
	Aggregate     Aggregate    `json:"aggregate,omitempty"`  // fixed when the family is created
	ValueType     string       `json:"value_type,omitempty"` // a Bigtable client's label for the values; nothing else reads it
	BitmapIndexes []string     `json:"bitmap_indexes,omitempty"`
	Projections   []Projection `json:"projections,omitempty"`
	// Columns holds the declared types, by qualifier. A write that does not fit one is refused.
	Columns map[string]datatype.Type `json:"columns,omitempty"`
	// Proposed holds the types that the store is checking the stored values against. They refuse writes already.
	Proposed map[string]datatype.Type `json:"proposed,omitempty"`
}

// Equal reports whether two families have the same name and options. It ignores ID and Proposed.
func (f Family) Equal(other Family) bool {
	return f.Name == other.Name && f.Layout == other.Layout && f.Compression == other.Compression &&
		f.Rule.Equal(other.Rule) && f.Aggregate == other.Aggregate && f.ValueType == other.ValueType &&
		slices.Equal(f.BitmapIndexes, other.BitmapIndexes) && slices.EqualFunc(f.Projections, other.Projections, Projection.Equal) &&
		maps.Equal(f.Columns, other.Columns)
}

var familyName = regexp.MustCompile(`^[-_.a-zA-Z0-9]+$`)

// normalize fills in the defaults and checks the options.
func (f *Family) normalize() error {
	if len(f.Name) > MaxFamilyNameBytes || !familyName.MatchString(f.Name) {
		return ErrInvalid.Errorf("family name %s must be 1 to %d letters, digits, '-', '_' or '.'",
			Quote(f.Name), MaxFamilyNameBytes)
	}
	f.Layout = cmp.Or(f.Layout, LayoutAuto)
	f.Compression = cmp.Or(f.Compression, CompressionFast)
	f.Columns = withColumns(nil, f.Columns)
	if err := cmp.Or(f.validateOptions(), f.validateColumns()); err != nil {
		return CodeOf(err).Errorf("family %q: %w", f.Name, err)
	}
	return nil
}

func (f *Family) validateOptions() error {
	switch {
	case !slices.Contains([]Layout{LayoutAuto, LayoutRow, LayoutColumn, LayoutBoth}, f.Layout):
		return ErrInvalid.Errorf("layout %s is not auto, row, column or both", Quote(string(f.Layout)))
	case !slices.Contains([]Compression{CompressionFast, CompressionHigh, CompressionNone}, f.Compression):
		return ErrInvalid.Errorf("compression %s is not fast, high or none", Quote(string(f.Compression)))
	case !slices.Contains([]Aggregate{AggregateNone, AggregateSum, AggregateMin, AggregateMax}, f.Aggregate):
		return ErrInvalid.Errorf("aggregate %s is not sum, min or max", Quote(string(f.Aggregate)))
	case f.Layout == LayoutRow && len(f.BitmapIndexes)+len(f.Projections) > 0:
		return ErrInvalid.Errorf("bitmap_indexes and projections need the layout auto, column or both")
	}
	indexed := slices.Clone(f.BitmapIndexes)
	for _, projection := range f.Projections {
		if len(projection.OrderBy) == 0 {
			return ErrInvalid.Errorf("a projection needs at least one column in order_by")
		}
		indexed = slices.Concat(indexed, projection.OrderBy, projection.Columns)
	}
	for _, qualifier := range indexed {
		if len(qualifier) > MaxQualifierBytes || !utf8.ValidString(qualifier) {
			return ErrInvalid.Errorf("indexed column %s must be UTF-8 of at most %d bytes", Quote(qualifier), MaxQualifierBytes)
		}
	}
	return f.Rule.validate(1)
}
