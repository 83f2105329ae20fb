package model

// FilterKind says what a Filter does. The values are stored in the log.
type FilterKind uint8

// The kinds of filter, each with the fields that it reads. They are Bigtable's row filters. A Pattern is RE2 over
// bytes, and must match its whole subject.
const (
	FilterPassAll FilterKind = iota
	FilterBlockAll
	FilterChain          // Filters: each takes the output of the one before
	FilterInterleave     // Filters: each takes the input; their outputs are merged, duplicates kept
	FilterCondition      // Filters: exactly a predicate, the filter for when it passes a cell, and the one for when not
	FilterSink           // sends its input straight to the result
	FilterKeyRegex       // Pattern
	FilterSample         // Probability that a row is kept
	FilterFamilyRegex    // Pattern
	FilterQualifierRegex // Pattern
	FilterColumns        // Family, Range of qualifiers
	FilterTimes          // Times
	FilterValueRegex     // Pattern
	FilterValueRange     // Range
	FilterValueBitmask   // Pattern: the mask, all of whose bits a value of the same length must have
	FilterRowOffset      // Count of cells skipped in each row
	FilterRowLimit       // Count of cells kept in each row
	FilterVersions       // Count of cells kept in each column
	FilterStripValue
	FilterLabel // Pattern: the label
)

// Filter turns the cells of a row into other cells. The zero Filter passes everything. Package filter runs it.
type Filter struct {
	Kind        FilterKind
	Filters     []Filter
	Pattern     string
	Family      string
	Range       Range
	Times       TimeRange
	Count       int
	Probability float64
}

// Size is about the number of bytes that the filter takes in a request.
func (f *Filter) Size() int {
	size := 8 + len(f.Pattern) + len(f.Family) + len(f.Range.Start) + len(f.Range.End)
	for i := range f.Filters {
		size += f.Filters[i].Size()
	}
	return size
}
