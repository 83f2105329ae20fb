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
	// A slot is zero, or a tuple's number plus one under as many bits of its hash as fit. They are nil when direct.
	slots  []uint32
	direct directory
	seed   uint64
	search search
}

func newTable(width int) table {
	t := table{width: width, seed: rand.Uint64()}
	if width != 1 {
		t.rebuild()
	}
	return t
}

func (t *table) bytes() int64 { return int64(8*cap(t.tuples)+4*len(t.slots)) + t.direct.bytes() }

func (t *table) release() {
	int64s.release(&t.tuples)
	t.search.release()
	uint32s.release(&t.slots)
	t.direct.release()
}

func (t *table) tuple(number int) []int64 { return t.tuples[number*t.width:][:t.width] }

func mix(hash uint64, token int64) uint64 {
	high, low := bits.Mul64(hash^uint64(token), 0x9e3779b97f4a7c15)
	return high ^ low
}

func (t *table) hash(tuple []int64) uint64 {
	hash := t.seed
	for _, token := range tuple {
		hash = mix(hash, token)
	}
	return hash
}

// find returns the number of a tuple, which it adds if it is new.
func (t *table) find(tuple []int64) int32 {
	if t.slots != nil {
		return t.findHashed(tuple, t.hash(tuple))
	}
	slot := t.direct.slotOf(tuple[0], t.count)
	if slot != nil && *slot != 0 {
		return *slot - 1
	}
	if t.add(tuple); slot == nil {
		t.rebuild()
	} else {
		*slot = int32(t.count)
	}
	return int32(t.count - 1)
}

func (t *table) findHashed(tuple []int64, hash uint64) int32 {
	slot, number := t.probe(tuple, hash)
	if number >= 0 {
		return number
	}
	if t.add(tuple); slotsFor(t.count) > len(t.slots) {
		t.rebuild()
	} else {
		*slot = t.tag(hash) | uint32(t.count)
	}
	return int32(t.count - 1)
}

func (t *table) add(tuple []int64) {
	int64s.grow(&t.tuples, len(tuple))
	start := len(t.tuples)
	t.tuples = t.tuples[:start+len(tuple)]
	for i, token := range tuple { // too few to pay for a call of memmove
		t.tuples[start+i] = token
	}
	t.count++
}

func (t *table) tag(hash uint64) uint32 { return uint32(hash>>32) &^ uint32(len(t.slots)-1) }

// slotsFor keeps a small table sparse, so that nearly every tuple is in the first slot that is tried.
func slotsFor(count int) int { return max(2*count, min(4*count, 1<<17)) }

// lookUp is find, but gives -1 to a tuple that is new.
func (t *table) lookUp(tuple []int64) int32 {
	if t.slots == nil {
		return t.direct.get(tuple[0]) - 1
	}
	_, number := t.probe(tuple, t.hash(tuple))
	return number
}

// lookUpAll is findAll, but gives -1 to a tuple that is new. Several goroutines may call it at once.
func (t *table) lookUpAll(columns [][]int64, numbers []int32, s *search) {
	if t.slots == nil {
		for i, token := range columns[0][:len(numbers)] {
			numbers[i] = t.direct.get(token) - 1
		}
		return
	}
	hashes := t.guess(columns, 0, numbers, s)
	for _, miss := range s.misses(numbers) {
		_, numbers[miss] = t.probe(s.tupleAt(columns, int(miss)), uint64(hashes[miss]))
	}
}

// probe returns a tuple's slot and number in a hash table, or the slot that is free for it and -1.
func (t *table) probe(tuple []int64, hash uint64) (*uint32, int32) {
	mask, tag := uint32(len(t.slots)-1), t.tag(hash)
	for at := uint32(hash); ; at++ {
		slot := &t.slots[at&mask]
		if number := int32(*slot&mask) - 1; number < 0 || (*slot&^mask == tag && slices.Equal(t.tuple(int(number)), tuple)) {
			return slot, number
		}
	}
}

// findAll is find for many tuples, given as a column for each token.
func (t *table) findAll(columns [][]int64, numbers []int32) {
	i := 0
	for ; i < len(numbers) && t.slots == nil; i++ {
		if i += t.findDirect(columns[0][i:], numbers[i:]); i == len(numbers) {
			return
		}
		numbers[i] = t.find(columns[0][i : i+1])
	}
	if i == len(numbers) {
		return
	}
	hashes := t.guess(columns, i, numbers[i:], &t.search)
	for _, miss := range t.search.misses(numbers[i:]) {
		if at := i + int(miss); t.slots != nil {
			numbers[at] = t.findHashed(t.search.tupleAt(columns, at), uint64(hashes[miss]))
		} else {
			numbers[at] = t.find(columns[0][at : at+1])
		}
	}
}

// findDirect stops at the first token that has no slot yet, and returns how many it did.
func (t *table) findDirect(tokens []int64, numbers []int32) int {
	int64s.grow(&t.tuples, len(tokens))
	pages, first, tuples, count := t.direct.pages, t.direct.first, t.tuples[:cap(t.tuples)], int32(t.count)
	done := 0
	for numbers = numbers[:len(tokens)]; done < len(tokens); done++ {
		token := tokens[done]
		at := uint64(token>>pageBits - first)
		if at >= uint64(len(pages)) || pages[at] == nil || token == nullToken {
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
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i := 0; i < t.count && t.width == 1; i++ {
		if token := t.tuples[i]; token != nullToken {
			low, high = min(low, token), max(high, token)
		}
	}
	filledIn := t.slots != nil && high >= low && uint64(high-low) < uint64(t.count)*slotsPerToken/2
	t.direct.release()
	if uint32s.release(&t.slots); filledIn {
		for number, token := range t.tuples {
			*t.direct.slotOf(token, t.count) = int32(number + 1)
		}
		return
	}
	uint32s.extend(&t.slots, 1<<bits.Len(uint(slotsFor(t.count))))
	mask := uint32(len(t.slots) - 1)
	for number := range t.count {
		hash := t.hash(t.tuple(number))
		at := uint32(hash)
		for t.slots[at&mask] != 0 {
			at++
		}
		t.slots[at&mask] = t.tag(hash) | uint32(number+1)
	}
}
