package group

import "slices"

const (
	pageBits  = 10
	pageSlots = 1 << pageBits

	// A directory refuses to have more than so many slots for each token, past its free ones.
	slotsPerToken = 32
	freeSlots     = 1 << 16
	// It also refuses a token that is so many pages from the others.
	maxPages = 1 << 17
)

// directory is a sparse array of slots that is indexed by token. It makes each page when it is first needed.
type directory struct {
	first int64 // the number of the first page
	pages []*[pageSlots]int32
	made  int
	null  int32 // the slot of nullToken, which is far from every other
}

func (d *directory) bytes() int64 { return int64(8*cap(d.pages) + 4*pageSlots*d.made) }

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
		d.pages, d.first = slices.Concat(make([]*[pageSlots]int32, more), d.pages), d.first-more
	default:
		d.pages = extended(d.pages, int(at)+1)
	}
	page := &d.pages[number-d.first]
	if *page == nil {
		if d.made*pageSlots > freeSlots+held*slotsPerToken {
			return nil
		}
		*page, d.made = new([pageSlots]int32), d.made+1
	}
	return &(*page)[token&(pageSlots-1)]
}
