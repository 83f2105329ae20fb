package group

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// table numbers distinct tuples of tokens, from zero, in the order in which they first come.
//
// It is an open-addressed hash table. But while its tuples are single tokens that lie close together, as ids and dates
// do, a token less base is the position of its slot, and nothing is hashed or compared.
type table struct {
	width  int
	count  int
	tuples []int64 // by number
	slots  []int32 // a tuple's number plus one, or zero
	direct bool
	base   int64
	null   int32 // when direct, the slot of nullToken, which is far from every other
	seed   uint64
}

const (
	firstSlots  = 64
	directWaste = 32 // the most slots for each tuple when direct, past the first freeSlots
	freeSlots   = 1 << 16
)

func newTable(width int) table {
	return table{width: width, slots: make([]int32, firstSlots), seed: rand.Uint64()}
}

func (t *table) bytes() int64 { return int64(8*cap(t.tuples) + 4*len(t.slots)) }

func (t *table) tuple(number int) []int64 { return t.tuples[number*t.width:][:t.width] }

func (t *table) hash(tuple []int64) uint64 {
	hash := t.seed
	for _, token := range tuple {
		high, low := bits.Mul64(hash^uint64(token), 0x9e3779b97f4a7c15)
		hash = high ^ low
	}
	return hash * 0xd6e8feb86659fd93 >> 32
}

// find returns the number of a tuple, which it adds if it is new.
func (t *table) find(tuple []int64) int32 {
	slot := t.slotOf(tuple)
	if slot != nil && *slot != 0 {
		return *slot - 1
	}
	t.tuples = append(grown(t.tuples, len(tuple)), tuple...)
	if t.count++; slot == nil || (!t.direct && 2*t.count > len(t.slots)) {
		t.rebuild()
	} else {
		*slot = int32(t.count)
	}
	return int32(t.count - 1)
}

// lookUp returns the number of a tuple, or -1.
func (t *table) lookUp(tuple []int64) int32 {
	if slot := t.slotOf(tuple); slot != nil {
		return *slot - 1
	}
	return -1
}

// slotOf returns the slot that holds a tuple or is free for it. It is nil for a token that a direct table cannot hold.
func (t *table) slotOf(tuple []int64) *int32 {
	if t.direct {
		if at := uint64(tuple[0] - t.base); at < uint64(len(t.slots)) {
			return &t.slots[at]
		} else if tuple[0] == nullToken {
			return &t.null
		}
		return nil
	}
	for at := t.hash(tuple); ; at++ {
		slot := &t.slots[at&uint64(len(t.slots)-1)]
		if *slot == 0 || slices.Equal(t.tuple(int(*slot-1)), tuple) {
			return slot
		}
	}
}

// findAll is find for many tuples, given as a column for each token.
func (t *table) findAll(columns [][]int64, numbers []int32, room []int64) {
	for i := 0; i < len(numbers); i++ {
		if t.direct {
			if i += t.findDirect(columns[0][i:], numbers[i:]); i == len(numbers) {
				return
			}
		}
		for c, column := range columns {
			room[c] = column[i]
		}
		numbers[i] = t.find(room)
	}
}

// findDirect stops at the first token that has no slot, and returns how many it did.
func (t *table) findDirect(tokens []int64, numbers []int32) int {
	t.tuples = grown(t.tuples, len(tokens))
	slots, base, tuples, count := t.slots, t.base, t.tuples[:cap(t.tuples)], int32(t.count)
	done := 0
	for numbers = numbers[:len(tokens)]; done < len(tokens); done++ {
		at := uint64(tokens[done] - base)
		if at >= uint64(len(slots)) {
			break
		}
		slot := slots[at]
		if slot == 0 {
			tuples[count] = tokens[done]
			count++
			slot, slots[at] = count, count
		}
		numbers[done] = slot - 1
	}
	t.tuples, t.count = tuples[:count], int(count)
	return done
}

// rebuild makes room for twice as many tuples, or for tokens well beyond those seen on either side.
func (t *table) rebuild() {
	size := 2 << bits.Len(uint(t.count))
	t.direct, t.null = false, 0
	if t.width == 1 {
		low, high := int64(math.MaxInt64), int64(0)
		for _, token := range t.tuples {
			if token != nullToken {
				low, high = min(low, token), max(high, token)
			}
		}
		if span := high - low + 1; high > 0 && span < int64(freeSlots+directWaste*t.count)/2 {
			t.direct, t.base, size = true, low-span/4, int(2*span)
		}
	}
	t.slots = make([]int32, size)
	for number := range t.count {
		*t.slotOf(t.tuple(number)) = int32(number + 1)
	}
}

// grown makes room for more elements. It doubles where append would add a quarter, since these arrays grow large.
func grown[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(2*cap(list), len(list)+more)), list...)
}

// extended returns list with at least length elements. New ones are zero.
func extended[T any](list []T, length int) []T {
	if length <= len(list) {
		return list
	}
	return grown(list, length-len(list))[:length]
}
