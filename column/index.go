package column

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tartandb/tartan/model/codec"
)

// A set of rows is stored in whichever form is smaller. Roaring's own dense form is made for 65,536 rows.
const (
	setRoaring byte = iota
	setDense
)

// Invert returns a vector of the distinct values in v, which has at least one, and for each the stored form of the set
// of rows that have it.
func (b *Builder) Invert(v *Vector) (values *Vector, sets [][]byte, err error) {
	rowsOf := map[string]*roaring.Bitmap{}
	var value []byte
	for row := range v.Rows {
		if !v.Has(row) {
			continue
		}
		value = v.AppendValue(value[:0], row)
		rows := rowsOf[string(value)]
		if rows == nil {
			rows = roaring.New()
			rowsOf[string(value)] = rows
		}
		rows.AddInt(row)
	}
	sets = make([][]byte, len(rowsOf))
	for i, value := range slices.Sorted(maps.Keys(rowsOf)) {
		b.Add(i, value)
		if sets[i], err = encodeSet(rowsOf[value], v.Rows); err != nil {
			return nil, nil, err
		}
	}
	return b.Build(len(sets)), sets, nil
}

func encodeSet(set *roaring.Bitmap, rows int) ([]byte, error) {
	if set.RunOptimize(); set.GetSerializedSizeInBytes() > uint64(rows/8) {
		return denseSet(set, rows).AppendTo([]byte{setDense}), nil
	}
	stored, err := set.ToBytes()
	return codec.AppendText([]byte{setRoaring}, codec.String(stored)), err
}

func denseSet(set *roaring.Bitmap, rows int) Bitmap {
	dense := NewBitmap(rows)
	set.Iterate(func(row uint32) bool {
		dense.Set(int(row))
		return true
	})
	return dense
}

// RowSet is the rows that have one value.
type RowSet struct {
	dense  Bitmap
	sparse []uint32
}

// ReadRowSet reads one of the sets that Invert returned for a vector of this many rows.
func ReadRowSet(r *codec.Reader, rows int) (s RowSet, err error) {
	if r.Byte() == setDense {
		s.dense, err = ReadBitmap(r, rows)
		return s, err
	}
	set := roaring.New()
	if set.UnmarshalBinary([]byte(r.Text())) != nil || set.Validate() != nil || set.IsEmpty() || int64(set.Maximum()) >= int64(rows) {
		return s, errMalformed
	}
	if set.GetCardinality() > uint64(rows/32) {
		return RowSet{dense: denseSet(set, rows)}, nil
	}
	return RowSet{sparse: set.ToArray()}, nil
}

// KeepUnion narrows mask to the rows that are in one of the sets.
func KeepUnion(mask Bitmap, sets []*RowSet) {
	if len(sets) == 1 && sets[0].dense != nil {
		mask.And(sets[0].dense)
		return
	}
	var room [MaxRows / wordRows]uint64
	union := Bitmap(room[:len(mask)])
	for _, s := range sets {
		union.Or(s.dense)
		for _, row := range s.sparse {
			union.Set(int(row))
		}
	}
	mask.And(union)
}

// Size is about the number of bytes of memory that the set holds.
func (s *RowSet) Size() int { return 48 + 8*len(s.dense) + 4*len(s.sparse) }
