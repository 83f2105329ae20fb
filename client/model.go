package client

import (
	"time"

	"github.com/tartandb/tartan/model"
)

// The options of a family, and what a FamilyChange can do.
const (
	LayoutAuto      = model.LayoutAuto
	LayoutRow       = model.LayoutRow
	LayoutColumn    = model.LayoutColumn
	LayoutBoth      = model.LayoutBoth
	CompressionFast = model.CompressionFast
	CompressionHigh = model.CompressionHigh
	CompressionNone = model.CompressionNone
	AggregateSum    = model.AggregateSum
	AggregateMin    = model.AggregateMin
	AggregateMax    = model.AggregateMax
	FamilyPut       = model.FamilyPut
	FamilyCreate    = model.FamilyCreate
	FamilyUpdate    = model.FamilyUpdate
	FamilyDrop      = model.FamilyDrop
)

// The kinds of Filter.
const (
	FilterPassAll        = model.FilterPassAll
	FilterBlockAll       = model.FilterBlockAll
	FilterChain          = model.FilterChain
	FilterInterleave     = model.FilterInterleave
	FilterCondition      = model.FilterCondition
	FilterSink           = model.FilterSink
	FilterKeyRegex       = model.FilterKeyRegex
	FilterSample         = model.FilterSample
	FilterFamilyRegex    = model.FilterFamilyRegex
	FilterQualifierRegex = model.FilterQualifierRegex
	FilterColumns        = model.FilterColumns
	FilterTimes          = model.FilterTimes
	FilterValueRegex     = model.FilterValueRegex
	FilterValueRange     = model.FilterValueRange
	FilterValueBitmask   = model.FilterValueBitmask
	FilterRowOffset      = model.FilterRowOffset
	FilterRowLimit       = model.FilterRowLimit
	FilterVersions       = model.FilterVersions
	FilterStripValue     = model.FilterStripValue
	FilterLabel          = model.FilterLabel
)

// The kinds of Mutation.
const (
	MutationSet            = model.MutationSet
	MutationDeleteVersions = model.MutationDeleteVersions
	MutationDeleteColumns  = model.MutationDeleteColumns
	MutationDeleteRow      = model.MutationDeleteRow
	MutationIncrement      = model.MutationIncrement
	MutationIncrementInt64 = model.MutationIncrementInt64
	MutationAppend         = model.MutationAppend
	MutationAggregate      = model.MutationAggregate
)

// The kinds of Value.
const (
	KindNull   = model.KindNull
	KindText   = model.KindText
	KindNumber = model.KindNumber
	KindBool   = model.KindBool
)

// The kinds of failure, for errors.Is.
const (
	ErrInvalid            = model.ErrInvalid
	ErrNotFound           = model.ErrNotFound // no such table or family; a missing row is ErrNoRow
	ErrAlreadyExists      = model.ErrAlreadyExists
	ErrFailedPrecondition = model.ErrFailedPrecondition // the stored state forbids the request
	ErrTooLarge           = model.ErrTooLarge           // past a stated limit; a retry cannot succeed
	ErrBusy               = model.ErrBusy               // too much concurrent work; nothing was done
	ErrUnavailable        = model.ErrUnavailable        // nothing was written, and a retry is safe
	ErrOutcomeUnknown     = model.ErrOutcomeUnknown     // the write may or may not apply
	ErrDiskFull           = model.ErrDiskFull
	ErrCorrupt            = model.ErrCorrupt // stored bytes are damaged
	ErrUnauthenticated    = model.ErrUnauthenticated
	ErrPermissionDenied   = model.ErrPermissionDenied
	ErrCanceled           = model.ErrCanceled
	ErrDeadlineExceeded   = model.ErrDeadlineExceeded
	ErrInternal           = model.ErrInternal
)

// Prefix returns the range of keys or qualifiers that begin with prefix.
func Prefix(prefix string) Range { return model.Prefix(prefix) }

// After returns the smallest key that is greater than key, to make a Range's start exclusive or its end inclusive.
func After(key string) string { return model.After(key) }

// Timestamp returns a time in microseconds since 1970, as Accumulate and DeleteVersion take it. The zero time stands for the
// server's.
func Timestamp(t time.Time) int64 { return model.Timestamp(t) }

// Times returns the timestamps from start up to but not including end. A zero time is no bound.
func Times(start, end time.Time) TimeRange {
	times := TimeRange{Start: max(start.UnixMicro(), 0)}
	if !end.IsZero() {
		if times.End = end.UnixMicro(); times.End <= 0 {
			return TimeRange{Start: 1, End: 1} // nothing is that old, and a zero End would be no bound
		}
	}
	return times
}

// Set stores a value at the server's time. Use Mutation.AtTime to choose the timestamp.
func Set(family, qualifier, value string) Mutation { return model.Set(family, qualifier, value) }

// Increment adds to a counter kept as decimal text. A missing cell counts as zero, and overflow is an error.
func Increment(family, qualifier string, delta int64) Mutation {
	return model.Increment(family, qualifier, delta)
}

// IncrementInt64 adds to a counter kept as 8 big-endian bytes, as Bigtable does.
func IncrementInt64(family, qualifier string, delta int64) Mutation {
	return model.IncrementInt64(family, qualifier, delta)
}

// Append adds bytes to the end of a column's newest value, as a new version.
func Append(family, qualifier, suffix string) Mutation {
	return model.Append(family, qualifier, suffix)
}

// Accumulate folds a number into the version of an aggregate family's column that has this timestamp.
func Accumulate(family, qualifier string, timestamp, input int64) Mutation {
	return model.Accumulate(family, qualifier, timestamp, input)
}

// DeleteVersion removes the version of a column that has exactly this timestamp.
func DeleteVersion(family, qualifier string, timestamp int64) Mutation {
	return model.DeleteVersion(family, qualifier, timestamp)
}

// DeleteVersions removes the versions of a column in a range of time. A write with the zero TimeRange is refused: removing
// every version takes DeleteColumn.
func DeleteVersions(family, qualifier string, times TimeRange) Mutation {
	return model.DeleteVersions(family, qualifier, times).Bounded()
}

// DeleteColumn removes every version of a column.
func DeleteColumn(family, qualifier string) Mutation { return model.DeleteColumn(family, qualifier) }

// DeleteColumns removes a range of a family's columns, at the cost of removing one. A write with the range of all columns,
// which an empty prefix gives, is refused: that takes DeleteFamily.
func DeleteColumns(family string, qualifiers Range) Mutation {
	return model.DeleteColumns(family, qualifiers).Bounded()
}

// DeleteFamily removes all of the row's cells in a family.
func DeleteFamily(family string) Mutation { return model.DeleteFamily(family) }

// DeleteRow removes all of the row's cells.
func DeleteRow() Mutation { return model.DeleteRow() }
