package column

import "github.com/tartandb/tartan/model/codec"

// These vectors hold what a query computes. Their statistics do not bound their texts.

// Numbers returns a Decimal vector of slots from low to high, which it keeps. Present may be nil.
func Numbers(slots []int64, scale int, low, high int64, present Bitmap) *Vector {
	v := &Vector{Stats: Stats{Rows: len(slots), Count: len(slots), Type: Decimal, Scale: scale, Min: low, Max: high}}
	if v.slots, v.places = flatInts(slots), ConstantInts(v.Rows, 0); present != nil && present.Count() < v.Rows {
		v.Present, v.Count = present, present.Count()
	}
	return v
}

// Texts returns a Plain vector. The rows that are not present hold empty strings.
func Texts(texts *Strings, present Bitmap) *Vector {
	v := &Vector{Stats: Stats{Rows: texts.Len(), Count: present.Count()}, Plain: texts}
	if v.Count < v.Rows {
		v.Present = present
	}
	return v
}

// Lasts reports whether a vector owns its memory. One from Numbers or Select may have been lent it.
func (v *Vector) Lasts() bool { return v.slots.flat == nil }

// Opaque returns a vector of nothing but misfits, for a column whose values are held elsewhere and must be asked for there.
func Opaque(rows int) *Vector {
	v := Absent(rows)
	v.Present, v.Misfits, v.Count, v.MisfitCount, v.HasSum = nil, FullBitmap(rows), rows, rows, false
	return v
}

// SmallDictionary is the Size of the largest dictionary that Format compares by its entries.
const SmallDictionary = 1 << 10

// Format is equal for two Canonical vectors only if each slot stands for the same bytes in both.
type Format struct {
	typ      Type
	scale    int
	spelling int64
	ticks    ticks
	style    timeStyle
	entries  string   // of a small dictionary, which the next chunk may well repeat
	large    *Strings // any other
}

// Format returns the format of a Canonical vector that has slots.
func (v *Vector) Format() Format {
	f := Format{typ: v.Type, scale: v.Scale, spelling: v.places.At(0), ticks: v.ticks}
	switch {
	case v.Type == Time:
		f.style = v.format[f.spelling/styleStep]
	case v.Dictionary.Size() > SmallDictionary:
		f.large = v.Dictionary
	case v.Dictionary != nil:
		var entries []byte
		for i := range v.Dictionary.Len() {
			entries = codec.AppendText(entries, v.Dictionary.At(i))
		}
		f.entries = codec.String(entries)
	}
	return f
}
