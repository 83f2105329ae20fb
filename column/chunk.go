package column

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

// The flags of stored statistics.
const (
	flagSum = 1 << iota
	flagUTC // of a Time, whose scale is then the digits of a tick
)

// AppendTo appends the stored form of the statistics, which leaves out Rows.
func (s *Stats) AppendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.Count))
	dst = binary.AppendUvarint(dst, uint64(s.MisfitCount))
	scale, flags := byte(s.Scale), byte(0)
	if s.HasSum {
		flags = flagSum
	} else if s.ticks.utc {
		scale, flags = s.ticks.digits, flagUTC
	}
	dst = append(dst, byte(s.Type), scale, flags)
	for _, number := range [...]int64{s.Min, s.Max, s.Sum} {
		dst = binary.AppendVarint(dst, number)
	}
	return codec.AppendText(codec.AppendText(dst, s.Texts.Start), s.Texts.End)
}

// ReadStats reads what Stats.AppendTo wrote for a vector of this many rows.
func ReadStats(r *codec.Reader, rows int) (Stats, error) {
	count, misfits := r.Uvarint(), r.Uvarint()
	s := Stats{Rows: rows, Count: int(count), MisfitCount: int(misfits), Type: Type(r.Byte())}
	scale, flags := r.Byte(), r.Byte()
	s.Min, s.Max, s.Sum, s.Texts.Start, s.Texts.End = r.Varint(), r.Varint(), r.Varint(), r.Text(), r.Text()
	switch {
	case s.Type == Decimal && flags <= flagSum && scale <= maxDigits, s.Type == Int64 && flags <= flagSum && scale == 0:
		s.Scale, s.HasSum = int(scale), flags == flagSum
	case s.Type == Time && flags == flagUTC && scale <= maxTickDigits:
		s.ticks = ticks{digits: scale, utc: true, known: true}
	case s.Type > Float || flags != 0 || scale != 0:
		return s, errMalformed
	case s.Type == Time:
		s.inferTicks()
	}
	if low, high := s.slotLimits(); rows < 1 || rows > MaxRows || count > uint64(rows) || misfits > count ||
		s.Min > s.Max || s.Min < low || s.Max > high {
		return s, errMalformed
	}
	return s, r.Err()
}

// slotLimits bounds the slots that a Builder gives to the type.
func (s *Stats) slotLimits() (low, high int64) {
	switch {
	case s.Type == Float:
		return datatype.FloatKey(math.Inf(-1)), datatype.FloatKey(math.NaN())
	case s.ticks.utc || (s.Type == Decimal && s.Scale == 0):
		return math.MinInt64, math.MaxInt64
	}
	return 1 - 1<<62, 1<<62 - 1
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
	case v.Type == Decimal || v.Type == Float:
		dst = v.places.AppendTo(dst)
	case v.ticks.utc:
		dst = append(dst, byte(len(v.format)))
		for _, style := range v.format {
			dst = binary.AppendVarint(codec.AppendText(append(dst, style.separator), style.zone), style.shift)
		}
		dst = v.places.AppendTo(dst)
	case v.Type == Time:
		dst = codec.AppendText(append(dst, v.format[0].separator, v.ticks.digits), v.format[0].zone)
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
		err = v.readTimeStyles(r)
	case Float:
		v.places, err = ReadInts(r, v.Rows, 0, int64(floatSpellings-1))
	}
	if err == nil && v.HasSlots() {
		v.slots, err = readSlots(r, v.Rows, v.Min, v.Max)
	}
	if v.Dictionary != nil && v.Dictionary.prefixed {
		// The dictionary has moved to memory of its own, and the codes alone must not keep the whole chunk alive.
		v.slots.values.codes, v.slots.marks.codes = strings.Clone(v.slots.values.codes), strings.Clone(v.slots.marks.codes)
	}
	return v, err
}

func (v *Vector) readTimeStyles(r *codec.Reader) (err error) {
	if v.ticks.utc {
		v.format = make([]timeStyle, r.Byte())
		for i := range v.format {
			v.format[i] = timeStyle{separator: r.Byte(), zone: r.Text(), shift: r.Varint()}
		}
		v.places, err = ReadInts(r, v.Rows, 0, int64(len(v.format))*styleStep-1)
	} else if separator, digits := r.Byte(), int(r.Byte()); digits <= maxLocalDigits {
		v.setLocalStyle(timeStyle{separator: separator, zone: r.Text()}, digits)
	}
	if len(v.format) == 0 || slices.ContainsFunc(v.format, func(s timeStyle) bool { return len(s.zone) > maxZoneLength }) {
		return errMalformed
	}
	return err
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
