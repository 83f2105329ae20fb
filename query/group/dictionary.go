package group

import (
	"hash/maphash"

	"github.com/tartandb/tartan/model/codec"
)

// dictionary numbers distinct strings from zero. It copies them end to end, so that it pins no block and gives the
// garbage collector nothing to trace.
type dictionary struct {
	data  []byte
	ends  []int
	slots []uint64 // the upper half of a hash over a number plus one, or zero
}

var seed = maphash.MakeSeed()

func (d *dictionary) bytes() int64 { return int64(cap(d.data) + 8*cap(d.ends) + 8*len(d.slots)) }

func (d *dictionary) at(place int64) string {
	start := 0
	if place > 0 {
		start = d.ends[place-1]
	}
	return codec.String(d.data[start:d.ends[place]])
}

// place returns the number of a string, which it adds if it is new.
func (d *dictionary) place(text string) int64 {
	if 2*len(d.ends) >= len(d.slots) {
		d.grow()
	}
	hash, mask := maphash.String(seed, text)>>32, uint64(len(d.slots)-1)
	for at := hash; ; at++ {
		switch slot := &d.slots[at&mask]; {
		case *slot == 0:
			d.data = append(grown(d.data, len(text)), text...)
			d.ends = append(grown(d.ends, 1), len(d.data))
			*slot = hash<<32 | uint64(len(d.ends))
			return int64(len(d.ends) - 1)
		case *slot>>32 == hash && d.at(int64(uint32(*slot))-1) == text:
			return int64(uint32(*slot)) - 1
		}
	}
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]uint64, max(2*len(old), 64))
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32
		for d.slots[at&mask] != 0 {
			at++
		}
		d.slots[at&mask] = slot
	}
}
