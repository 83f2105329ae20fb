package bigtable

import (
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const maxFilterBytes = 20480

// rowFilter translates a request's filter. A nil one passes everything.
func rowFilter(f *bigtablepb.RowFilter) (model.Filter, error) {
	if f == nil {
		return model.Filter{}, nil
	}
	if size := proto.Size(f); size > maxFilterBytes {
		return model.Filter{}, invalid("filter of %d bytes is over the limit of %d", size, maxFilterBytes)
	}
	return filterPart(f)
}

func filterPart(part *bigtablepb.RowFilter) (model.Filter, error) {
	switch f := part.GetFilter().(type) {
	case *bigtablepb.RowFilter_Chain_:
		return composite(model.FilterChain, f.Chain.GetFilters()...)
	case *bigtablepb.RowFilter_Interleave_:
		return composite(model.FilterInterleave, f.Interleave.GetFilters()...)
	case *bigtablepb.RowFilter_Condition_:
		c := f.Condition
		return composite(model.FilterCondition, c.GetPredicateFilter(), orBlockAll(c.GetTrueFilter()), orBlockAll(c.GetFalseFilter()))
	case *bigtablepb.RowFilter_Sink:
		return flagFilter(model.FilterSink, "sink", f.Sink)
	case *bigtablepb.RowFilter_PassAllFilter:
		return flagFilter(model.FilterPassAll, "pass_all_filter", f.PassAllFilter)
	case *bigtablepb.RowFilter_BlockAllFilter:
		return flagFilter(model.FilterBlockAll, "block_all_filter", f.BlockAllFilter)
	case *bigtablepb.RowFilter_StripValueTransformer:
		return flagFilter(model.FilterStripValue, "strip_value_transformer", f.StripValueTransformer)
	case *bigtablepb.RowFilter_RowKeyRegexFilter:
		return model.Filter{Kind: model.FilterKeyRegex, Pattern: codec.String(f.RowKeyRegexFilter)}, nil
	case *bigtablepb.RowFilter_FamilyNameRegexFilter:
		return model.Filter{Kind: model.FilterFamilyRegex, Pattern: f.FamilyNameRegexFilter}, nil
	case *bigtablepb.RowFilter_ColumnQualifierRegexFilter:
		return model.Filter{Kind: model.FilterQualifierRegex, Pattern: codec.String(f.ColumnQualifierRegexFilter)}, nil
	case *bigtablepb.RowFilter_ValueRegexFilter:
		return model.Filter{Kind: model.FilterValueRegex, Pattern: codec.String(f.ValueRegexFilter)}, nil
	case *bigtablepb.RowFilter_ValueBitmaskFilter:
		return model.Filter{Kind: model.FilterValueBitmask, Pattern: codec.String(f.ValueBitmaskFilter.GetMask())}, nil
	case *bigtablepb.RowFilter_ApplyLabelTransformer:
		return model.Filter{Kind: model.FilterLabel, Pattern: f.ApplyLabelTransformer}, nil
	case *bigtablepb.RowFilter_RowSampleFilter:
		return model.Filter{Kind: model.FilterSample, Probability: f.RowSampleFilter}, nil
	case *bigtablepb.RowFilter_ColumnRangeFilter:
		r := f.ColumnRangeFilter
		return rangeFilter(model.Filter{Kind: model.FilterColumns, Family: r.GetFamilyName()}, "column",
			bounds{r.GetStartQualifierClosed(), r.GetStartQualifierOpen(), r.GetEndQualifierClosed(), r.GetEndQualifierOpen()})
	case *bigtablepb.RowFilter_ValueRangeFilter:
		r := f.ValueRangeFilter
		return rangeFilter(model.Filter{Kind: model.FilterValueRange}, "value",
			bounds{r.GetStartValueClosed(), r.GetStartValueOpen(), r.GetEndValueClosed(), r.GetEndValueOpen()})
	case *bigtablepb.RowFilter_TimestampRangeFilter:
		return model.Filter{Kind: model.FilterTimes, Times: timeRange(f.TimestampRangeFilter)}, nil
	case *bigtablepb.RowFilter_CellsPerRowOffsetFilter:
		return model.Filter{Kind: model.FilterRowOffset, Count: int(f.CellsPerRowOffsetFilter)}, nil
	case *bigtablepb.RowFilter_CellsPerRowLimitFilter:
		return model.Filter{Kind: model.FilterRowLimit, Count: int(f.CellsPerRowLimitFilter)}, nil
	case *bigtablepb.RowFilter_CellsPerColumnLimitFilter:
		return model.Filter{Kind: model.FilterVersions, Count: int(f.CellsPerColumnLimitFilter)}, nil
	}
	// A kind from a later version of the protocol must not be taken for the empty filter, which passes everything.
	if proto.Size(part) > 0 {
		return model.Filter{}, unsupported("this kind of filter")
	}
	return model.Filter{}, nil
}

func composite(kind model.FilterKind, parts ...*bigtablepb.RowFilter) (model.Filter, error) {
	f := model.Filter{Kind: kind, Filters: make([]model.Filter, len(parts))}
	for i, part := range parts {
		var err error
		if f.Filters[i], err = filterPart(part); err != nil {
			return f, err
		}
	}
	return f, nil
}

func orBlockAll(branch *bigtablepb.RowFilter) *bigtablepb.RowFilter {
	if branch == nil {
		return &bigtablepb.RowFilter{Filter: &bigtablepb.RowFilter_BlockAllFilter{BlockAllFilter: true}}
	}
	return branch
}

func flagFilter(kind model.FilterKind, field string, value bool) (model.Filter, error) {
	if !value {
		return model.Filter{}, invalid("%s must be true if it is set", field)
	}
	return model.Filter{Kind: kind}, nil
}
