package sorter

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tartandb/tartan/column"
)

// digits is one key of a sort, for every row. It has ranks or text.
type digits struct {
	ranks []uint64
	width int // the bits of the greatest rank
	text  func(row int) string
}

// radixKey makes a key's digits when they are first needed.
type radixKey struct {
	digits func() *digits
	costly bool // it is worth making only once rows are known to tie before it
}

// radix sorts rows by the most significant digit first. Each row is one word: as many of its keys' next bits as fit, over its
// number. Rows that a word leaves tied get another, from further on. With keys of 3 and 6 bits, and words of 8 for 4 rows:
//
//	row  keys        first word  second word
//	0    101 011010  101011 00   010000 00
//	1    010 111000  010111 01
//	2    101 011001  101011 10   001000 10    so the order is 1, 2, 0
type radix struct {
	keys        []radixKey
	rowBits     int
	words, room []uint64
}

// place is how far a sort has read: all of the keys before one, and some of that one's bits, or bytes if it is text.
type place struct{ key, used int }

// task is words that are in no order among themselves.
type task struct {
	from, to int
	next     place
	loaded   bool // they hold digits, and next is where those end
	bytes    int  // how many of a text those are, if they are
}

const (
	fewWords   = 24      // are sorted by insertion
	manyWords  = 1 << 15 // are shared among the cores
	lengthBits = 3       // after the bytes of a text, say how many of them it has
)

// radixSort returns the numbers of some rows, in order.
func radixSort(count int, keys []radixKey, spread func(count int, job func(i int)) error) ([]int32, error) {
	r := &radix{keys: keys, rowBits: bits.Len(uint(count)), words: make([]uint64, count), room: make([]uint64, count)}
	for row := range r.words {
		r.words[row] = uint64(row)
	}
	for tasks := []task{{to: count}}; len(tasks) > 0 && count > 1; {
		later := make([][]task, len(tasks))
		err := spread(len(tasks), func(i int) {
			if t := tasks[i]; t.to-t.from > manyWords {
				r.step(t, &later[i])
			} else {
				r.step(t, nil)
			}
		})
		if err != nil {
			return nil, err
		}
		tasks = slices.Concat(later...)
	}
	rows := make([]int32, count)
	for i, word := range r.words {
		rows[i] = int32(r.row(word))
	}
	return rows, nil
}

func (r *radix) row(word uint64) uint64 { return word & (1<<r.rowBits - 1) }

// step divides a task into smaller ones, which it does too if later is nil.
func (r *radix) step(t task, later *[]task) {
	if !t.loaded {
		t = r.load(t)
	}
	words := r.words[t.from:t.to]
	if len(words) > fewWords {
		var differing uint64
		for _, word := range words {
			differing |= word ^ words[0]
		}
		if top := bits.Len64(differing); top > r.rowBits {
			r.scatter(t, top, later)
			return
		}
	} else {
		insertionSort(words)
	}
	for start, end := 0, 1; end < len(words); start, end = end, end+1 {
		for end < len(words) && (words[end]^words[start])>>r.rowBits == 0 {
			end++
		}
		if end > start+1 {
			tied := task{from: t.from + start, to: t.from + end, next: t.next}
			if int(words[start]>>r.rowBits&(1<<lengthBits-1)) < t.bytes { // the text has ended
				tied.next = place{key: t.next.key + 1}
			}
			if tied.next.key < len(r.keys) {
				r.do(tied, later)
			}
		}
	}
}

func (r *radix) do(t task, later *[]task) {
	if later == nil {
		r.step(t, nil)
	} else {
		*later = append(*later, t)
	}
}

func insertionSort(words []uint64) {
	for i, word := range words {
		for ; i > 0 && words[i-1] > word; i-- {
			words[i] = words[i-1]
		}
		words[i] = word
	}
}

// scatter orders a task's words by some bits, from below top.
func (r *radix) scatter(t task, top int, later *[]task) {
	const mostBits = 10
	words, room := r.words[t.from:t.to], r.room[t.from:t.to]
	width := min(mostBits, bits.Len(uint(len(words)))-1, top-r.rowBits)
	shift, mask := uint(top-width)&63, uint64(1<<width-1)&(1<<mostBits-1)
	var ends [1 << mostBits]int32
	for _, word := range words {
		ends[word>>shift&mask]++
	}
	var total int32
	for bucket, size := range ends[:mask+1] {
		ends[bucket], total = total, total+size
	}
	for _, word := range words {
		end := &ends[word>>shift&mask]
		room[*end] = word
		*end++
	}
	copy(words, room)
	first := t.from
	for _, end := range ends[:mask+1] {
		if t.to = first + int(end); t.to > t.from+1 {
			r.do(t, later)
		}
		t.from = t.to
	}
}

// load gives a task's words their next digits.
func (r *radix) load(t task) task {
	words, free := r.words[t.from:t.to], 64-r.rowBits
	if t.loaded = true; r.keys[t.next.key].digits().text != nil {
		return r.loadText(t, words)
	}
	for kept := uint64(1)<<r.rowBits - 1; ; kept = 1<<64 - 1 {
		d := r.keys[t.next.key].digits()
		width := min(d.width-t.next.used, free)
		free, t.next.used = free-width, t.next.used+width
		down, mask, up := uint(d.width-t.next.used)&63, uint64(1)<<width-1, uint(free+r.rowBits)&63
		for i, word := range words {
			words[i] = word&kept | d.ranks[r.row(word)]>>down&mask<<up
		}
		if t.next.used == d.width {
			t.next = place{key: t.next.key + 1}
		}
		if free == 0 || t.next.key == len(r.keys) || r.keys[t.next.key].costly || r.keys[t.next.key].digits().text != nil {
			return t
		}
	}
}

// loadText passes over the bytes that all the texts share.
func (r *radix) loadText(t task, words []uint64) task {
	text := r.keys[t.next.key].digits().text
	shared := text(int(r.row(words[0])))[t.next.used:]
	for i := 1; i < len(words) && shared != ""; i++ {
		shared = shared[:column.SharedPrefix(shared, text(int(r.row(words[i])))[t.next.used:])]
	}
	offset := t.next.used + len(shared)
	t.bytes = (64 - r.rowBits - lengthBits) / 8
	for i, word := range words {
		var next [8]byte
		length := copy(next[:t.bytes], text(int(r.row(word)))[offset:])
		words[i] = binary.BigEndian.Uint64(next[:]) | uint64(length)<<r.rowBits | r.row(word)
	}
	t.next.used = offset + t.bytes
	return t
}
