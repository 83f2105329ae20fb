package column

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/tartandb/tartan/model/codec"
)

const wordRows = 64

// Bitmap is a set of rows, one bit each. Bits past the last row are always zero.
type Bitmap []uint64

// NewBitmap returns an empty set with room for this many rows.
func NewBitmap(rows int) Bitmap { return make(Bitmap, (rows+wordRows-1)/wordRows) }

// FullBitmap returns the set of all rows below rows.
func FullBitmap(rows int) Bitmap {
	b := NewBitmap(rows)
	b.SetRange(0, rows)
	return b
}

// Reset is NewBitmap in the memory of b, if that is large enough.
func (b Bitmap) Reset(rows int) Bitmap {
	return append(b[:0], make(Bitmap, (rows+wordRows-1)/wordRows)...)
}

// Has reports whether row is in the set.
func (b Bitmap) Has(row int) bool { return b[row>>6]>>(row&63)&1 != 0 }

// Set adds row.
func (b Bitmap) Set(row int) { b[row>>6] |= 1 << (row & 63) }

// Clear removes row.
func (b Bitmap) Clear(row int) { b[row>>6] &^= 1 << (row & 63) }

// SetRange adds the rows from from up to but not including to.
func (b Bitmap) SetRange(from, to int) { b.fill(from, to, ^uint64(0)) }

// ClearRange removes the rows from from up to but not including to.
func (b Bitmap) ClearRange(from, to int) { b.fill(from, to, 0) }

func (b Bitmap) fill(from, to int, pattern uint64) {
	if from >= to {
		return
	}
	first, last := from>>6, (to-1)>>6
	head, tail := ^uint64(0)<<(from&63), ^uint64(0)>>(63-(to-1)&63)
	if first == last {
		head &= tail
	} else {
		b[last] ^= (b[last] ^ pattern) & tail
		for i := first + 1; i < last; i++ {
			b[i] = pattern
		}
	}
	b[first] ^= (b[first] ^ pattern) & head
}

// Count returns the number of rows in the set.
func (b Bitmap) Count() int {
	count := 0
	for ; len(b) >= 8 && b[0]&b[1]&b[2]&b[3]&b[4]&b[5]&b[6]&b[7] == ^uint64(0); b = b[8:] { // most sets have every row
		count += 8 * wordRows
	}
	for _, word := range b {
		count += bits.OnesCount64(word)
	}
	return count
}

// Empty reports whether the set has no row.
func (b Bitmap) Empty() bool {
	for _, word := range b {
		if word != 0 {
			return false
		}
	}
	return true
}

// And keeps the rows that are also in other, which must be as long as b unless b is nil.
func (b Bitmap) And(other Bitmap) {
	for i, word := range other[:len(b)] {
		b[i] &= word
	}
}

// AndNot removes the rows of other, which may be nil.
func (b Bitmap) AndNot(other Bitmap) {
	for i, word := range other {
		b[i] &^= word
	}
}

// Or adds the rows of other, which may be nil.
func (b Bitmap) Or(other Bitmap) {
	for i, word := range other {
		b[i] |= word
	}
}

// All yields the rows in ascending order. The loop may clear the row that it was given.
func (b Bitmap) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// last returns the greatest row below end. There must be one.
func (b Bitmap) last(end int) int {
	w := (end - 1) >> 6
	word := b[w] & (^uint64(0) >> (-end & 63))
	for ; word == 0; word = b[w] {
		w--
	}
	return w<<6 + bits.Len64(word) - 1
}

// Rows lists the set's rows.
func (b Bitmap) Rows() []int32 {
	return b.AppendRows(make([]int32, 0, b.Count()+8), 0, len(b)*wordRows)
}

// AppendRows appends the set's rows from from, a multiple of 64, up to but not including to.
func (b Bitmap) AppendRows(dst []int32, from, to int) []int32 {
	for ; from < to; from += wordRows {
		word := b[from>>6]
		if to-from < wordRows {
			word &= 1<<(to-from) - 1
		}
		if word == 0 {
			continue
		}
		// Eight at a time, with some to spare, mispredicts far less often than a loop that ends with the word.
		end := len(dst) + bits.OnesCount64(word)
		dst = slices.Grow(dst, end+8-len(dst))
		for at := len(dst); at < end; at += 8 {
			word = takeEight((*[8]int32)(dst[at:at+8]), word, int32(from))
		}
		dst = dst[:end]
	}
	return dst
}

// takeEight lists and clears the lowest bits of a word.
func takeEight(rows *[8]int32, word uint64, first int32) uint64 {
	for i := 0; i < len(rows); i += 2 {
		next := word & (word - 1)
		rows[i], rows[i+1] = first+int32(bits.TrailingZeros64(word)), first+int32(bits.TrailingZeros64(next))
		word = next & (next - 1)
	}
	return word
}

// AppendTo appends the stored form of the set, which may be nil.
func (b Bitmap) AppendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(8*len(b)))
	for _, word := range b {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// ReadBitmap reads what AppendTo wrote for a set of this many rows.
func ReadBitmap(r *codec.Reader, rows int) (Bitmap, error) {
	data := r.Text()
	if data == "" {
		return nil, r.Err()
	}
	if len(data) != (rows+wordRows-1)/wordRows*8 {
		return nil, errMalformed
	}
	b := NewBitmap(rows)
	for i := range b {
		b[i] = load64(data, 8*i)
	}
	if spare := rows % wordRows; spare != 0 && b[len(b)-1]>>spare != 0 {
		return nil, errMalformed
	}
	return b, nil
}

// OrNil returns the set, or nil if it is empty.
func (b Bitmap) OrNil() Bitmap {
	if b.Empty() {
		return nil
	}
	return b
}

// Meets reports whether two sets have a row in common.
func (b Bitmap) Meets(other Bitmap) bool {
	for w := range min(len(b), len(other)) {
		if b[w]&other[w] != 0 {
			return true
		}
	}
	return false
}

// Stretches counts the set's runs of neighbouring rows.
func (b Bitmap) Stretches() (count int) {
	var carry uint64
	for _, word := range b {
		count, carry = count+bits.OnesCount64(word&^(word<<1|carry)), word>>63
	}
	return count
}
