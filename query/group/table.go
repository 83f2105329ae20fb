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
	t.tuples, t.count = append(grown(t.tuples, len(tuple)), tuple...), t.count+1
}

func (t *table) tag(hash uint64) uint32 { return uint32(hash>>32) &^ uint32(len(t.slots)-1) }

// slotsFor keeps a small table sparse, so that nearly every tuple is in the first slot that is tried.
func slotsFor(count int) int { return max(2*count, min(4*count, 1<<17)) }

// lookUp returns the number of a tuple, or -1.
func (t *table) lookUp(tuple []int64) int32 {
	if t.slots != nil {
		_, number := t.probe(tuple, t.hash(tuple))
		return number
	}
	if slot := t.direct.slotOf(tuple[0], t.count); slot != nil {
		return *slot - 1
	}
	return -1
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
func (t *table) findAll(columns [][]int64, numbers []int32, room []int64) {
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
	t.guess(columns, i, numbers[i:])
	for first := i; i < len(numbers); i++ {
		if numbers[i] >= 0 {
			continue
		}
		for c, column := range columns {
			room[c] = column[i]
		}
		if t.slots != nil {
			numbers[i] = t.findHashed(room, t.hashes[i-first])
		} else {
			numbers[i] = t.find(room)
		}
	}
}

// guess finds those of the tuples, from one on, that are in the first two slots that they hash to, and gives -1 to the others.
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
	mask := uint32(len(slots) - 1)
	for i, hash := range hashes {
		numbers[i] = int32(slots[uint32(hash)&mask])
	}
	for i, hash := range hashes {
		first, second, tag := uint32(numbers[i]), slots[uint32(hash+1)&mask], uint32(hash>>32)
		firstFits, secondFits := onesIfZero((first^tag)&^mask), onesIfZero((second^tag)&^mask)
		numbers[i] = int32((first&firstFits|second&secondFits&^firstFits)&mask) - 1
	}
	for c := 0; c < len(columns) && t.count > 0; c++ {
		doubt(numbers, columns[c][from:], tuples[c:], width)
	}
}

// doubt gives -1 to each number whose tuple has another token than the one that is wanted.
//
//go:noinline
func doubt(numbers []int32, wanted, tuples []int64, width int) {
	for i, token := range wanted[:len(numbers)] {
		number := numbers[i]
		difference := tuples[int(number&^(number>>31))*width] ^ token
		numbers[i] = number | int32((difference|-difference)>>63)
	}
}

func onesIfZero(n uint32) uint32 { return uint32((uint64(n) - 1) >> 32) }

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
		for number, token := range t.tuples {
			*t.direct.slotOf(token, t.count) = int32(number + 1)
		}
		return
	}
	t.slots = make([]uint32, 1<<bits.Len(uint(slotsFor(t.count))))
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
