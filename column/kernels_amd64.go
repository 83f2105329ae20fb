//go:build !purego

package column

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/tartandb/tartan/model/datatype"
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

// longLanes is lanes for wider codes, and 64-bit lanes. Each pair of the eight codes comes from one 16-byte load.
type longLanes struct {
	shuffle [64]byte
	shift   [8]uint64
	mask    uint64
	width   int
	loads   [4]int // their offsets
}

var longLanesByWidth = func() (table [65]longLanes) {
	for width := range table {
		l := &table[width]
		l.mask, l.width = 1<<width-1, width
		for lane := range l.shift {
			l.loads[lane/2] = lane &^ 1 * width / 8
			bit := lane*width - l.loads[lane/2]*8
			l.shift[lane] = uint64(bit % 8)
			for i := range 8 {
				l.shuffle[8*lane+i] = byte(bit/8 + i)
			}
		}
	}
	return table
}()

//go:noescape
func unpackLongAVX2(out []int64, codes string, l *longLanes, base int64, step uint64)

//go:noescape
func keepLongAVX2(out []uint64, codes string, l *longLanes, first, last uint64)

//go:noescape
func unpackAVX2(out []int64, codes string, l *lanes, base int64, step uint64)

//go:noescape
func keepAVX2(out []uint64, codes string, l *lanes, first, last uint64)

// unpackWide unpacks as much of dst as vector instructions can, and returns how many integers that was.
func (p *packed) unpackWide(dst []int64, from int) (done int) {
	done = len(dst) &^ 7
	if !cpu.X86.HasAVX2 || p.step > math.MaxUint32 || from%8 != 0 || done == 0 {
		return 0
	}
	if codes := p.codes[from/8*p.width : p.size(from+done)]; p.width <= maxLaneWidth {
		unpackAVX2(dst[:done], codes, &lanesByWidth[p.width], p.base, p.step)
	} else {
		unpackLongAVX2(dst[:done], codes, &longLanesByWidth[p.width], p.base, p.step)
	}
	return done
}

//go:noescape
func fillAVX2(dst []int64, value int64)

// fillWide is unpackWide for one integer, so many times.
func fillWide(dst []int64, value int64) (done int) {
	if !cpu.X86.HasAVX2 || len(dst) < 16 {
		return 0
	}
	fillAVX2(dst, value)
	return len(dst)
}

//go:noescape
func keepRunsBMI2(mask []uint64, starts *uint64, before *uint16, choices *uint64)

// keepWide does as much of keep as the instruction that deposits bits can, and returns how many words that was.
func (x *runIndex) keepWide(mask Bitmap, choices []uint64) (done int) {
	if !cpu.X86.HasBMI2 {
		return 0
	}
	keepRunsBMI2(mask[:len(x.starts)], &x.starts[0], &x.before[0], &choices[0])
	return len(x.starts)
}

// keepWide filters whole words of rows by their codes with vector instructions, and returns how many words it did.
func (p *packed) keepWide(mask Bitmap, first, last uint64) (done int) {
	if !cpu.X86.HasAVX2 || len(mask) == 0 {
		return 0
	}
	if codes := p.codes[:p.size(len(mask)*wordRows)]; p.width <= maxLaneWidth {
		keepAVX2(mask, codes, &lanesByWidth[p.width], first, last)
	} else {
		keepLongAVX2(mask, codes, &longLanesByWidth[p.width], first, last)
	}
	return len(mask)
}

// keepBetweenWide is keepWide for integers that are not packed, which are codes of 64 bits.
func keepBetweenWide(mask Bitmap, values []int64, low, high int64) (done int) {
	if done = min(len(mask), len(values)/wordRows); !cpu.X86.HasAVX2 || done == 0 {
		return 0
	}
	codes := unsafe.String((*byte)(unsafe.Pointer(&values[0])), 8*len(values))
	keepLongAVX2(mask[:done], codes, &longLanesByWidth[64], uint64(low), uint64(high))
	return done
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

//go:noescape
func keepMembersAVX2(out []uint64, codes string, l *lanes, offset, beyond uint64, set *uint64)

// keepMembersWide is keepWide for Vector.KeepMembers.
func (p *packed) keepMembersWide(mask Bitmap, set Members) (done int) {
	const reach = 1 << 30 // of 32-bit lanes
	offset := p.base - set.Low
	if !cpu.X86.HasAVX2 || len(mask) == 0 || p.step != 1 || p.width == 0 || p.width > maxLaneWidth || set.Count > reach ||
		(offset < 0) != (p.base < set.Low) || offset < -reach || offset > reach {
		return 0
	}
	keepMembersAVX2(mask, p.codes[:p.size(len(mask)*wordRows)], &lanesByWidth[p.width], uint64(offset), set.Count, &set.Bits[:set.Count/wordRows+1][0])
	return len(mask)
}

//go:noescape
func multiplyAddAVX2(dst []int64, x, y, z *int64, yStride, zStride int)

// multiplyAddWide sets as much of dst to x*y + z as vector instructions can, and returns how many integers that was. The
// factors fit in 32 bits. Either of y and z may be one integer that stands for all.
func multiplyAddWide(dst, x, y, z []int64) (done int) {
	if done = len(dst) &^ 7; !cpu.X86.HasAVX2 || done == 0 {
		return 0
	}
	operand := func(values []int64, room *[4]int64) (first *int64, stride int) {
		if len(values) > 1 {
			return &values[:done][0], 32
		}
		*room = [4]int64{values[0], values[0], values[0], values[0]}
		return &room[0], 0
	}
	var yRoom, zRoom [4]int64
	yFirst, yStride := operand(y, &yRoom)
	zFirst, zStride := operand(z, &zRoom)
	multiplyAddAVX2(dst[:done], &x[:done][0], yFirst, zFirst, yStride, zStride)
	return done
}

//go:noescape
func combineFloatsAVX2(dst []int64, src *int64, op FloatOp, nan int64)

// combineFloatsWide does as much of CombineFloats as vector instructions can, and returns how many floats that was.
func combineFloatsWide(op FloatOp, dst, src []int64) (done int) {
	if done = len(dst) &^ 3; !cpu.X86.HasAVX2 || done == 0 {
		return 0
	}
	combineFloatsAVX2(dst[:done], &src[:done][0], op, datatype.FloatKey(math.NaN()))
	return done
}

//go:noescape
func divideToFloatsAVX2(values []int64, unit, carrier float64)

// divideToFloatsWide is the same for DivideToFloats.
func divideToFloatsWide(values []int64, unit float64, bound int64) (done int) {
	if done = len(values) &^ 3; !cpu.X86.HasAVX2 || done == 0 || bound >= 1<<51 {
		return 0
	}
	divideToFloatsAVX2(values[:done], unit, 1<<52+1<<51)
	return done
}
