package sstable

import (
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

const (
	maxReadAheadBytes = 256 << 10
	// scanBytes is how far a cursor reads in sequence before it counts as a large scan. From there on it fills only the
	// cache's free space, and evicts nothing.
	scanBytes = 512 << 10
)

// blockFetcher gets one cursor's row blocks, from the cache or the file. While the cursor reads in sequence, each read
// of the file fetches half as much as it has used so far.
type blockFetcher struct {
	last     handle // of the block fetched last
	streak   int64  // bytes fetched in sequence, up to it
	ahead    []byte // stored bytes that were read early
	aheadOff int64
}

func (f *blockFetcher) fetch(r *Reader, page *pageIndex, i int, access *layer.Access) (block, error) {
	at := page.entries[i].at
	if gap := at.offset - f.last.end(); gap >= 0 && (gap < at.size || i == 0) {
		f.streak += f.last.size
	} else {
		f.streak = 0
	}
	f.last = at
	if cached := page.children[i].Get(); cached != nil {
		access.CacheHits++
		return *cached, nil
	}
	access.CacheMisses++

	frame, shared, err := f.read(r, page, i)
	if err != nil {
		return block{}, err
	}
	payload, packed, err := unframe(frame, at.offset)
	if err != nil {
		return block{}, r.damaged(at, err)
	}
	keep := !access.Once && (f.streak < scanBytes || r.cache.hasRoom(int64(len(payload))))
	if keep && shared && !packed {
		payload = append([]byte(nil), payload...) // or it would hold all that was read with it
	}
	fetched, err := decodeBlock(codec.String(payload))
	if err != nil {
		return block{}, r.damaged(at, err)
	}
	if keep {
		page.children[i].Put(r, new(fetched), int64(cap(payload)))
	}
	return fetched, nil
}

// read returns the frame of block i, and whether it shares its buffer with others.
func (f *blockFetcher) read(r *Reader, page *pageIndex, i int) (frame []byte, shared bool, err error) {
	at := page.entries[i].at
	if start := at.offset - f.aheadOff; start >= 0 && at.size > 0 && at.size <= int64(len(f.ahead))-start {
		return f.ahead[start : start+at.size], true, nil
	}
	stretch, wanted := at, min(f.streak/2, maxReadAheadBytes)
	for next := i + 1; next < len(page.entries) && page.children[next].value.Load() == nil; next++ {
		more := page.entries[next].at
		if more.offset != stretch.end() || more.size <= 0 || at.size <= 0 || more.size > wanted-stretch.size {
			break
		}
		stretch.size += more.size
	}
	stored, err := r.readStored(stretch)
	if err != nil || stretch == at {
		return stored, false, err
	}
	f.ahead, f.aheadOff = stored, at.offset
	return stored[:at.size], true, nil
}
