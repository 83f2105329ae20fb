package column

import (
	"slices"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tartandb/tartan/model/codec"
)

// Index is a bitmap index of one vector. A condition is tested on Values alone, and Rows gives where it holds.
type Index struct {
	Values  *Vector  // a row for each distinct value
	bitmaps *Strings // for each of those, the rows that have it, in roaring's portable format
	rows    int
}

// NewIndex indexes a vector that has at least one value.
func NewIndex(v *Vector) (*Index, error) {
	rowsOf := map[string]*roaring.Bitmap{}
	var distinct []string
	var value []byte
	for row := range v.Rows {
		if !v.Has(row) {
			continue
		}
		value = v.AppendValue(value[:0], row)
		rows := rowsOf[string(value)]
		if rows == nil {
			rows, distinct = roaring.New(), append(distinct, string(value))
			rowsOf[distinct[len(distinct)-1]] = rows
		}
		rows.AddInt(row)
	}
	slices.Sort(distinct)
	var values Builder
	bitmaps := make([]string, len(distinct))
	for i, value := range distinct {
		values.Add(i, value)
		rowsOf[value].RunOptimize()
		stored, err := rowsOf[value].ToBytes()
		if err != nil {
			return nil, err
		}
		bitmaps[i] = codec.String(stored)
	}
	return &Index{Values: values.Build(len(distinct)), bitmaps: NewStrings(bitmaps), rows: v.Rows}, nil
}

// Rows returns the indexed vector's rows that hold one of the chosen rows of Values.
func (x *Index) Rows(chosen Bitmap) (Bitmap, error) {
	rows := NewBitmap(x.rows)
	var dense [MaxRows / wordRows]uint64
	for i := range chosen.All() {
		bitmap, err := x.bitmap(i)
		if err != nil {
			return nil, err
		}
		bitmap.WriteDenseTo(dense[:])
		rows.Or(dense[:len(rows)])
	}
	return rows, nil
}

func (x *Index) bitmap(i int) (*roaring.Bitmap, error) {
	stored, bitmap := x.bitmaps.At(i), roaring.New()
	_, err := bitmap.FromBuffer(unsafe.Slice(unsafe.StringData(stored), len(stored))) // which roaring never writes
	return bitmap, err
}

// Size is about the number of bytes of memory that the index holds.
func (x *Index) Size() int { return x.Values.Size() + x.bitmaps.Size() }

// AppendTo appends the stored form of the index.
func (x *Index) AppendTo(dst []byte) []byte {
	return x.Values.AppendTo(x.Values.Stats.AppendTo(x.bitmaps.AppendTo(dst)))
}

// ReadIndex reads what AppendTo wrote for a vector of this many rows.
func ReadIndex(r *codec.Reader, rows int) (x *Index, err error) {
	x = &Index{rows: rows}
	if x.bitmaps, err = ReadStrings(r); err != nil {
		return nil, err
	}
	for i := range x.bitmaps.Len() {
		bitmap, err := x.bitmap(i)
		if err != nil || bitmap.Validate() != nil || bitmap.IsEmpty() || int64(bitmap.Maximum()) >= int64(rows) {
			return nil, errMalformed
		}
	}
	stats, err := ReadStats(r, x.bitmaps.Len())
	if err != nil {
		return nil, err
	}
	x.Values, err = ReadVector(r, stats)
	return x, err
}
