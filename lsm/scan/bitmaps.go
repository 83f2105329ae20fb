package scan

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
)

// indexMatch is what a condition says of the values of a bitmap index. Most of a column's chunks have the same values.
type indexMatch struct {
	index  *sstable.BitmapIndex
	chosen column.Bitmap
	exact  bool
	name   string
}

// useBitmapIndex narrows a batch by one of the conditions, if the overlap's chunk of that column has an index.
func (r *reader) useBitmapIndex(b *Batch, number int, h *overlap) error {
	condition := &r.request.Conditions[number]
	c := r.request.Columns[condition.Column]
	chunk := h.chunk(c.Qualifier)
	if chunk == nil || b.Live.Empty() {
		return nil
	}
	index, err := chunk.Index(&r.access)
	if index == nil {
		return err
	}
	v := r.indexMatches[number].Load()
	if v == nil || !v.index.SameValues(index) {
		v = &indexMatch{index: index, chosen: column.FullBitmap(index.Values.Rows), name: "bitmap " + c.Family + "." + c.Qualifier}
		v.exact = condition.Narrow(index.Values, v.chosen)
		r.indexMatches[number].Store(v)
	}
	if v.exact {
		b.settled = append(b.settled, number)
	}
	r.usedIndex(v.name)
	return index.Keep(b.Live, v.chosen, &r.access)
}
