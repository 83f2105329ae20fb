package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/tartandb/tartan/model/codec"
)

const (
	// packedPadding follows the codes, so that the kernels may load 16 bytes from wherever a code starts.
	packedPadding = 16
	// maxLoadWidth is the widest code that one 8-byte load holds at every bit offset. Wider ones take all 64 bits.
	maxLoadWidth = 57
	// evenLoadWidth fits a load too, as its codes start at even bits. Only an intDictionary uses it, since format 1 has none.
	evenLoadWidth = 58
)

// packed is the bit-packed encoding: integer i is base + step*code(i), and the codes lie end to end, lowest bit first.
// A width of zero makes it the constant encoding.
type packed struct {
	base  int64
	step  uint64
	width int
	codes string
}

// planPacked chooses the base, step and width for values, given the least and the greatest.
func planPacked(values []int64, low, high int64) packed {
	if low == high {
		return packed{base: low, step: 1}
	}
	step, previous := uint64(high-low), low
	for i := 0; i < len(values) && step > 1; i++ {
		if values[i] != previous {
			previous = values[i]
			for rest := uint64(previous-low) % step; rest != 0; {
				step, rest = rest, step%rest
			}
		}
	}
	width := bits.Len64(uint64(high-low) / step)
	if width > maxLoadWidth {
		width = 64
	}
	return packed{base: low, step: step, width: width}
}

func pack(values []int64) packed {
	low, high, _ := extremes(values)
	return planPacked(values, low, high).filled(values)
}

// size is the length of the codes of count integers.
func (p packed) size(count int) int {
	if p.width == 0 {
		return 0
	}
	return (count*p.width+7)/8 + packedPadding
}

// filled returns the plan p with the codes of values.
func (p packed) filled(values []int64) packed {
	if p.width == 0 {
		return p
	}
	codes := make([]byte, p.size(len(values)))
	// Every difference is a multiple of the step, so multiplying by the inverse of its odd part, modulo 2^64, divides by that.
	twos := bits.TrailingZeros64(p.step)
	odd, inverse := p.step>>twos, p.step>>twos
	for range 5 { // each doubles the bits that are right
		inverse *= 2 - odd*inverse
	}
	var word uint64
	base, width, used, at := p.base, uint(p.width), uint(0), uint(0)
	for _, value := range values { // with no branch, which codes of most widths would mispredict
		code := uint64(value-base) >> (twos & 63) * inverse
		word |= code << (used & 7)
		binary.LittleEndian.PutUint64(codes[at:], word)
		used += width
		at, word, used = at+used>>3, word>>(used&^7), used&7
	}
	p.codes = codec.String(codes)
	return p
}

func load64(data string, at int) uint64 {
	data = data[at : at+8]
	return uint64(data[0]) | uint64(data[1])<<8 | uint64(data[2])<<16 | uint64(data[3])<<24 |
		uint64(data[4])<<32 | uint64(data[5])<<40 | uint64(data[6])<<48 | uint64(data[7])<<56
}

// codeMask has the low width bits set.
func (p *packed) codeMask() uint64 { return ^uint64(0) >> uint(64-p.width) }

func (p *packed) at(i int) int64 {
	if p.width == 0 {
		return p.base
	}
	bit := i * p.width
	return p.base + int64(p.step*(load64(p.codes, bit>>3)>>(bit&7)&p.codeMask()))
}

// unpack fills dst with the integers that start at from.
func (p *packed) unpack(dst []int64, from int) {
	if p.width == 0 {
		fill(dst, p.base)
		return
	}
	done := p.unpackWide(dst, from)
	codes, base, step, mask, width := p.codes, p.base, p.step, p.codeMask(), p.width
	for i, bit := done, (from+done)*width; i < len(dst); i, bit = i+1, bit+width {
		dst[i] = base + int64(step*(load64(codes, bit>>3)>>(bit&7)&mask))
	}
}

// sum adds up the integers after first, up to and including last, which is less than 64 further on.
func (p *packed) sum(first, last int) (sum int64) {
	if p.width == 0 || first == last {
		return p.base * int64(last-first)
	}
	var block [wordRows]int64
	p.unpack(block[:last-first+1], first)
	for _, value := range block[1 : last-first+1] {
		sum += value
	}
	return sum
}

func fill(dst []int64, value int64) {
	dst = dst[fillWide(dst, value):]
	for i := range dst {
		dst[i] = value
	}
}

func (p *packed) gather(dst []int64, rows []int32) {
	dst = dst[:len(rows)]
	if p.width == 0 {
		fill(dst, p.base)
		return
	}
	codes, base, step, mask, width := p.codes, p.base, p.step, p.codeMask(), p.width
	for i, row := range rows {
		bit := int(row) * width
		dst[i] = base + int64(step*(load64(codes, bit>>3)>>(bit&7)&mask))
	}
}

// keepRange clears from mask those of the count rows whose integer lies outside low to high. It compares codes.
func (p *packed) keepRange(mask Bitmap, count int, low, high int64) {
	var first uint64
	if low > p.base {
		first = (uint64(low-p.base)-1)/p.step + 1
	}
	last := min(uint64(high-p.base)/p.step, p.codeMask())
	if high < p.base || first > last {
		clear(mask)
		return
	}
	if last-first == p.codeMask() {
		return
	}
	codes, codeMask, width := p.codes, p.codeMask(), p.width
	for w := p.keepWide(mask[:count/wordRows], first, last); w < len(mask); w++ {
		if mask[w] == 0 {
			continue
		}
		var outside uint64
		for i := min(count, (w+1)*wordRows) - 1; i >= w*wordRows; i-- {
			bit := i * width
			_, borrow := bits.Sub64(last-first, load64(codes, bit>>3)>>(bit&7)&codeMask-first, 0)
			outside = outside<<1 | borrow
		}
		mask[w] &^= outside
	}
}

func (p *packed) appendTo(dst []byte) []byte {
	dst = binary.AppendVarint(dst, p.base)
	dst = binary.AppendUvarint(dst, p.step)
	return codec.AppendText(append(dst, byte(p.width)), p.codes)
}

func readPacked(r *codec.Reader, count int) (packed, error) {
	p := packed{base: r.Varint(), step: r.Uvarint(), width: int(r.Byte()), codes: r.Text()}
	if p.step == 0 || (p.width > maxLoadWidth && p.width != evenLoadWidth && p.width != 64) || len(p.codes) != p.size(count) {
		return p, errMalformed
	}
	return p, r.Err()
}
