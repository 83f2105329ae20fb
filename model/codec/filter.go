package codec

import (
	"encoding/binary"
	"math"

	"github.com/tartandb/tartan/model"
)

// The flags of a filter: which of its fields follow.
const (
	filterPattern = 1 << iota
	filterFamily
	filterRange
	filterTimes
	filterCount
	filterProbability
	filterFilters
	filterFlags = 1<<iota - 1
)

const (
	// maxFilters is the most nested filters in one request.
	maxFilters = 1_000_000
	// maxNesting bounds recursion. It is well past the model's limit, whose enforcement is left to the store.
	maxNesting = 5 * model.MaxFilterDepth
)

func appendFilter(dst []byte, f *model.Filter) []byte {
	flags := flag(f.Pattern != "", filterPattern) | flag(f.Family != "", filterFamily) |
		flag(f.Range != model.Range{}, filterRange) | flag(f.Times != model.TimeRange{}, filterTimes) |
		flag(f.Count != 0, filterCount) | flag(f.Probability != 0, filterProbability) |
		flag(len(f.Filters) > 0, filterFilters)
	dst = append(dst, byte(f.Kind), flags)
	if flags&filterPattern != 0 {
		dst = AppendText(dst, f.Pattern)
	}
	if flags&filterFamily != 0 {
		dst = AppendText(dst, f.Family)
	}
	if flags&filterRange != 0 {
		dst = appendRange(dst, f.Range)
	}
	if flags&filterTimes != 0 {
		dst = appendTimes(dst, f.Times)
	}
	if flags&filterCount != 0 {
		dst = binary.AppendVarint(dst, int64(f.Count))
	}
	if flags&filterProbability != 0 {
		dst = binary.AppendUvarint(dst, math.Float64bits(f.Probability))
	}
	if flags&filterFilters != 0 {
		dst = appendCount(dst, len(f.Filters))
		for i := range f.Filters {
			dst = appendFilter(dst, &f.Filters[i])
		}
	}
	return dst
}

func readFilter(r *Reader, nested *quota, depth int) model.Filter {
	if depth > maxNesting {
		r.Fail(model.ErrTooLarge.Errorf("filter is nested deeper than the limit of %d", model.MaxFilterDepth))
	}
	f := model.Filter{Kind: model.FilterKind(r.Byte())}
	flags := r.flags(filterFlags)
	if flags&filterPattern != 0 {
		f.Pattern = r.Text()
	}
	if flags&filterFamily != 0 {
		f.Family = r.Text()
	}
	if flags&filterRange != 0 {
		f.Range = readRange(r)
	}
	if flags&filterTimes != 0 {
		f.Times = readTimes(r)
	}
	if flags&filterCount != 0 {
		f.Count = int(r.Varint())
	}
	if flags&filterProbability != 0 {
		f.Probability = math.Float64frombits(r.Uvarint())
	}
	if flags&filterFilters != 0 {
		for left := nested.count(r); left > 0 && r.Err() == nil; left-- {
			f.Filters = append(f.Filters, readFilter(r, nested, depth+1))
		}
	}
	return f
}
