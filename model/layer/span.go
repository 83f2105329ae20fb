package layer

import (
	"cmp"

	"github.com/tartandb/tartan/model"
)

// Span is the keys from Start up to but not including End. Every kind of delete is one Span.
type Span struct {
	Start Key `json:"start"`
	End   Key `json:"end"`
}

// Rows returns the span of a range of rows.
func Rows(keys model.Range) Span {
	return Span{RowStart(keys.Start), RowStart(cmp.Or(keys.End, pastRows))}
}

// Columns returns the span of a range of qualifiers in one row.
func Columns(row string, qualifiers model.Range) Span {
	if qualifiers.End == "" {
		return Span{ColumnStart(row, qualifiers.Start), RowStart(model.After(row))}
	}
	return Span{ColumnStart(row, qualifiers.Start), ColumnStart(row, qualifiers.End)}
}

// Versions returns the span of a range of time in one column.
func Versions(row, qualifier string, times model.TimeRange) Span {
	span := Span{ColumnStart(row, qualifier), Key{row, qualifier, times.Start - 1}}
	if times.End != 0 {
		span.Start.Timestamp = times.End - 1
	}
	return span
}

// Empty reports whether no key lies in s.
func (s Span) Empty() bool { return !s.Start.Less(&s.End) }

// Contains reports whether key lies in s.
func (s *Span) Contains(key *Key) bool { return !key.Less(&s.Start) && key.Less(&s.End) }

// Intersect returns the keys in both spans. The result may be Empty.
func (s Span) Intersect(other Span) Span {
	if s.Start.Less(&other.Start) {
		s.Start = other.Start
	}
	if other.End.Less(&s.End) {
		s.End = other.End
	}
	return s
}

// Overlaps reports whether some key lies in both spans.
func (s Span) Overlaps(other Span) bool { return !s.Intersect(other).Empty() }

// Hull returns the smallest span that holds both. An Empty span adds nothing.
func (s Span) Hull(other Span) Span {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	}
	if other.Start.Less(&s.Start) {
		s.Start = other.Start
	}
	if s.End.Less(&other.End) {
		s.End = other.End
	}
	return s
}

// RowRange returns the rows that s touches.
func (s Span) RowRange() model.Range {
	switch {
	case s.End.Row >= pastRows:
		return model.Range{Start: s.Start.Row}
	case s.End == RowStart(s.End.Row):
		return model.Range{Start: s.Start.Row, End: s.End.Row}
	}
	return model.Range{Start: s.Start.Row, End: model.After(s.End.Row)}
}
