package sstable

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/layer"
)

// spans are sorted, disjoint tombstones.
type spans []layer.Span

func (s spans) After(key layer.Key) (layer.Span, bool, error) {
	i := slices.IndexFunc(s, func(span layer.Span) bool { return key.Less(&span.End) })
	if i < 0 {
		return layer.Span{}, false, nil
	}
	return s[i], true, nil
}

func TestDeletedRowsAndCutsMatchTheirTombstones(t *testing.T) {
	qualifiers := []string{"", "a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		var keys []string
		var bounds []layer.Key
		for n := range rapid.IntRange(1, 40).Draw(t, "rows") {
			row := fmt.Sprintf("r%02d", n)
			if n == 0 || rapid.Bool().Draw(t, "listed") {
				keys = append(keys, row)
			}
			for _, q := range qualifiers {
				bounds = append(bounds, layer.ColumnStart(row, q), layer.Key{Row: row, Qualifier: q, Timestamp: 5}, layer.ColumnEnd(row, q))
			}
			bounds = append(bounds, layer.RowEnd(row))
		}
		var tombstones spans
		step := rapid.IntRange(1, rapid.SampledFrom([]int{4, 12, 60}).Draw(t, "most"))
		for start := step.Draw(t, "gap") - 1; ; {
			end := start + step.Draw(t, "length")
			if end >= len(bounds) {
				break
			}
			tombstones, start = append(tombstones, layer.Span{Start: bounds[start], End: bounds[end]}), end+step.Draw(t, "gap")
		}
		deleted, err := RowsDeleted(column.NewStrings(keys), tombstones)
		if err != nil || len(deleted.Cuts) > mostCuts+1 {
			t.Fatalf("there are %d cuts, and the error %v", len(deleted.Cuts), err)
		}
		for row, key := range keys {
			for _, q := range qualifiers {
				surely := deleted.Covered != nil && deleted.Covered.Has(row)
				perhaps := surely
				for _, cut := range deleted.Cuts {
					if cut.Rows.Has(row) && cut.Qualifiers.Contains(q) {
						surely, perhaps = surely || cut.Whole, true
					}
				}
				for _, timestamp := range []int64{9, 1} {
					cell := layer.Key{Row: key, Qualifier: q, Timestamp: timestamp}
					masked := slices.ContainsFunc(tombstones, func(s layer.Span) bool { return !cell.Less(&s.Start) && cell.Less(&s.End) })
					if (surely && !masked) || (masked && !perhaps) {
						t.Fatalf("%v is masked: %v, but surely: %v, and perhaps: %v", cell, masked, surely, perhaps)
					}
				}
			}
		}
	})
}
