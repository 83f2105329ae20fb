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
// do, it is direct: a token is the position of its slot, and nothing is hashed or compared.
type table struct {
	width  int
	count  int
	tuples []int64 // by number
	slots  []int32 // a tuple's number plus one, or zero; nil when direct
	direct directory
	seed   uint64
	hashes []uint64
}

func newTable(width int) table {
	t := table{width: width, seed: rand.Uint64()}
	if width != 1 {
		t.rebuild()
	}
	return t
}

func (t *table) bytes() int64 { return int64(8*cap(t.tuples)+4*len(t.slots)) + t.direct.bytes() }

func (t *table) tuple(number int) []int64 { return t.tuples[number*t.width:][:t.width] }

func mix(hash uint64, token int64) uint64 {
	high, low := bits.Mul64(hash^uint64(token), 0x9e3779b97f4a7c15)
	return high ^ low
}

// find returns the number of a tuple, which it adds if it is new.
func (t *table) find(tuple []int64) int32 {
	slot := t.slotOf(tuple)
	if slot != nil && *slot != 0 {
		return *slot - 1
	}
	t.tuples = append(grown(t.tuples, len(tuple)), tuple...)
	if t.count++; slot == nil || (t.slots != nil && slotsFor(t.count) > len(t.slots)) {
		t.rebuild()
	} else {
		*slot = int32(t.count)
	}
	return int32(t.count - 1)
}

// slotsFor keeps a small table sparse, so that nearly every tuple is in the first slot that is tried.
func slotsFor(count int) int { return max(2*count, min(8*count, 1<<18)) }

// lookUp returns the number of a tuple, or -1.
func (t *table) lookUp(tuple []int64) int32 {
	if slot := t.slotOf(tuple); slot != nil {
		return *slot - 1
	}
	return -1
}

// slotOf returns the slot that holds a tuple or is free for it. It is nil for a token that a direct table cannot hold.
func (t *table) slotOf(tuple []int64) *int32 {
	if t.slots == nil {
		return t.direct.slotOf(tuple[0], t.count)
	}
	at := t.seed
	for _, token := range tuple {
		at = mix(at, token)
	}
	for ; ; at++ {
		slot := &t.slots[at&uint64(len(t.slots)-1)]
		if *slot == 0 || slices.Equal(t.tuple(int(*slot-1)), tuple) {
			return slot
		}
	}
}

// findAll is find for many tuples, given as a column for each token.
func (t *table) findAll(columns [][]int64, numbers []int32, room []int64) {
	i := 0
	for ; i < len(numbers) && t.slots == nil; i++ {
		if i += t.findDirect(columns[0][i:], numbers[i:]); i == len(numbers) {
			return
		}
		numbers[i] = t.find(columns[0][i : i+1])
	}
	if i < len(numbers) {
		t.guess(columns, i, numbers[i:])
	}
	for ; i < len(numbers); i++ {
		if numbers[i] < 0 {
			for c, column := range columns {
				room[c] = column[i]
			}
			numbers[i] = t.find(room)
		}
	}
}

// guess finds those of the tuples, from one on, that are in the first slot they hash to, and gives -1 to the others.
// Its loops have no branch that depends on the data, so their cache misses overlap.
func (t *table) guess(columns [][]int64, from int, numbers []int32) {
	t.hashes = extended(t.hashes, len(numbers))
	hashes := t.hashes[:len(numbers)]
	for i := range hashes {
		hashes[i] = t.seed
	}
	for _, column := range columns {
		for i, token := range column[from:][:len(hashes)] {
			hashes[i] = mix(hashes[i], token)
		}
	}
	slots, tuples, width := t.slots, t.tuples, t.width
	for i, hash := range hashes {
		numbers[i] = slots[hash&uint64(len(slots)-1)] - 1
	}
	for c := 0; c < len(columns) && t.count > 0; c++ {
		for i, token := range columns[c][from:][:len(numbers)] {
			difference := tuples[int(numbers[i]&^(numbers[i]>>31))*width+c] ^ token
			numbers[i] |= int32((difference | -difference) >> 63)
		}
	}
}

// findDirect stops at the first token that has no slot yet, and returns how many it did.
func (t *table) findDirect(tokens []int64, numbers []int32) int {
	t.tuples = grown(t.tuples, len(tokens))
	pages, first, tuples, count := t.direct.pages, t.direct.first, t.tuples[:cap(t.tuples)], int32(t.count)
	done := 0
	for numbers = numbers[:len(tokens)]; done < len(tokens); done++ {
		token := tokens[done]
		at := uint64(token>>pageBits - first)
		if at >= uint64(len(pages)) || pages[at] == nil {
			break
		}
		slot := &pages[at][token&(pageSlots-1)]
		if *slot == 0 {
			tuples[count] = token
			count++
			*slot = count
		}
		numbers[done] = *slot - 1
	}
	t.tuples, t.count = tuples[:count], int(count)
	return done
}

// rebuild makes a larger hash table, or a direct one if a hash table's tokens have filled in.
func (t *table) rebuild() {
	low, high := int64(math.MaxInt64), int64(0)
	for i := 0; i < t.count && t.width == 1; i++ {
		if token := t.tuples[i]; token != nullToken {
			low, high = min(low, token), max(high, token)
		}
	}
	if t.direct = (directory{}); t.slots != nil && high > 0 && high-low < int64(t.count)*slotsPerToken/2 {
		t.slots = nil
	} else {
		t.slots = make([]int32, 1<<bits.Len(uint(slotsFor(t.count))))
	}
	for number := range t.count {
		*t.slotOf(t.tuple(number)) = int32(number + 1)
	}
}

// grown makes room for more elements. It doubles where append would add a quarter, since these arrays grow large.
func grown[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	larger := make([]T, max(2*cap(list), len(list)+more))
	return larger[:copy(larger, list)]
}

// extended returns list with at least length elements. New ones are zero.
func extended[T any](list []T, length int) []T {
	if length <= len(list) {
		return list
	}
	return grown(list, length-len(list))[:length]
}
