package column

import (
	"hash/maphash"
	"math/bits"
	"sync"
)

var textSeed = maphash.MakeSeed()

// HashText returns a hash that holds for the life of the process.
func HashText(text string) uint32 { return uint32(maphash.String(textSeed, text)) }

// hashes is the HashText of each entry of a stored dictionary. It lasts as long as the chunk stays in memory, so an entry is
// hashed once however many groupings and joins meet it.
type hashes struct {
	once sync.Once
	all  []uint32
	of   *Vector // as it was stored
}

// Hashes returns the HashText of each entry of the Dictionary, or nil if the vector does not keep them.
func (v *Vector) Hashes() []uint32 {
	h := v.hashes
	if h == nil {
		return nil
	}
	h.once.Do(func() {
		h.all = make([]uint32, v.Dictionary.Len())
		for i := range h.all {
			h.all[i] = HashText(v.Dictionary.At(i))
		}
	})
	return h.all
}

// Unfolded reports whether the vector has a Dictionary and all the rows that it was stored with, so that it uses every entry.
func (v *Vector) Unfolded() bool { return v.hashes != nil && v.hashes.of == v }

// maxUnfoldedWidth bounds the memory that Unfold trades for speed.
const maxUnfoldedWidth = 20

// Unfold prepares a vector that has just been read for being read many times. Ascending ids are stored as differences, which
// would have to be added up at each reading, so they are bit-packed if that is narrow. A dictionary gets room for its hashes.
func (v *Vector) Unfold() {
	if v.Dictionary != nil {
		v.hashes = &hashes{of: v}
	}
	if width := bits.Len64(uint64(v.Max - v.Min)); v.slots.encoding == encodingDelta && width <= maxUnfoldedWidth {
		room := gatherRoom.Get().(*[MaxRows]int64)
		defer gatherRoom.Put(room)
		v.Slots(room[:v.Rows], 0)
		v.slots = Ints{count: v.Rows, values: packed{base: v.Min, step: 1, width: width}.filled(room[:v.Rows])}
	}
}
