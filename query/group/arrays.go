package group

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/tartandb/tartan/internal/sched"
)

// grown makes room for more elements. It doubles where append would add a quarter, since these arrays grow large.
func grown[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	larger := make([]T, max(2*cap(list), len(list)+more))
	return larger[:copy(larger, list)]
}

// extend gives a list at least length elements. New ones are zero. It writes nothing if the list is long enough.
func extend[T any](list *[]T, length int) {
	if length > len(*list) {
		*list = grown(*list, length-len(*list))[:length]
	}
}

// arrayPool recycles arrays of integers, since fresh memory costs page faults and collections that cores cannot share. Only
// one list may refer to an array that came from it. The garbage collector empties it.
type arrayPool[T int32 | uint32 | int64 | uint64] [bits.UintSize]sync.Pool // by the logarithm of the capacity

var (
	int32s  arrayPool[int32]
	uint32s arrayPool[uint32]
	int64s  arrayPool[int64]
	uint64s arrayPool[uint64]
)

const (
	minPooled   = 256      // the least capacity that is worth keeping
	pieceLength = 32 << 10 // how many elements are copied or cleared before requests get their turn
)

// grow makes room for more elements, which hold anything.
func (p *arrayPool[T]) grow(list *[]T, more int) {
	if len(*list)+more > cap(*list) {
		p.move(list, bits.Len(uint(len(*list)+more-1)))
	}
}

func (p *arrayPool[T]) move(list *[]T, size int) {
	var larger []T
	if 1<<size >= minPooled {
		if kept, found := p[size].Get().(*[]T); found {
			larger = *kept
		}
	}
	if larger == nil {
		larger = make([]T, 0, 1<<size)
	}
	for piece := range slices.Chunk(*list, pieceLength) {
		larger = append(larger, piece...)
		sched.GiveWay()
	}
	p.release(list)
	*list = larger
}

// extend is the function of that name, for a list from this pool.
func (p *arrayPool[T]) extend(list *[]T, length int) {
	if old := len(*list); length > old {
		p.grow(list, length-old)
		*list = (*list)[:length]
		for piece := range slices.Chunk((*list)[old:], pieceLength) {
			clear(piece)
			sched.GiveWay()
		}
	}
}

// release takes a list's array, and leaves the list nil.
func (p *arrayPool[T]) release(list *[]T) {
	if cap(*list) >= minPooled {
		p[bits.Len(uint(cap(*list)))-1].Put(new((*list)[:0]))
	}
	*list = nil
}
