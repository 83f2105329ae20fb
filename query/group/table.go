package group

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/tartandb/tartan/internal/sched"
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
	// mostlyNew says that most of the last tuples to be looked for were added.
	mostlyNew bool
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
	for ; i < len(numbers); i += touchedTogether {
		some, before := numbers[i:min(i+touchedTogether, len(numbers))], t.count
		switch {
		case t.slots == nil:
			for at := range some {
				some[at] = t.find(columns[0][i+at:][:1])
			}
		case t.mostlyNew && slotsFor(t.count+len(some)) <= len(t.slots):
			t.insert(columns, i, some)
		default:
			t.findKnown(columns, i, some)
		}
		t.mostlyNew = 2*(t.count-before) > len(some)
	}
}

// touchedTogether is how many slots are fetched at once. It is few enough that their pages stay in the processor's table.
const touchedTogether = 256

// findKnown is find for the tuples from one on, where most are expected to be there.
func (t *table) findKnown(columns [][]int64, from int, numbers []int32) {
	hashes := t.guess(columns, from, numbers, &t.search)
	for _, miss := range t.search.misses(numbers) {
		if at := from + int(miss); t.slots != nil {
			numbers[miss] = t.findHashed(t.search.tupleAt(columns, at), uint64(hashes[miss]))
		} else {
			numbers[miss] = t.find(columns[0][at : at+1])
		}
	}
}

// insert is findKnown where most are expected to be new, and the table has room for all. It puts each at the end of the tuples
// first, and counts it if it finds no equal.
func (t *table) insert(columns [][]int64, from int, numbers []int32) {
	hashes, width, count := t.search.hash(t, columns, from, len(numbers)), t.width, t.count
	slots, mask := t.slots, uint32(len(t.slots)-1)
	touchSlots(slots, hashes)
	int64s.grow(&t.tuples, len(numbers)*width)
	tuples := t.tuples[:cap(t.tuples)]
	for i, hash := range hashes {
		for c, column := range columns {
			tuples[count*width+c] = column[from+i]
		}
		for at, tag := uint32(hash), uint32(hash>>32)&^mask; ; at++ {
			slot := slots[at&mask]
			if slot == 0 {
				numbers[i], count = int32(count), count+1
				slots[at&mask] = tag | uint32(count)
				break
			}
			if number := int(slot&mask) - 1; slot&^mask == tag && slices.Equal(tuples[number*width:][:width], tuples[count*width:][:width]) {
				numbers[i] = int32(number)
				break
			}
		}
	}
	t.tuples, t.count = tuples[:count*width], count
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
	size := 1 << bits.Len(uint(slotsFor(t.count)))
	if t.mostlyNew && t.count > cachedGroups/8 {
		size *= 2 // it is likely to fill again soon
	}
	uint32s.extend(&t.slots, size)
	slots, mask := t.slots, uint32(len(t.slots)-1)
	var room [touchedTogether]int64
	for first := 0; first < t.count; first += len(room) {
		sched.GiveWay()
		hashes := room[:min(len(room), t.count-first)]
		for i := range hashes {
			hashes[i] = int64(t.hash(t.tuple(first + i)))
		}
		touchSlots(slots, hashes)
		for i, hash := range hashes {
			at := uint32(hash)
			for slots[at&mask] != 0 {
				at++
			}
			slots[at&mask] = uint32(hash>>32)&^mask | uint32(first+i+1)
		}
	}
}
