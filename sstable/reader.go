package sstable

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Reader reads one file. It is safe for concurrent use. Damage is model.ErrCorrupt, with the file's name.
type Reader struct {
	// Rows are those that the file may hold, which its errors name unless they know better. Set it before the first read.
	Rows model.Range

	file  io.ReaderAt
	name  string
	size  int64
	cache *Cache

	rows, tombstones *rootIndex // nil if the file has none
	bloom            []bloomPart
	qualifiers       []string // sorted; nil if they are too many to list

	groups      []*Group
	rowCopy     bool // the row blocks hold every cell, and not just the groups' remainders
	projections []*Projection
	overlaps    overlapCache
}

// Open reads the footer of a file of this size.
func Open(file io.ReaderAt, name string, size int64, cache *Cache) (*Reader, error) {
	r := &Reader{file: file, name: name, size: size, cache: cache}
	r.overlaps.serial = lastSerial.Add(1)
	sections, err := r.readFooter()
	if err != nil {
		return nil, err
	}
	for id, root := range sections {
		switch id {
		case sectionRows:
			r.rows, err = decodeIndex[pageIndex](root)
		case sectionTombstones:
			r.tombstones, err = decodeIndex[pageIndex](root)
		case sectionBloom:
			r.bloom, err = decodeBloomRoot(root)
		case sectionGroups:
			err = r.decodeGroups(root)
		case sectionProjections:
			err = r.decodeProjections(root)
		case sectionQualifiers:
			r.qualifiers, err = decodeQualifiers(root)
		default:
			err = errMalformed
		}
		if err != nil {
			return nil, model.ErrCorrupt.Errorf("%s is damaged in section %d of its footer: %w", name, id, err)
		}
	}
	return r, nil
}

// Evict drops the file's parts from the cache.
func (r *Reader) Evict() { r.cache.forget(r) }

// Scratch is the memory of one cursor and one finder of tombstones, to be reused from file to file.
type Scratch struct {
	rows       rowsCursor
	groups     groupsCursor
	tombstones tombstoneCursor
}

// Cursor returns a cursor over the file's cells. It is valid until scratch makes another.
func (r *Reader) Cursor(scratch *Scratch, access *layer.Access) layer.Cursor {
	if r.HasGroups() && !r.rowCopy {
		scratch.groups.reset(r, access)
		return &scratch.groups
	}
	return r.RowsCursor(scratch, access)
}

// Tombstones returns a finder of the file's tombstones. It is valid until scratch makes another.
func (r *Reader) Tombstones(scratch *Scratch, access *layer.Access) layer.Tombstones {
	scratch.tombstones.rows.reset(r, r.tombstones, access)
	return &scratch.tombstones
}

// Copy streams a whole file to dst, and then reports damage unless its size and checksum were those in info.
func Copy(dst io.Writer, file io.Reader, name string, info Info) error {
	checksum := crc32.New(castagnoli)
	size, err := io.Copy(io.MultiWriter(checksum, dst), io.LimitReader(file, info.Bytes))
	switch {
	case err != nil:
		return fmt.Errorf("copy %s: %w", name, err)
	case size != info.Bytes:
		return model.ErrCorrupt.Errorf("%s is damaged: it has %d of its %d bytes", name, size, info.Bytes)
	case checksum.Sum32() != info.Checksum:
		return model.ErrCorrupt.Errorf("%s is damaged: %w", name, errChecksum)
	}
	return nil
}

// readStored returns bytes of the file, unchecked, in room if they fit there and otherwise in a new buffer.
func (r *Reader) readStored(at handle, room []byte) ([]byte, error) {
	if at.offset < 0 || at.size < 0 || at.size > r.size-at.offset {
		return nil, r.damaged(at, errMalformed)
	}
	if int64(cap(room)) < at.size {
		room = codec.Allocate(int(at.size))
	}
	return room[:at.size], r.readInto(room[:at.size], at)
}

func (r *Reader) readInto(stored []byte, at handle) error {
	switch n, err := r.file.ReadAt(stored, at.offset); {
	case n == len(stored):
		return nil
	case errors.Is(err, io.EOF):
		return r.damaged(at, io.ErrUnexpectedEOF)
	default:
		return layer.Affecting(r.Rows, fmt.Errorf("read %s: %w", r.name, err))
	}
}

// readFrame returns a frame's payload in a new buffer, whose capacity is the memory that it takes.
func (r *Reader) readFrame(at handle) ([]byte, error) {
	frame, err := r.readStored(at, nil)
	if err != nil {
		return nil, err
	}
	payload, _, err := unframe(frame, at.offset, nil)
	if err != nil {
		return nil, r.damaged(at, err)
	}
	return payload, nil
}

func (r *Reader) damaged(at handle, cause error) error {
	return layer.Affecting(r.Rows, model.ErrCorrupt.Errorf("%s is damaged at offset %d: %w", r.name, at.offset, cause))
}
