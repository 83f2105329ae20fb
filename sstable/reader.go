package sstable

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sort"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Reader reads one file. It is safe for concurrent use. Damage is model.ErrCorrupt, with the file's name.
type Reader struct {
	file  io.ReaderAt
	name  string
	size  int64
	cache *Cache

	rows, tombstones *rootIndex // nil if the file has none
	bloom            []bloomPart
}

// Open reads the footer of a file of this size.
func Open(file io.ReaderAt, name string, size int64, cache *Cache) (*Reader, error) {
	r := &Reader{file: file, name: name, size: size, cache: cache}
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
	tombstones tombstoneCursor
}

// Cursor returns a cursor over the file's cells. It is valid until scratch makes another.
func (r *Reader) Cursor(scratch *Scratch, access *layer.Access) layer.Cursor {
	scratch.rows.reset(r, r.rows, access)
	return &scratch.rows
}

// Tombstones returns a finder of the file's tombstones. It is valid until scratch makes another.
func (r *Reader) Tombstones(scratch *Scratch, access *layer.Access) layer.Tombstones {
	scratch.tombstones.rows.reset(r, r.tombstones, access)
	return &scratch.tombstones
}

// Offset estimates how many of the file's bytes are spent on cells before key. It reads only indexes.
func (r *Reader) Offset(key layer.Key) (int64, error) {
	if r.rows == nil {
		return 0, nil
	}
	pages := r.rows.countBefore(&key)
	if pages == 0 {
		return 0, nil
	}
	page, err := r.page(r.rows, pages-1, &layer.Access{})
	if err != nil {
		return 0, err
	}
	blocks := page.countBefore(&key)
	if pages == len(r.rows.entries) && blocks == len(page.entries) {
		return r.size, nil
	}
	return page.entries[blocks-1].at.end(), nil
}

// RowAt is the inverse of Offset: it returns a row whose cells lie about there, or false if the file has no cell.
func (r *Reader) RowAt(offset int64) (row string, found bool, err error) {
	if r.rows == nil {
		return "", false, nil
	}
	reaching := func(entries []indexEntry) int {
		return sort.Search(len(entries)-1, func(i int) bool { return entries[i].at.end() > offset })
	}
	page, err := r.page(r.rows, reaching(r.rows.entries), &layer.Access{})
	if err != nil {
		return "", false, err
	}
	return page.entries[reaching(page.entries)].first.Row, true, nil
}

// ColumnUsage lists the columns that the file stores as chunks. The row layout has none.
func (r *Reader) ColumnUsage() ([]model.ColumnUsage, error) { return nil, nil }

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

// readStored returns bytes of the file, unchecked, in a new buffer.
func (r *Reader) readStored(at handle) ([]byte, error) {
	if at.offset < 0 || at.size < 0 || at.size > r.size-at.offset {
		return nil, r.damaged(at, errMalformed)
	}
	stored := allocate(int(at.size))
	switch n, err := r.file.ReadAt(stored, at.offset); {
	case n == len(stored):
		return stored, nil
	case errors.Is(err, io.EOF):
		return nil, r.damaged(at, io.ErrUnexpectedEOF)
	default:
		return nil, fmt.Errorf("read %s: %w", r.name, err)
	}
}

// readFrame returns a frame's payload in a new buffer, whose capacity is the memory that it takes.
func (r *Reader) readFrame(at handle) ([]byte, error) {
	frame, err := r.readStored(at)
	if err != nil {
		return nil, err
	}
	payload, _, err := unframe(frame, at.offset)
	if err != nil {
		return nil, r.damaged(at, err)
	}
	return payload, nil
}

func (r *Reader) damaged(at handle, cause error) error {
	return model.ErrCorrupt.Errorf("%s is damaged at offset %d: %w", r.name, at.offset, cause)
}
