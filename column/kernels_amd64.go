//go:build !purego

package column

import (
	"math"

	"golang.org/x/sys/cpu"
)

// maxLaneWidth is the widest code that a 32-bit lane holds at every bit offset.
const maxLaneWidth = 25

// lanes tells the kernels how to spread eight codes, which take width bytes, over eight 32-bit lanes. The first four
// come from a 16-byte load at the first code, and the rest from one at the byte where the fifth starts.
type lanes struct {
	shuffle [32]byte
	shift   [8]uint32
	mask    uint64
	width   int
	half    int // the offset of the second load
}

var lanesByWidth = func() (table [maxLaneWidth + 1]lanes) {
	for width := range table {
		l := &table[width]
		l.mask, l.width, l.half = 1<<width-1, width, width/2
		for lane := range l.shift {
			bit := lane*width - lane/4*l.half*8
			l.shift[lane] = uint32(bit % 8)
			for i := range 4 {
				l.shuffle[4*lane+i] = byte(bit/8 + i)
			}
		}
	}
	return table
}()

//go:noescape
func unpackAVX2(out []int64, codes string, l *lanes, base int64, step uint64)

//go:noescape
func keepAVX2(out []uint64, codes string, l *lanes, first, last uint64)

// unpackWide unpacks as much of dst as vector instructions can, and returns how many integers that was.
func (p *packed) unpackWide(dst []int64, from int) (done int) {
	done = len(dst) &^ 7
	if !cpu.X86.HasAVX2 || p.width > maxLaneWidth || p.step > math.MaxUint32 || from%8 != 0 || done == 0 {
		return 0
	}
	unpackAVX2(dst[:done], p.codes[from/8*p.width:p.size(from+done)], &lanesByWidth[p.width], p.base, p.step)
	return done
}

// keepWide filters whole words of rows by their codes with vector instructions, and returns how many words it did.
func (p *packed) keepWide(mask Bitmap, first, last uint64) (done int) {
	if !cpu.X86.HasAVX2 || p.width > maxLaneWidth || len(mask) == 0 {
		return 0
	}
	keepAVX2(mask, p.codes[:p.size(len(mask)*wordRows)], &lanesByWidth[p.width], first, last)
	return len(mask)
}

//go:noescape
func probeAVX2(data, part string) int

// skipMismatches returns an offset in data before which part, which is not empty, does not start. It gets to the first
// place where three of part's bytes match, or near the end.
func skipMismatches(data, part string) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return probeAVX2(data, part)
}
