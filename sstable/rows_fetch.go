package sstable

import (
	"cmp"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

const (
	maxReadAheadBytes = 256 << 10
	// scanBytes is how far a cursor reads in sequence before it counts as a large scan. From there on it fills only the
	// cache's free space, and evicts nothing.
	scanBytes = 512 << 10
)

// blockFetcher gets one cursor's row blocks, from the cache or the file. While the cursor reads in sequence, either way,
// each read of the file fetches half as much as it has used so far.
type blockFetcher struct {
	page            *pageIndex // with last, the block fetched last
	last            int
	sequentialBytes int64 // bytes fetched in sequence, up to it
	backwards       bool
	prefetched      byte // keeps the compiler from dropping the loads in prefetch

	ahead       []byte // stored bytes that were read early
	aheadOffset int64
	aheadLent   bool           // cells point into ahead, so it cannot be read into again
	slab        []byte         // room to unpack the blocks of a scan that are not cached, which the allocator is slow to give one by one
	starts      []segmentStart // of the last block, unless that is cached
}

func (f *blockFetcher) reset() {
	if f.aheadLent || cap(f.ahead) > scratchBytes {
		f.ahead = nil
	}
	*f = blockFetcher{starts: f.starts, ahead: f.ahead[:0]}
}

// follow notes a fetch. A step of two blocks still counts as a sequence, as when a reverse scan meets a row in both.
func (f *blockFetcher) follow(page *pageIndex, i int) {
	step := i - f.last
	if f.page != nil && f.page != page {
		if step += len(f.page.entries); page.entries[0].at.offset < f.page.entries[0].at.offset {
			step = i - f.last - len(page.entries)
		}
	}
	if f.page != nil && -2 <= step && step <= 2 {
		f.sequentialBytes += f.page.entries[f.last].at.size
	} else {
		f.sequentialBytes = 0
	}
	f.page, f.last, f.backwards = page, i, step < 0
}

// fetch returns block i. Given a row, it may return an excerpt of just that, and then returns the row too.
func (f *blockFetcher) fetch(r *Reader, page *pageIndex, i int, row string, access *layer.Access) (_ block, excerptOf string, _ error) {
	at, slot := page.entries[i].at, &page.children[i]
	f.follow(page, i)
	if cached := slot.Get(); cached != nil {
		access.CacheHits++
		f.prefetch(cached, page, i)
		return *cached, "", nil
	}
	access.CacheMisses++
	keep := !access.Once && (r.cache.hasRoom(at.size) || (f.sequentialBytes < scanBytes && slot.admits(r.cache, at.size)))
	if !keep && row != "" && f.sequentialBytes == 0 && at.size <= scratchBytes/2 {
		excerpt, err := f.fetchExcerpt(r, at, row, access)
		return excerpt, row, err
	}

	if err := r.awaitRoomToRead(at, access); err != nil {
		return block{}, "", err
	}
	frame, err := f.read(r, page, i, access)
	if err == nil {
		err = awaitRoom(access, unpackedBytes(frame))
	}
	if err != nil {
		return block{}, "", err
	}
	payload, err := f.unpack(frame, at, keep)
	var fetched block
	if err == nil {
		fetched, err = f.decode(codec.String(payload))
	}
	if err != nil {
		return block{}, "", r.damaged(at, err)
	}
	if fetched.huge() { // so that only the value's users keep it in memory
		fetched.keys, f.ahead = strings.Clone(fetched.keys), nil
	}
	if keep {
		beside := fetched.prepareForCache()
		slot.Put(r, new(fetched), int64(cap(payload)+beside))
	}
	return fetched, "", nil
}

// awaitRoomToRead asks for the room of a frame that is huge even as it is stored. Its two ends tell what it unpacks to.
func (r *Reader) awaitRoomToRead(at handle, access *layer.Access) error {
	if at.size < layer.HugeValueBytes || access.Room == nil {
		return nil
	}
	head, suffix := handle{at.offset, binary.MaxVarintLen64}, handle{at.end() - frameSuffixBytes, frameSuffixBytes}
	ends := make([]byte, head.size+suffix.size)
	if err := cmp.Or(r.readInto(ends[:head.size], head), r.readInto(ends[head.size:], suffix)); err != nil {
		return err
	}
	return awaitRoom(access, max(int(at.size), unpackedBytes(ends)))
}

func awaitRoom(access *layer.Access, bytes int) error {
	if bytes < layer.HugeValueBytes || access.Room == nil {
		return nil
	}
	return access.Room.AwaitRoom(bytes)
}

// unpack returns the payload of a frame in f.ahead. One that is to be kept in the cache gets memory of its own.
func (f *blockFetcher) unpack(frame []byte, at handle, keep bool) ([]byte, error) {
	var room []byte
	if !keep {
		room = f.slab
	}
	payload, packed, err := unframe(frame, at.offset, room)
	switch {
	case !packed && keep && cap(f.ahead) > len(frame)+len(frame)/4:
		return append([]byte(nil), payload...), err
	case !packed:
		f.aheadLent = true
	case !keep:
		f.slab = room[min(len(payload), len(room)):]
		if len(f.slab) < len(payload)+len(payload)/4 && len(payload) < scratchBytes && f.sequentialBytes > scanBytes {
			f.slab = codec.Allocate(maxReadAheadBytes)
		}
	}
	return payload, err
}

func (f *blockFetcher) decode(payload string) (block, error) {
	decoded, err := decodeBlock(payload, f.starts)
	f.starts = decoded.starts
	return decoded, err
}

// scratchBytes has room for a usual frame and for what it unpacks to.
const scratchBytes = 32 << 10

var scratches = sync.Pool{New: func() any { return new([scratchBytes]byte) }}

// fetchExcerpt reads a block that will not be cached into memory that is used again, so that a get leaves little garbage.
func (f *blockFetcher) fetchExcerpt(r *Reader, at handle, row string, access *layer.Access) (block, error) {
	scratch := scratches.Get().(*[scratchBytes]byte)
	defer scratches.Put(scratch)
	if err := r.readInto(scratch[:at.size], at); err != nil {
		return block{}, err
	}
	if err := awaitRoom(access, unpackedBytes(scratch[:at.size])); err != nil {
		return block{}, err
	}
	payload, _, err := unframe(scratch[:at.size], at.offset, scratch[at.size:])
	var whole block
	if err == nil {
		whole, err = f.decode(codec.Borrow(payload)) // excerpt copies what it keeps
	}
	if err != nil {
		return block{}, r.damaged(at, err)
	}
	return whole.excerpt(row), nil
}

// prefetch loads a byte from each line of the CPU's cache that decoding is about to need, so that the misses overlap instead
// of following one another. In a scan it works a block ahead, and two ahead for the pointer to that block's keys.
func (f *blockFetcher) prefetch(b *block, page *pageIndex, i int) {
	const lineBytes, maxLines = 64, 16
	if f.sequentialBytes > 0 && !f.backwards && i+2 < len(page.children) {
		if next, after := page.children[i+1].value.Load(), page.children[i+2].value.Load(); next != nil && after != nil {
			f.prefetched += byte(after.base)
			b = next
		}
	}
	sum := byte(b.starts[0].key)
	for at := 0; at < min(len(b.keys), maxLines*lineBytes); at += lineBytes {
		sum += b.keys[at]
	}
	f.prefetched += sum
}

// read returns the frame of block i, which is part of f.ahead.
func (f *blockFetcher) read(r *Reader, page *pageIndex, i int, access *layer.Access) (frame []byte, err error) {
	at := page.entries[i].at
	if at.offset < f.aheadOffset || at.end() > f.aheadOffset+int64(len(f.ahead)) {
		if f.aheadLent {
			f.ahead = nil
		}
		stretch := f.widen(page, i, access)
		f.aheadOffset, f.aheadLent = stretch.offset, false
		if f.ahead, err = r.readStored(stretch, f.ahead); err != nil {
			f.ahead = nil
			return nil, err
		}
	}
	return f.ahead[at.offset-f.aheadOffset:][:at.size], nil
}

// widen returns block i together with the uncached ones that the cursor is likely to want next.
func (f *blockFetcher) widen(page *pageIndex, i int, access *layer.Access) handle {
	stretch, wanted, step := page.entries[i].at, min(f.sequentialBytes/2, maxReadAheadBytes/int64(max(access.Runs, 1))), 1
	if f.backwards {
		step = -1
	} else if access.Until != "" && len(access.Qualifiers) == 0 {
		// A read whose end is near fetches just what it needs, at once. One whose end is far may well be given up early.
		end := page.countBefore(new(layer.RowStart(access.Until)))
		if rest := page.entries[max(end-1, i)].at.end() - stretch.offset; rest <= maxReadAheadBytes {
			wanted = rest
		}
	}
	for i += step; 0 <= i && i < len(page.entries) && page.children[i].value.Load() == nil; i += step {
		next := page.entries[i].at
		start := min(stretch.offset, next.offset)
		size := max(stretch.end(), next.end()) - start
		if size > wanted {
			break
		}
		stretch = handle{start, size}
	}
	return stretch
}
