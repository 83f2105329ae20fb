package group

import (
	"slices"
	"sync"
)

const (
	pageBits  = 10
	pageSlots = 1 << pageBits

	// A directory refuses to have more than so many slots for each token, past its free ones.
	slotsPerToken = 32
	freeSlots     = 1 << 14
	// It also refuses a token that is so many pages from the others.
	maxPages = 1 << 17
)

type page [pageSlots]int32

var sparePages = sync.Pool{New: func() any { return new(page) }}

// directory is a sparse array of slots that is indexed by token. It makes each page when it is first needed.
type directory struct {
	first int64 // the number of the first page
	pages []*page
	made  int
	null  int32 // the slot of nullToken, which may be far from every other
}

func (d *directory) bytes() int64 { return int64(8*cap(d.pages) + 4*pageSlots*d.made) }

// release empties the directory.
func (d *directory) release() {
	for _, p := range d.pages {
		if p != nil {
			sparePages.Put(p)
		}
	}
	*d = directory{}
}

// get returns what a token's slot holds, or zero if it has none.
func (d *directory) get(token int64) int32 {
	if token == nullToken {
		return d.null
	}
	if at := uint64(token>>pageBits - d.first); at < uint64(len(d.pages)) && d.pages[at] != nil {
		return d.pages[at][token&(pageSlots-1)]
	}
	return 0
}

// slotOf is told how many tokens are held. It returns nil if a slot for this one would waste too much.
func (d *directory) slotOf(token int64, held int) *int32 {
	if token == nullToken {
		return &d.null
	}
	number, length := token>>pageBits, int64(len(d.pages))
	if length == 0 {
		d.first = number
	}
	switch at := number - d.first; {
	case max(at+1, length)-min(at, 0) > max(maxPages, int64(held)):
		return nil
	case at < 0:
		more := max(-at, length/2)
		d.pages, d.first = slices.Concat(make([]*page, more), d.pages), d.first-more
	default:
		extend(&d.pages, int(at)+1)
	}
	p := &d.pages[number-d.first]
	if *p == nil {
		if d.made*pageSlots > freeSlots+held*slotsPerToken {
			return nil
		}
		*p, d.made = sparePages.Get().(*page), d.made+1
		**p = page{}
	}
	return &(*p)[token&(pageSlots-1)]
}
