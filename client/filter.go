package client

import "time"

// These are Bigtable's row filters, under the names that its Go client gives them. A pattern is RE2 over bytes, and must match
// its whole subject.

// ChainFilters gives each filter the output of the one before.
func ChainFilters(filters ...Filter) Filter { return Filter{Kind: FilterChain, Filters: filters} }

// InterleaveFilters gives each filter the row's cells, and merges their outputs. A cell that two of them pass comes out twice.
func InterleaveFilters(filters ...Filter) Filter {
	return Filter{Kind: FilterInterleave, Filters: filters}
}

// ConditionFilter applies then if predicate passes any of the row's cells, and otherwise the other.
func ConditionFilter(predicate, then, otherwise Filter) Filter {
	return Filter{Kind: FilterCondition, Filters: []Filter{predicate, then, otherwise}}
}

// PassAllFilter passes every cell.
func PassAllFilter() Filter { return Filter{} }

// BlockAllFilter passes no cell.
func BlockAllFilter() Filter { return Filter{Kind: FilterBlockAll} }

// SinkFilter sends its input straight to the result, past the filters that follow.
func SinkFilter() Filter { return Filter{Kind: FilterSink} }

// RowKeyFilter passes the rows whose key matches an RE2 pattern as a whole.
func RowKeyFilter(pattern string) Filter { return Filter{Kind: FilterKeyRegex, Pattern: pattern} }

// RowSampleFilter passes each row with a probability between 0 and 1.
func RowSampleFilter(probability float64) Filter {
	return Filter{Kind: FilterSample, Probability: probability}
}

// FamilyFilter passes the cells whose family matches an RE2 pattern as a whole.
func FamilyFilter(pattern string) Filter { return Filter{Kind: FilterFamilyRegex, Pattern: pattern} }

// ColumnFilter passes the cells whose qualifier matches an RE2 pattern as a whole.
func ColumnFilter(pattern string) Filter { return Filter{Kind: FilterQualifierRegex, Pattern: pattern} }

// ColumnRangeFilter passes a range of one family's columns.
func ColumnRangeFilter(family string, qualifiers Range) Filter {
	return Filter{Kind: FilterColumns, Family: family, Range: qualifiers}
}

// TimestampRangeFilter passes the versions from start up to but not including end. A zero time is no bound.
func TimestampRangeFilter(start, end time.Time) Filter {
	return Filter{Kind: FilterTimes, Times: Times(start, end)}
}

// ValueFilter passes the cells whose value matches an RE2 pattern as a whole.
func ValueFilter(pattern string) Filter { return Filter{Kind: FilterValueRegex, Pattern: pattern} }

// ValueRangeFilter passes the cells whose value lies in a range of bytes. To compare numbers, use AtLeast and its like.
func ValueRangeFilter(values Range) Filter { return Filter{Kind: FilterValueRange, Range: values} }

// ValueBitmaskFilter passes the cells whose value is as long as mask, and has all its bits.
func ValueBitmaskFilter(mask string) Filter { return Filter{Kind: FilterValueBitmask, Pattern: mask} }

// CellsPerRowOffsetFilter skips the first n cells of each row.
func CellsPerRowOffsetFilter(n int) Filter { return Filter{Kind: FilterRowOffset, Count: n} }

// CellsPerRowLimitFilter passes the first n cells of each row.
func CellsPerRowLimitFilter(n int) Filter { return Filter{Kind: FilterRowLimit, Count: n} }

// LatestNFilter passes the first n cells of each column. A read gives it older versions only with Versions or AllVersions.
func LatestNFilter(n int) Filter { return Filter{Kind: FilterVersions, Count: n} }

// StripValueFilter empties each cell's value.
func StripValueFilter() Filter { return Filter{Kind: FilterStripValue} }

// LabelFilter sets each cell's Label.
func LabelFilter(label string) Filter { return Filter{Kind: FilterLabel, Pattern: label} }
