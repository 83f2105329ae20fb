package group

import (
	"hash/maphash"
	"slices"

	"github.com/tartandb/tartan/model/codec"
)

// dictionary numbers distinct strings from zero. It copies them end to end, so that it pins no block and gives the
// garbage collector nothing to trace.
type dictionary struct {
	data  []byte
	ends  []int64
	slots []uint64 // the upper half of a hash over a number plus one, or zero
}

var seed = maphash.MakeSeed()

func (d *dictionary) bytes() int64 { return int64(cap(d.data) + 8*cap(d.ends) + 8*len(d.slots)) }

// at returns a string that stays valid, since data is only ever appended to.
func (d *dictionary) at(place int64) string {
	var start int64
	if place > 0 {
		start = d.ends[place-1]
	}
	return codec.String(d.data[start:d.ends[place]])
}

func (d *dictionary) release() {
	int64s.release(&d.ends)
	uint64s.release(&d.slots)
}

// finder is place or lookUp.
type finder func(d *dictionary, text string, hash uint64) int64

// place returns the number of a string, which it adds if it is new.
func (d *dictionary) place(text string, hash uint64) int64 {
	if 2*len(d.ends) >= len(d.slots) {
		d.grow()
	}
	slot := d.slotOf(text, hash)
	if *slot == 0 {
		int64s.grow(&d.ends, 1)
		d.data = append(grown(d.data, len(text)), text...)
		d.ends = append(d.ends, int64(len(d.data)))
		*slot = hash<<32 | uint64(len(d.ends))
	}
	return int64(uint32(*slot)) - 1
}

// lookUp returns the number of a string, or -1.
func (d *dictionary) lookUp(text string, hash uint64) int64 {
	if len(d.slots) == 0 {
		return -1
	}
	return int64(uint32(*d.slotOf(text, hash))) - 1
}

func hashText(text string) uint64 { return maphash.String(seed, text) >> 32 }

// slotOf returns the slot that holds a string, or the one that is free for it.
func (d *dictionary) slotOf(text string, hash uint64) *uint64 {
	for at, mask := hash, uint64(len(d.slots)-1); ; at++ {
		if slot := &d.slots[at&mask]; *slot == 0 || (*slot>>32 == hash && d.at(int64(uint32(*slot))-1) == text) {
			return slot
		}
	}
}

func (d *dictionary) grow() {
	old := d.slots
	defer uint64s.release(&old)
	d.slots = nil
	uint64s.extend(&d.slots, max(2*len(old), min(4*len(old), 1<<14), 64))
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

// queue is strings that wait to be looked for in a dictionary. Many at a time let its cache misses overlap.
type queue struct {
	waiting []waiting
	touched uint64 // keeps the loads of warm from being dropped
}

type waiting struct {
	position int
	text     string
	hash     uint64
}

func (q *queue) add(position int, text string) {
	q.waiting = append(q.waiting, waiting{position, text, hashText(text)})
}

// drain has find look for each string in d, and reports its number with the position that it was added under.
func (q *queue) drain(d *dictionary, find finder, found func(position int, place int64)) {
	if len(d.ends) > cachedGroups/2 && len(d.data) > 0 {
		q.warm(d)
	}
	for _, w := range q.waiting {
		found(w.position, find(d, w.text, w.hash))
	}
	q.waiting = slices.Delete(q.waiting, 0, len(q.waiting))
}

// warm loads each string's first slot, and then the string that the slot most likely stands for.
func (q *queue) warm(d *dictionary) {
	mask, touched := uint64(len(d.slots)-1), uint64(0)
	for i := range q.waiting {
		touched += d.slots[q.waiting[i].hash&mask]
	}
	for i := range q.waiting {
		slot := d.slots[q.waiting[i].hash&mask]
		place := (uint32(slot) - 1) & onesIfZero(uint32(slot>>32^q.waiting[i].hash)) & ^onesIfZero(uint32(slot))
		touched += uint64(d.data[max(d.ends[place], 1)-1])
	}
	q.touched = touched
}
