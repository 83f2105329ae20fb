package raftlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
)

// recordReader reads live records back from the segments. No segment is retired until it is closed.
type recordReader struct {
	store   *Store
	segment *segment
	file    vfs.File
}

func (s *Store) newReader() *recordReader {
	s.reading.RLock()
	return &recordReader{store: s}
}

// read returns an entry in memory of its own, or a value as the contents hold it, so that moving one mends any damage. The
// place is zero if nothing has the address. An entry's data may be damaged, which record.damage tells.
func (r *recordReader) read(a address) (placedRecord, error) {
	if a.kind != kindEntry {
		return r.store.contents.value(a.key), nil
	}
	at := r.store.contents.locate(a)
	if at.segment == nil {
		return placedRecord{}, nil
	}
	if at.segment != r.segment {
		r.closeFile()
		file, err := r.store.options.FS.Open(r.store.folder.path(at.segment))
		if err != nil {
			return placedRecord{}, err
		}
		r.segment, r.file = at.segment, file
	}
	stored := make([]byte, at.size)
	if _, err := r.file.ReadAt(stored, at.offset); err != nil && !errors.Is(err, io.EOF) {
		return placedRecord{}, fmt.Errorf("read %s: %w", r.store.folder.path(at.segment), err)
	}
	if recordBytes(stored) != int64(at.size) {
		return placedRecord{}, r.store.damagedAt(at)
	}
	record := parseRecord(stored)
	if crc32.Checksum(stored, castagnoli)^record.damage() != at.checksum {
		return placedRecord{}, r.store.damagedAt(at)
	}
	return placedRecord{record, at}, nil
}

func (s *Store) damagedAt(at place) error {
	return model.ErrCorrupt.Errorf("%s is damaged at offset %d", s.folder.path(at.segment), at.offset)
}

func (r *recordReader) closeFile() {
	if r.segment != nil {
		_ = r.file.Close() // it was only read
		r.segment = nil
	}
}

func (r *recordReader) close() {
	r.closeFile()
	r.store.reading.RUnlock()
}
