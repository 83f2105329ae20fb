package scan

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
)

// verdict is what a condition says of the values of a bitmap index. Most of a column's chunks have the same values.
type verdict struct {
	index  *sstable.BitmapIndex
	chosen column.Bitmap
	exact  bool
	name   string
}

// useBitmapIndex narrows a batch by one of the conditions, if the holder's chunk of that column has an index.
func (r *reader) useBitmapIndex(b *Batch, number int, h *holder) error {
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
	v := r.verdicts[number].Load()
	if v == nil || !v.index.SameValues(index) {
		v = &verdict{index: index, chosen: column.FullBitmap(index.Values.Rows), name: "bitmap " + c.Family + "." + c.Qualifier}
		v.exact = condition.Narrow(index.Values, v.chosen)
		r.verdicts[number].Store(v)
	}
	if v.exact {
		b.settled = append(b.settled, number)
	}
	r.usedIndex(v.name)
	return index.Keep(b.Live, v.chosen, &r.access)
}
