package group

import "sync"

// matcher finds the counterparts, in other indexes, of a span of one index's tuples.
type matcher struct {
	source *index
	left   []int32 // the numbers of the tuples that are not known to be repeats
	// from and to are the numbers that the tuples of the last match have in the source and in the other index.
	from, to []int32

	columns [][]int64
	search  search
	queue   queue
	room    struct {
		left, from, to [maxSpan]int32
		values         [maxSpan]int64
	}
}

var matchers = sync.Pool{New: func() any { return new(matcher) }}

func newMatcher(source *index, some span) *matcher {
	m := matchers.Get().(*matcher)
	m.source, m.left = source, m.room.left[:0]
	for number := some.first; number < some.end; number++ {
		if !source.isRepeat(number) {
			m.left = append(m.left, int32(number))
		}
	}
	return m
}

func (m *matcher) release() {
	m.source = nil
	matchers.Put(m)
}

// column returns one token of each tuple that is left.
func (m *matcher) column(key int) []int64 {
	extend(&m.columns, key+1)
	extend(&m.columns[key], len(m.left))
	tokens, tuples, width := m.columns[key][:len(m.left)], m.source.table.tuples, m.source.table.width
	for i, number := range m.left {
		tokens[i] = tuples[int(number)*width+key]
	}
	return tokens
}

// lookUp returns the number that the start of each tuple has in another index, or -1. It only reads that index.
func (m *matcher) lookUp(other *index) []int32 {
	columns := make([][]int64, len(other.keys))
	for key := range columns {
		if columns[key] = m.column(key); other.dictionary != m.source.dictionary {
			other.dictionary.translate(m.source.dictionary, columns[key], &m.queue)
		}
	}
	numbers := m.room.to[:len(m.left)]
	other.table.lookUpAll(columns, numbers, &m.search)
	return numbers
}

// match marks as repeats the tuples that another index has too, and reports whether there were any.
func (m *matcher) match(other *index) bool {
	numbers, matched, left := m.lookUp(other), 0, 0
	for i, own := range m.left {
		number := numbers[i]
		missing := int(uint32(number) >> 31)
		m.room.from[matched], numbers[matched], m.left[left] = own, number, own
		matched, left = matched+1-missing, left+missing
	}
	m.from, m.to, m.left = m.room.from[:matched], numbers[:matched], m.left[:left]
	for _, number := range m.from {
		m.source.repeats.Set(int(number))
	}
	return matched > 0
}

// groupsIn returns the group of each pair of a group's keys and an argument. It adds a group that is missing, as when
// another node's record of it went to another worker.
func (m *matcher) groupsIn(groups *index) []int32 {
	numbers := m.lookUp(groups)
	for i, number := range numbers {
		if number < 0 {
			numbers[i] = groups.table.find(m.source.table.tuple(int(m.left[i]))[:len(groups.keys)])
		}
	}
	return numbers
}

// gather returns the elements of one of the source's arrays that belong to the last match.
func (m *matcher) gather(source []int64) []int64 {
	values := m.room.values[:len(m.from)]
	for i, number := range m.from {
		values[i] = source[number]
	}
	return values
}

// add adds the source's counters, if it has any, to their counterparts.
func (m *matcher) add(counters, source []int64) {
	if source != nil {
		accumulate(counters, m.to, m.gather(source))
	}
}
