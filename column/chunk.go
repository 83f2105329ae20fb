package column

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model/codec"
)

// maxSlot bounds the slots of every type, and keeps their differences from overflowing.
const maxSlot = 1 << 62

// AppendTo appends the stored form of the statistics, which leaves out Rows.
func (s *Stats) AppendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.Count))
	dst = binary.AppendUvarint(dst, uint64(s.MisfitCount))
	var hasSum byte
	if s.HasSum {
		hasSum = 1
	}
	dst = append(dst, byte(s.Type), byte(s.Scale), hasSum)
	for _, number := range [...]int64{s.Min, s.Max, s.Sum} {
		dst = binary.AppendVarint(dst, number)
	}
	return codec.AppendText(codec.AppendText(dst, s.Texts.Start), s.Texts.End)
}

// ReadStats reads what Stats.AppendTo wrote for a vector of this many rows.
func ReadStats(r *codec.Reader, rows int) (Stats, error) {
	count, misfits := r.Uvarint(), r.Uvarint()
	s := Stats{
		Rows: rows, Count: int(count), MisfitCount: int(misfits), Type: Type(r.Byte()), Scale: int(r.Byte()),
		HasSum: r.Byte() == 1, Min: r.Varint(), Max: r.Varint(), Sum: r.Varint(),
	}
	s.Texts.Start, s.Texts.End = r.Text(), r.Text()
	if rows < 1 || rows > MaxRows || count > uint64(rows) || misfits > count || s.Type > Time || s.Scale > maxDigits ||
		s.Min > s.Max || s.Min <= -maxSlot || s.Max >= maxSlot {
		return s, errMalformed
	}
	return s, r.Err()
}

// AppendTo appends the vector's chunk: its stored form, which leaves out its Stats.
func (v *Vector) AppendTo(dst []byte) []byte {
	dst = v.Misfits.AppendTo(v.Present.AppendTo(dst))
	if v.Misfits != nil {
		dst = v.misfitValues.AppendTo(dst)
	}
	switch {
	case v.Plain != nil:
		return v.Plain.AppendTo(append(dst, 0))
	case v.Dictionary != nil:
		dst = v.Dictionary.AppendTo(append(dst, 1))
	case v.Type == Decimal:
		dst = v.places.AppendTo(dst)
	case v.Type == Time:
		dst = codec.AppendText(append(dst, v.format.separator, byte(v.format.digits)), v.format.zone)
	}
	return v.slots.AppendTo(dst)
}

// ReadVector reads a chunk. The vector shares the reader's memory.
func ReadVector(r *codec.Reader, stats Stats) (*Vector, error) {
	v := &Vector{Stats: stats}
	if err := v.readRows(r); err != nil {
		return nil, err
	}
	var err error
	switch v.Type {
	case Text:
		err = v.readText(r)
	case Decimal:
		v.places, err = ReadInts(r, v.Rows, 0, maxDigits)
	case Time:
		v.format = timeFormat{separator: r.Byte(), digits: int(r.Byte()), zone: r.Text()}
		if v.format.digits > maxTickDigits || len(v.format.zone) > maxZoneLength {
			err = errMalformed
		}
	}
	if err == nil && v.HasSlots() {
		v.slots, err = ReadInts(r, v.Rows, v.Min, v.Max)
	}
	return v, err
}

// readRows reads which rows are present and which are misfits.
func (v *Vector) readRows(r *codec.Reader) (err error) {
	if v.Present, err = ReadBitmap(r, v.Rows); err != nil {
		return err
	}
	if v.Misfits, err = ReadBitmap(r, v.Rows); err != nil {
		return err
	}
	if (v.Present == nil && v.Count != v.Rows) || (v.Present != nil && v.Count != v.Present.Count()) ||
		v.Misfits.Count() != v.MisfitCount {
		return errMalformed
	}
	if v.Misfits == nil {
		return nil
	}
	values, err := ReadStrings(r)
	if err != nil || values.Len() != v.MisfitCount || v.Type == Text {
		return errMalformed
	}
	v.setMisfits(values)
	return nil
}

func (v *Vector) readText(r *codec.Reader) error {
	hasDictionary := r.Byte() == 1
	values, err := ReadStrings(r)
	switch {
	case err != nil:
		return err
	case hasDictionary && v.Min == 0 && v.Max == int64(values.Len()-1):
		v.Dictionary = values
	case !hasDictionary && values.Len() == v.Rows:
		v.Plain = values
	default:
		return errMalformed
	}
	return nil
}
