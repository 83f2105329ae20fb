package group

// search is the room that one goroutine needs to look for many tuples in a hash table.
type search struct {
	hashes []int64
	chosen []int32
	tuple  []int64
}

// cachedGroups is about the most groups whose arrays stay in a core's own cache.
const cachedGroups = 32 << 10

func (s *search) release() {
	int64s.release(&s.hashes)
	int32s.release(&s.chosen)
}

// misses returns the positions of the negative numbers.
func (s *search) misses(numbers []int32) []int32 {
	missed, count := s.chosen, 0
	for i, number := range numbers {
		missed[count] = int32(i)
		count += int(uint32(number) >> 31)
	}
	return missed[:count]
}

// tupleAt returns one of the tuples that are given as a column for each token.
func (s *search) tupleAt(columns [][]int64, i int) []int64 {
	tuple := s.tuple[:len(columns)]
	for key, column := range columns {
		tuple[key] = column[i]
	}
	return tuple
}

// hash returns the hashes of so many tuples, from one on.
func (s *search) hash(t *table, columns [][]int64, from, count int) []int64 {
	int64s.extend(&s.hashes, count)
	hashes := s.hashes[:count]
	for i := range hashes {
		hashes[i] = int64(t.seed)
	}
	for _, column := range columns {
		mixAll(hashes, column[from:])
	}
	return hashes
}

// guess finds nearly all of the tuples, from one on, that the table has, and gives -1 to the others. It returns their
// hashes. Each of its loops does little and has no branch that depends on the data, so that cache misses overlap.
func (t *table) guess(columns [][]int64, from int, numbers []int32, s *search) []int64 {
	extend(&s.tuple, len(columns))
	int32s.extend(&s.chosen, len(numbers))
	hashes := s.hash(t, columns, from, len(numbers))
	far := t.count > cachedGroups
	if far {
		touchSlots(t.slots, hashes)
	}
	chooseByTag(numbers, hashes, t.slots)
	if far {
		s.lookFurther(t, numbers, hashes)
	}
	for c := 0; c < len(columns) && t.count > 0; c++ {
		verify(numbers, columns[c][from:], t.tuples[c:], t.width)
	}
	return hashes
}

// lookFurther goes on by tags where chooseByTag stopped, and brings the chosen tuples into the cache.
func (s *search) lookFurther(t *table, numbers []int32, hashes []int64) {
	slots, mask, chosen, count := t.slots, uint32(len(t.slots)-1), s.chosen, 0
	for i, hash := range hashes {
		chosen[count] = int32(i)
		count += int(uint32(numbers[i]) &^ onesIfZero(slots[uint32(hash)&mask]) &^ onesIfZero(slots[uint32(hash+1)&mask]) >> 31)
	}
	for _, i := range chosen[:count] {
		at, tag := uint32(hashes[i])+2, t.tag(uint64(hashes[i]))
		for slots[at&mask] != 0 && slots[at&mask]&^mask != tag {
			at++
		}
		numbers[i] = int32(slots[at&mask]&mask) - 1
	}
	count = 0
	for _, number := range numbers {
		chosen[count] = number
		count += int(^uint32(number) >> 31)
	}
	touch(t.tuples, chosen[:count], t.width)
}

//go:noinline
func mixAll(hashes, tokens []int64) {
	for i, token := range tokens[:len(hashes)] {
		hashes[i] = int64(mix(uint64(hashes[i]), token))
	}
}

// touchSlots is touch for the first slot of each hash.
//
//go:noinline
func touchSlots(slots []uint32, hashes []int64) (sum int64) {
	for _, hash := range hashes {
		sum += int64(slots[int(hash)&(len(slots)-1)])
	}
	return sum
}

// chooseByTag gives each hash the number in the first of its first two slots that has its tag, or -1.
//
//go:noinline
func chooseByTag(numbers []int32, hashes []int64, slots []uint32) {
	mask := uint32(len(slots) - 1)
	for i, hash := range hashes[:len(numbers)] {
		first, second, tag := slots[uint32(hash)&mask], slots[uint32(hash+1)&mask], uint32(hash>>32)
		if (second^tag)&^mask != 0 {
			second = 0
		}
		if (first^tag)&^mask != 0 {
			first = second
		}
		numbers[i] = int32(first&mask) - 1
	}
}

// verify gives -1 to each number whose tuple has another token than the one that is wanted.
//
//go:noinline
func verify(numbers []int32, wanted, tuples []int64, width int) {
	for i, token := range wanted[:len(numbers)] {
		number := numbers[i]
		difference := tuples[int(number&^(number>>31))*width] ^ token
		numbers[i] = number | int32((difference|-difference)>>63)
	}
}

func onesIfZero(n uint32) uint32 { return uint32((uint64(n) - 1) >> 32) }
