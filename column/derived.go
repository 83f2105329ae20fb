package column

import (
	"encoding/binary"
	"slices"

	"github.com/tartandb/tartan/model/codec"
)

// WithTexts returns a Plain vector whose rows are present where those of v are. Its statistics do not bound its texts.
func (v *Vector) WithTexts(texts *Strings) *Vector {
	return &Vector{Stats: Stats{Rows: v.Rows, Count: v.Count}, Present: v.Present, Plain: texts}
}

// Recased returns strings that are ASCII with their letters in upper or lower case.
func (s *Strings) Recased(upper bool) *Strings {
	const ones = 0x0101010101010101
	first := uint64('A')
	if upper {
		first = 'a'
	}
	data := append(append(make([]byte, 0, len(s.data)+8), s.data...), make([]byte, 8)...)
	for rest := data; len(rest) >= 8; rest = rest[8:] {
		// In each byte, one sum reaches the top bit from the first letter on, and the other past the last.
		word := binary.LittleEndian.Uint64(rest)
		letters := (word + (0x80-first)*ones) &^ (word + (0x80-first-26)*ones) & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word^letters>>2)
	}
	return &Strings{data: codec.String(data[:len(s.data)]), offsets: s.offsets}
}

// Parts returns the part of each string that a function chooses.
func (s *Strings) Parts(choose func(string) string) *Strings {
	parts := newStringsWriter(s.Len())
	for i := range s.Len() {
		parts.data = append(parts.data, choose(s.At(i))...)
		parts.end(i)
	}
	return parts.finish()
}

// Printed returns a Plain vector of 1 to MaxRows rows, each of which is a row of some other vector. Its statistics do not
// bound its texts.
func Printed(rows int, source func(row int) (*Vector, int)) *Vector {
	v := &Vector{Stats: Stats{Rows: rows}, Present: NewBitmap(rows)}
	texts := newStringsWriter(rows)
	for row := range rows {
		if from, at := source(row); from.Has(at) {
			v.Present.Set(row)
			if v.Count++; from.Plain != nil {
				texts.data = append(texts.data, from.Plain.At(at)...)
			} else {
				texts.data = from.AppendValue(texts.data, at)
			}
		}
		texts.end(row)
	}
	if v.Plain = texts.finish(); v.Count == rows {
		v.Present = nil
	}
	return v
}

// stringsWriter makes Strings of what is appended to its data.
type stringsWriter struct {
	data    []byte
	offsets []uint32
}

func newStringsWriter(count int) stringsWriter {
	return stringsWriter{offsets: make([]uint32, count+1)}
}

// end marks the end of string i.
func (w *stringsWriter) end(i int) {
	if w.offsets[i+1] = uint32(len(w.data)); i == sampleSize { // the rest are likely to be much the same
		w.data = slices.Grow(w.data, min(len(w.data)*len(w.offsets)/sampleSize, maxPrefixBytes))
	}
}

func (w *stringsWriter) finish() *Strings {
	return &Strings{data: codec.String(w.data), offsets: w.offsets}
}
