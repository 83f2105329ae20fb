// Package column encodes one column of a group of rows, and filters and reads it without decoding it.
//
// Values are bytes. A Builder finds the type that most of them have, turns each into an integer, its slot, from which
// the same bytes can be printed, and keeps the misfits as they are. For example, these five rows make a Decimal at Scale 2:
//
//	value   1.5   2.25  NA      (absent)  3
//	slot    150   225   misfit  -         300
//
// The slots are bit-packed, and x > 2 is a test of packed codes against a range. A Type describes one vector's storage, and
// is not a column's type in SQL: the next group of the same column may have another. The package sees only memory, never
// files.
package column

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// MaxRows is the most rows in a Vector.
const MaxRows = 1 << 16

var errMalformed = errors.New("malformed column chunk")

// Type says what a vector's slots mean.
type Type uint8

// The types. Their numbers are stored. Slots order as the values that they stand for do.
const (
	Text    Type = iota // a slot is a position in the Dictionary; with no Dictionary there are no slots
	Decimal             // decimal text; a slot is the number times 10^Scale, which is any int64 at Scale 0, and else has at most 18 digits
	Int64               // 8 big-endian bytes
	Date                // 2006-01-02; a slot is days since 1970
	Time                // a date, a time of day and perhaps a zone; a slot is ticks since 1970, as Stats.Instants says
	Float               // a float64 in its shortest digits; a slot is its datatype.FloatKey
)

func (t Type) String() string {
	return [...]string{"text", "decimal", "int64", "date", "time", "float"}[t]
}

// Stats describes a vector. Files keep it apart from the values, so that a query can often leave those unread.
type Stats struct {
	Rows        int
	Count       int // rows that have a value, misfits included
	MisfitCount int
	Type        Type
	Scale       int
	Min, Max    int64 // of the slots of the values that fit; with a Dictionary, its first and last positions
	Sum         int64
	HasSum      bool        // the type is Decimal or Int64, and Sum did not overflow
	Texts       model.Range // holds the bytes of every value

	ticks ticks // of a Time
}

// Hull returns statistics that bound the rows of both a and b, with no Sum. It is nil if either is, or if their slots
// cannot be compared.
func Hull(a, b *Stats) *Stats {
	if a == nil || b == nil || a.Type != b.Type || a.Scale != b.Scale {
		return nil
	}
	hull := &Stats{
		Rows: a.Rows + b.Rows, Count: a.Count + b.Count, MisfitCount: a.MisfitCount + b.MisfitCount,
		Type: a.Type, Scale: a.Scale, Min: min(a.Min, b.Min), Max: max(a.Max, b.Max),
	}
	if a.ticks.known == b.ticks.known && a.ticks.digits == b.ticks.digits && a.ticks.east == b.ticks.east {
		hull.ticks = a.ticks
	}
	hull.Texts = rangeHull(a.Texts, b.Texts)
	return hull
}

// Vector is the values of one column in a group of rows. It is immutable.
//
// Unless it is Plain, every row has a slot from Min to Max, even a row that is absent or a misfit, whose slot means
// nothing. So a loop over slots needs no branch.
type Vector struct {
	Stats
	Present    Bitmap   // the rows that have a value; nil if all do
	Misfits    Bitmap   // the rows whose value is not of the Type; nil if none is
	Dictionary *Strings // sorted and distinct
	Plain      *Strings // each row's value, when the type is Text and there is no Dictionary

	slots        Ints
	places       Ints        // each row's spelling; for a Decimal, the fewest digits to print after the point
	format       []timeStyle // of a Time
	misfitRows   []int32
	misfitValues *Strings
	hashes       *hashes
}

// Absent returns a vector in which no row has a value.
func Absent(rows int) *Vector {
	zeros := ConstantInts(rows, 0)
	return &Vector{Stats: Stats{Rows: rows, Type: Decimal, HasSum: true}, Present: NewBitmap(rows), slots: zeros, places: zeros}
}

// Sorted returns a Plain vector of strings that ascend, such as row keys.
func Sorted(values *Strings) *Vector {
	rows := values.Len()
	return &Vector{Stats: Stats{Rows: rows, Count: rows, Texts: textRange(values.At(0), values.At(rows-1))}, Plain: values}
}

// Has reports whether the row has a value.
func (v *Vector) Has(row int) bool { return v.Present == nil || v.Present.Has(row) }

func (v *Vector) isMisfit(row int) bool { return v.Misfits != nil && v.Misfits.Has(row) }

// HasSlots reports whether the methods that deal in slots may be called.
func (v *Vector) HasSlots() bool { return v.Plain == nil }

// Canonical reports whether equal slots stand for equal bytes, which a mix such as 1.5 and 1.50 breaks.
func (v *Vector) Canonical() bool { return v.places.constant() }

// Slot returns one row's slot.
func (v *Vector) Slot(row int) int64 { return v.slots.At(row) }

// Slots fills dst with the slots of the rows that start at from. It is quickest when from is a multiple of 64.
func (v *Vector) Slots(dst []int64, from int) { v.slots.Unpack(dst, from) }

// AllSlots returns the slot of every row. The caller must not change them.
func (v *Vector) AllSlots() []int64 {
	if v.slots.flat != nil {
		return v.slots.flat
	}
	slots := make([]int64, v.Rows)
	v.Slots(slots, 0)
	return slots
}

// SlotsAt puts the slots of rows at the start of dst. It is quickest when they ascend.
func (v *Vector) SlotsAt(dst []int64, rows []int32) { v.slots.gather(dst, rows) }

// Stored returns the value of a row that has one, if the vector holds its bytes. Otherwise they must be printed.
func (v *Vector) Stored(row int) (value string, stored bool) {
	switch {
	case v.Plain != nil:
		return v.Plain.At(row), true
	case v.Dictionary != nil:
		return v.Dictionary.At(int(v.slots.At(row))), true
	case v.isMisfit(row):
		i, _ := slices.BinarySearch(v.misfitRows, int32(row))
		return v.misfitValues.At(i), true
	}
	return "", false
}

// MaxPrintedBytes is the longest value that is not Stored.
const MaxPrintedBytes = secondsLength + 1 + maxTickDigits + maxZoneLength

// Value returns the value of a row that has one.
func (v *Vector) Value(row int) string {
	if value, stored := v.Stored(row); stored {
		return value
	}
	var room [MaxPrintedBytes]byte
	return string(v.AppendValue(room[:0], row))
}

// Printer returns values as Vector.Value does, but many share one allocation. The zero Printer is ready.
type Printer struct {
	printed []byte // only ever appended to, since values point into it
}

// Value returns the value of a row that has one.
func (p *Printer) Value(v *Vector, row int) string {
	if value, stored := v.Stored(row); stored {
		return value
	}
	if cap(p.printed)-len(p.printed) < MaxPrintedBytes {
		p.printed = make([]byte, 0, 4<<10)
	}
	start := len(p.printed)
	p.printed = v.AppendValue(p.printed, row)
	return codec.String(p.printed[start:])
}

// AppendValue appends the value of a row that has one.
func (v *Vector) AppendValue(dst []byte, row int) []byte {
	if value, stored := v.Stored(row); stored {
		return append(dst, value...)
	}
	return v.appendSpelled(dst, v.slots.At(row), int(v.places.At(row)))
}

// AppendSlot appends the value that a slot from Min to Max stands for in a Canonical vector.
func (v *Vector) AppendSlot(dst []byte, slot int64) []byte {
	return v.appendSpelled(dst, slot, int(v.places.At(0)))
}

func (v *Vector) appendSpelled(dst []byte, slot int64, spelling int) []byte {
	switch v.Type {
	case Decimal:
		return appendDecimal(dst, slot, v.Scale, spelling)
	case Float:
		return appendFloat(dst, slot, spelling)
	case Int64:
		return binary.BigEndian.AppendUint64(dst, uint64(slot))
	case Date:
		return appendDate(dst, slot)
	case Time:
		return v.format[spelling/styleStep].appendTime(dst, slot, int(v.ticks.digits), spelling%styleStep)
	default:
		return append(dst, v.Dictionary.At(int(slot))...)
	}
}

// Encoding names the type and the encoding, for people.
func (v *Vector) Encoding() string {
	switch {
	case v.Plain != nil && v.Plain.prefixed:
		return "text prefix"
	case v.Plain != nil:
		return "text plain"
	case v.Dictionary != nil && v.Dictionary.Len() > 1:
		return "text dictionary " + v.slots.encodingName()
	}
	return v.Type.String() + " " + v.slots.encodingName()
}

// Size is about the number of bytes of memory that the vector holds.
func (v *Vector) Size() int {
	fixed := 512
	if v.hashes != nil {
		fixed += 4 * v.Dictionary.Len()
	}
	return fixed + 8*(len(v.Present)+len(v.Misfits)) + v.Dictionary.Size() + v.Plain.Size() + v.slots.Size() +
		v.places.Size() + 4*len(v.misfitRows) + v.misfitValues.Size()
}
