package model

import "time"

// ServerTime as a mutation's Timestamp asks the server to assign one. Zero is a real time.
const ServerTime int64 = -1

// MutationKind says what a Mutation does. The values are stored in the log.
type MutationKind uint8

// The kinds of mutation, each with the fields that it reads. All but MutationDeleteRow read Family.
const (
	MutationSet            MutationKind = iota + 1 // Qualifier, Timestamp, Value; Delta is 1 if it is Rounded
	MutationDeleteVersions                         // Qualifier, Times
	MutationDeleteColumns                          // every version of the qualifiers from Qualifier up to QualifierEnd
	MutationDeleteRow
	MutationIncrement      // Qualifier, Delta: the cell holds a decimal integer as text
	MutationIncrementInt64 // Qualifier, Delta: the cell holds 8 big-endian bytes
	MutationAppend         // Qualifier, Value
	MutationAggregate      // Qualifier, Timestamp, Delta: folded into that version by the family's Aggregate
)

// Mutation is one change to a row. Build one with Set, Increment and the other functions that return it.
type Mutation struct {
	Kind         MutationKind
	Family       string
	Qualifier    string
	QualifierEnd string
	Timestamp    int64
	Times        TimeRange
	Value        string
	Delta        int64
}

// Set stores a value at the server's time, or just above the column's newest version if that is later. Use At to choose
// the timestamp.
func Set(family, qualifier, value string) Mutation {
	return Mutation{Kind: MutationSet, Family: family, Qualifier: qualifier, Timestamp: ServerTime, Value: value}
}

// At returns a Set or Accumulate mutation with the given timestamp in microseconds since 1970. For a time.Time, use AtTime.
func (m Mutation) At(timestamp int64) Mutation {
	m.Timestamp = timestamp
	return m
}

// AtTime is At for a time, rounded down to a microsecond. The zero time leaves the timestamp to the server.
func (m Mutation) AtTime(t time.Time) Mutation { return m.At(Timestamp(t)) }

// Timestamp returns a time in microseconds since 1970, or ServerTime for the zero time. A write refuses any other before 1970.
func Timestamp(t time.Time) int64 {
	switch micros := t.UnixMicro(); {
	case t.IsZero():
		return ServerTime
	case micros == ServerTime:
		return micros - 1
	default:
		return micros
	}
}

// Rounded marks a Set whose timestamp may be a client library's clock, rounded down to a millisecond. If the column's
// newest version is later in that same millisecond, the value is stored just above it, so that the next read returns it.
func (m Mutation) Rounded() Mutation {
	m.Delta = 1
	return m
}

// IsRounded reports whether the mutation is a Set that Rounded marked.
func (m *Mutation) IsRounded() bool { return m.Kind == MutationSet && m.Delta == 1 }

// DeleteVersion removes the version of a column that has exactly this timestamp.
func DeleteVersion(family, qualifier string, timestamp int64) Mutation {
	return DeleteVersions(family, qualifier, TimeRange{Start: timestamp, End: timestamp + 1})
}

// DeleteVersions removes the versions of a column in a range of time.
func DeleteVersions(family, qualifier string, times TimeRange) Mutation {
	return Mutation{Kind: MutationDeleteVersions, Family: family, Qualifier: qualifier, Times: times}
}

// DeleteColumn removes every version of a column.
func DeleteColumn(family, qualifier string) Mutation { return DeleteColumns(family, Only(qualifier)) }

// DeleteColumns removes a range of a family's columns, at the cost of removing one.
func DeleteColumns(family string, qualifiers Range) Mutation {
	return Mutation{Kind: MutationDeleteColumns, Family: family, Qualifier: qualifiers.Start, QualifierEnd: qualifiers.End}
}

// A range with no bounds is what an empty prefix or a forgotten field gives, and in a delete it would take everything. Bounded
// puts these in its place. They start after their ends, so they are never valid, and validation can tell why they are there.
var (
	missingQualifiers = Range{Start: "\x00\x00", End: "\x00"}
	missingTimes      = TimeRange{Start: ServerTime, End: ServerTime - 1}
)

// Bounded returns a DeleteColumns or DeleteVersions that is refused if its range has no bound at all.
func (m Mutation) Bounded() Mutation {
	switch {
	case m.Kind == MutationDeleteColumns && m.Qualifiers() == Range{}:
		return DeleteColumns(m.Family, missingQualifiers)
	case m.Kind == MutationDeleteVersions && m.Times == TimeRange{}:
		m.Times = missingTimes
	}
	return m
}

// DeleteFamily removes all of the row's cells in a family.
func DeleteFamily(family string) Mutation { return DeleteColumns(family, Range{}) }

// DeleteRow removes all of the row's cells.
func DeleteRow() Mutation { return Mutation{Kind: MutationDeleteRow} }

// Increment adds to a counter kept as decimal text. A missing cell counts as zero, and overflow is an error.
func Increment(family, qualifier string, delta int64) Mutation {
	return Mutation{Kind: MutationIncrement, Family: family, Qualifier: qualifier, Delta: delta}
}

// IncrementInt64 adds to a counter kept as 8 big-endian bytes, as Bigtable does. A missing cell counts as zero, and
// one that holds decimal text is an error.
func IncrementInt64(family, qualifier string, delta int64) Mutation {
	return Mutation{Kind: MutationIncrementInt64, Family: family, Qualifier: qualifier, Delta: delta}
}

// Append adds bytes to the end of a column's newest value, as a new version.
func Append(family, qualifier, suffix string) Mutation {
	return Mutation{Kind: MutationAppend, Family: family, Qualifier: qualifier, Value: suffix}
}

// Accumulate folds a number into the version of an aggregate family's column that has this timestamp.
func Accumulate(family, qualifier string, timestamp, input int64) Mutation {
	return Mutation{Kind: MutationAggregate, Family: family, Qualifier: qualifier, Timestamp: timestamp, Delta: input}
}

// Qualifiers returns the range that a MutationDeleteColumns removes.
func (m *Mutation) Qualifiers() Range { return Range{Start: m.Qualifier, End: m.QualifierEnd} }

// Size is about the number of bytes that the mutation takes in a request.
func (m *Mutation) Size() int {
	return len(m.Family) + len(m.Qualifier) + len(m.QualifierEnd) + len(m.Value) + 8
}

func (m *Mutation) validate(table *Table) error {
	if m.Kind == MutationDeleteRow {
		return nil
	}
	family, err := table.Family(m.Family)
	if err != nil {
		return err
	}
	if m.Kind == MutationDeleteColumns {
		if m.Qualifiers() == missingQualifiers {
			return ErrInvalid.Errorf("the range holds every column; to empty family %q in the row, use DeleteFamily", m.Family)
		}
		// A bound may be the successor of the longest qualifier.
		if size := max(len(m.Qualifier), len(m.QualifierEnd)); size > MaxQualifierBytes+1 {
			return overLimit("qualifier", size, MaxQualifierBytes)
		}
		return m.Qualifiers().validate("qualifier range")
	}
	if len(m.Qualifier) > MaxQualifierBytes {
		return overLimit("qualifier", len(m.Qualifier), MaxQualifierBytes)
	}
	if len(m.Value) > MaxValueBytes {
		return overLimit("value", len(m.Value), MaxValueBytes)
	}
	if family.Typed() {
		if err := m.validateType(family); err != nil {
			return err
		}
	}
	aggregates := family.Aggregate != AggregateNone
	switch m.Kind {
	case MutationDeleteVersions:
		if m.Times == missingTimes {
			return ErrInvalid.Errorf("the range holds every version; to remove column %s, use DeleteColumn", Quote(m.Qualifier))
		}
		return m.Times.validate()
	case MutationSet:
		if aggregates && len(m.Value) != 8 {
			return ErrInvalid.Errorf("family %q is an aggregate, so its values are 8 big-endian bytes", m.Family)
		}
		return table.validateTimestamp(m.Timestamp)
	case MutationAggregate:
		if !aggregates {
			return ErrInvalid.Errorf("family %q is not an aggregate", m.Family)
		}
		return table.validateTimestamp(m.Timestamp)
	case MutationIncrement, MutationIncrementInt64, MutationAppend:
		if aggregates {
			return ErrInvalid.Errorf("family %q is an aggregate, so it takes no increments or appends", m.Family)
		}
		return nil
	}
	return ErrInvalid.Errorf("unknown kind of mutation %d", m.Kind)
}

func overLimit(what string, size, limit int) error {
	return ErrTooLarge.Errorf("%s of %d bytes is over the limit of %d", what, size, limit)
}
