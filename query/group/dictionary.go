package group

import (
	"slices"
	"strings"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
)

// dictionary numbers distinct strings from zero. It copies them end to end into blocks, so that it pins no chunk and gives the
// garbage collector nothing to trace.
type dictionary struct {
	blocks [][]byte
	open   int      // the block that short strings go to
	held   int64    // bytes of the blocks
	spans  []uint64 // by number: the block, the offset and the length, which is all ones for a whole block
	hashes []uint32 // by number
	slots  []uint64 // a hash over a number plus one, or zero
}

const (
	blockBits  = 16
	blockBytes = 1 << blockBits
	wholeBlock = blockBytes - 1
)

var spareBlocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

func (d *dictionary) bytes() int64 {
	return d.held + int64(8*cap(d.spans)+4*cap(d.hashes)+8*len(d.slots))
}

// borrow returns a string that is valid only until release.
func (d *dictionary) borrow(place int64) string {
	span := d.spans[place]
	block := d.blocks[span>>(2*blockBits)]
	if length := span & wholeBlock; length != wholeBlock {
		block = block[span>>blockBits&wholeBlock:][:length]
	}
	return codec.Borrow(block)
}

func (d *dictionary) at(place int64) string { return strings.Clone(d.borrow(place)) }

func (d *dictionary) release() {
	for _, block := range d.blocks {
		if cap(block) == blockBytes {
			spareBlocks.Put((*[blockBytes]byte)(block[:blockBytes]))
		}
	}
	uint64s.release(&d.spans)
	uint32s.release(&d.hashes)
	uint64s.release(&d.slots)
	*d = dictionary{}
}

// finder is place or lookUp.
type finder func(d *dictionary, text string, hash uint32) int64

// place returns the number of a string, which it adds if it is new.
func (d *dictionary) place(text string, hash uint32) int64 {
	if 2*len(d.spans) >= len(d.slots) {
		d.grow()
	}
	slot := d.slotOf(text, hash)
	if *slot == 0 {
		d.spans, d.hashes = append(d.spans, d.store(text)), append(d.hashes, hash)
		*slot = uint64(hash)<<32 | uint64(len(d.spans))
	}
	return int64(uint32(*slot)) - 1
}

func (d *dictionary) store(text string) (span uint64) {
	if len(text) > blockBytes/8 {
		d.blocks, d.held = append(d.blocks, slices.Clip([]byte(text))), d.held+int64(len(text)) // so that nothing is added to it
		return uint64(len(d.blocks)-1)<<(2*blockBits) | wholeBlock
	}
	if len(d.blocks) == 0 || len(d.blocks[d.open])+len(text) >= min(cap(d.blocks[d.open]), blockBytes) {
		var block []byte
		if d.held < blockBytes/2 { // a small grouping stays small
			block = make([]byte, 0, max(int(d.held), 2*len(text), 256))
		} else {
			block = spareBlocks.Get().(*[blockBytes]byte)[:0]
		}
		d.open, d.blocks, d.held = len(d.blocks), append(d.blocks, block), d.held+int64(cap(block))
	}
	block := &d.blocks[d.open]
	span = uint64(d.open)<<(2*blockBits) | uint64(len(*block))<<blockBits | uint64(len(text))
	*block = append(*block, text...)
	return span
}

// lookUp returns the number of a string, or -1.
func (d *dictionary) lookUp(text string, hash uint32) int64 {
	if len(d.slots) == 0 {
		return -1
	}
	return int64(uint32(*d.slotOf(text, hash))) - 1
}

// slotOf returns the slot that holds a string, or the one that is free for it.
func (d *dictionary) slotOf(text string, hash uint32) *uint64 {
	for at, mask := hash, uint32(len(d.slots)-1); ; at++ {
		if slot := &d.slots[at&mask]; *slot == 0 || (uint32(*slot>>32) == hash && d.borrow(int64(uint32(*slot))-1) == text) {
			return slot
		}
	}
}

func (d *dictionary) grow() {
	old := d.slots
	defer uint64s.release(&old)
	d.slots = nil
	uint64s.extend(&d.slots, max(2*len(old), min(4*len(old), 1<<18), 64))
	uint64s.grow(&d.spans, len(d.slots)/2-len(d.spans))
	uint32s.grow(&d.hashes, len(d.slots)/2-len(d.hashes))
	used := 0
	for _, slot := range old { // without a branch, which would be wrong half of the time
		old[used] = slot
		used += int((slot | -slot) >> 63)
	}
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old[:used] {
		at := slot >> 32
		for d.slots[at&mask] != 0 {
			at++
		}
		d.slots[at&mask] = slot
	}
}

// queue is strings that wait to be looked for in a dictionary. Many at a time let its cache misses overlap.
type queue struct {
	waiting []waiting
	touched uint64 // keeps the loads of warm from being dropped
}

type waiting struct {
	text     string
	position int32
	hash     uint32
}

func (q *queue) add(position int, text string) { q.addHashed(position, text, column.HashText(text)) }

func (q *queue) addHashed(position int, text string, hash uint32) {
	q.waiting = append(q.waiting, waiting{text, int32(position), hash})
}

// drain has find look for each string in d, and reports its number with the position that it was added under.
func (q *queue) drain(d *dictionary, find finder, found func(position int, place int64)) {
	for some := range slices.Chunk(q.waiting, warmedTogether) {
		if len(d.spans) > cachedGroups/8 {
			q.warm(d, some)
		}
		for _, w := range some {
			found(int(w.position), find(d, w.text, w.hash))
		}
	}
	q.waiting = slices.Delete(q.waiting, 0, len(q.waiting))
}

const warmedTogether = 128

// warm loads each string's first slot, and then the ends of the string that the slot most likely stands for.
func (q *queue) warm(d *dictionary, some []waiting) {
	var places [warmedTogether]uint32
	var spans [warmedTogether]uint64
	mask, count, touched := uint32(len(d.slots)-1), 0, uint64(0)
	for i := range some {
		slot := d.slots[some[i].hash&mask]
		places[count] = uint32(slot) - 1
		count += int(onesIfZero(uint32(slot>>32)^some[i].hash) &^ onesIfZero(uint32(slot)) & 1)
	}
	for i, place := range places[:count] {
		spans[i] = d.spans[place]
	}
	for _, span := range spans[:count] {
		block, start := d.blocks[span>>(2*blockBits)], span>>blockBits&wholeBlock
		block = block[:cap(block)]
		touched += uint64(block[start] + block[min(start+span&wholeBlock, uint64(len(block)-1))])
	}
	q.touched = touched
}
