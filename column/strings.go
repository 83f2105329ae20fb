package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/codec"
)

// maxPrefixBytes is the most that prefix-encoded strings expand to, which bounds what a damaged chunk can allocate.
const maxPrefixBytes = 16 << 20

// Strings is an immutable sequence of strings that lie end to end. It may be stored with shared prefixes left out, but
// is always whole in memory, so that reading one costs no copy.
type Strings struct {
	data     string
	offsets  []uint32 // one more than there are strings
	prefixed bool
}

// NewStrings copies values, of which there are 1 to MaxRows, with under 4 GiB between them.
func NewStrings(values []string) *Strings {
	s := &Strings{offsets: make([]uint32, len(values)+1)}
	total := 0
	for i, value := range values {
		total += len(value)
		s.offsets[i+1] = uint32(total)
	}
	if s.data = strings.Join(values, ""); len(values) == 1 { // which Join does not copy
		s.data = strings.Clone(s.data)
	}
	s.prefixed = total <= maxPrefixBytes && sharesPrefixes(values)
	return s
}

// sharesPrefixes judges from a sample whether a quarter of the bytes repeat the start of the string before.
func sharesPrefixes(values []string) bool {
	shared, total := 0, 0
	for i := 1; i < len(values); i += 1 + len(values)/sampleSize {
		shared += SharedPrefix(values[i-1], values[i])
		total += len(values[i])
	}
	return shared*4 > total
}

// SharedPrefix returns the number of bytes with which both strings begin.
func SharedPrefix(a, b string) int {
	n, limit := 0, min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if unequal := load64(a, n) ^ load64(b, n); unequal != 0 {
			return n + bits.TrailingZeros64(unequal)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// Len returns the number of strings.
func (s *Strings) Len() int { return len(s.offsets) - 1 }

// At returns string i.
func (s *Strings) At(i int) string { return s.data[s.offsets[i]:s.offsets[i+1]] }

// ASCII reports whether every byte of the strings is below 0x80.
func (s *Strings) ASCII() bool { return IsASCII(s.data) }

// IsASCII reports whether every byte is below 0x80.
func IsASCII(rest string) bool {
	var seen uint64
	for ; len(rest) >= 32; rest = rest[32:] {
		seen |= load64(rest, 0) | load64(rest, 8) | load64(rest, 16) | load64(rest, 24)
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		seen |= load64(rest, 0)
	}
	for i := range len(rest) {
		seen |= uint64(rest[i])
	}
	return seen&0x8080808080808080 == 0
}

// Ascending reports whether each string is greater than the one before.
func (s *Strings) Ascending() bool {
	for i := 1; i < s.Len(); i++ {
		if s.At(i) <= s.At(i-1) {
			return false
		}
	}
	return true
}

// Search returns the position of the first string that is not less than text, or Len. The strings must be sorted.
func (s *Strings) Search(text string) int { return s.search(text, 0, s.Len()) }

// SearchFrom is Search among the strings from position from on. It is quick when the answer is near.
func (s *Strings) SearchFrom(text string, from int) int { return s.SearchAhead(text, from, 0) }

// SearchAhead is SearchFrom for an answer that is likely to be about gap further.
func (s *Strings) SearchAhead(text string, from, gap int) int {
	end := from + gap
	for stride := gap + 1; end < s.Len() && s.At(end) < text; stride *= 2 {
		from, end = end+1, end+stride
	}
	return s.search(text, from, min(end, s.Len()))
}

func (s *Strings) search(text string, low, high int) int {
	for low < high {
		if middle := int(uint(low+high) / 2); s.At(middle) < text {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Size is the number of bytes of memory that the strings hold. A nil Strings holds none.
func (s *Strings) Size() int {
	if s == nil {
		return 0
	}
	return len(s.data) + 4*len(s.offsets)
}

// AppendTo appends the stored form of the strings.
func (s *Strings) AppendTo(dst []byte) []byte {
	room := gatherRoom.Get().(*[MaxRows]int64)
	defer gatherRoom.Put(room)
	numbers := room[:s.Len()]
	for i := range numbers {
		numbers[i] = int64(len(s.At(i)))
	}
	lengths := NewInts(numbers)
	dst = lengths.AppendTo(binary.AppendUvarint(dst, uint64(s.Len())))
	if !s.prefixed {
		return codec.AppendText(append(dst, 0), s.data)
	}
	suffixBytes, previous := len(s.data), ""
	for i := range numbers {
		shared := SharedPrefix(previous, s.At(i))
		numbers[i], previous, suffixBytes = int64(shared), s.At(i), suffixBytes-shared
	}
	dst = slices.Grow(binary.AppendUvarint(append(dst, 1), uint64(suffixBytes)), suffixBytes)
	for i, shared := range numbers {
		dst = append(dst, s.At(i)[shared:]...)
	}
	return new(NewInts(numbers)).AppendTo(dst)
}

// ReadStrings reads what AppendTo wrote.
func ReadStrings(r *codec.Reader) (*Strings, error) {
	count := int(min(r.Uvarint(), MaxRows+1))
	lengths, err := ReadInts(r, count, 0, 1<<32-1)
	if err != nil {
		return nil, err
	}
	s := &Strings{prefixed: r.Byte() == 1, data: r.Text(), offsets: make([]uint32, count+1)}
	var block [wordRows]int64
	var total int64
	for w := 0; w*wordRows < count; w++ {
		for i, length := range lengths.word(&block, w) {
			total += length
			s.offsets[w*wordRows+i+1] = uint32(total)
		}
	}
	switch {
	case s.prefixed && total <= maxPrefixBytes:
		return s, s.restorePrefixes(r)
	case s.prefixed || total != int64(len(s.data)):
		return nil, errMalformed
	}
	return s, r.Err()
}

// restorePrefixes replaces data, which holds just the suffixes, by the whole strings.
func (s *Strings) restorePrefixes(r *codec.Reader) error {
	prefixes, err := ReadInts(r, s.Len(), 0, maxPrefixBytes)
	if err != nil {
		return err
	}
	whole, suffixes := codec.Allocate(int(s.offsets[s.Len()])), s.data
	var block [wordRows]int64
	var previous []byte
	for w := 0; w*wordRows < s.Len(); w++ {
		for i, shared := range prefixes.word(&block, w) {
			current := whole[s.offsets[w*wordRows+i]:s.offsets[w*wordRows+i+1]]
			if int(shared) > min(len(previous), len(current)) || len(current)-int(shared) > len(suffixes) {
				return errMalformed
			}
			copy(current, previous[:shared])
			suffixes, previous = suffixes[copy(current[shared:], suffixes):], current
		}
	}
	s.data = codec.String(whole)
	return nil
}
