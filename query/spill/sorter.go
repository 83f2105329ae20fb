package spill

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/query/sorter"
)

// mostRuns is how many files are merged at once, each through a buffer of about blockBytes.
const (
	mostRuns   = 64
	blockBytes = 32 << 10
)

// Sorter takes records from any number of goroutines, and gives them back in the order of their keys. No key may be a
// prefix of another, though they may be equal. It gathers records in a buffer, writes each full buffer as a sorted run, and
// merges the runs.
type Sorter struct {
	space       *Space
	bufferBytes int64

	mu      sync.Mutex
	buffer  sorter.Records
	levels  [][]string // the paths of runs, by how often their records have been merged
	cursors []*Cursor
}

// NewSorter returns an empty sorter, which must be closed.
func (s *Space) NewSorter(bufferBytes int64) *Sorter {
	return &Sorter{space: s, bufferBytes: bufferBytes}
}

// Add copies a record into a sorter.
func Add[T string | []byte](ctx context.Context, s *Sorter, key, value T) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sorter.Add(&s.buffer, key, value); s.buffer.Bytes() < s.bufferBytes {
		return nil
	}
	return explain(s.flush(ctx))
}

func (s *Sorter) flush(ctx context.Context) error {
	s.buffer.Sort()
	records := s.buffer.List
	s.buffer = sorter.Records{}
	err := s.writeRun(0, func(add func(key, value string) error) (err error) {
		for i := 0; i < len(records) && err == nil; i++ {
			err = add(records[i].Key(), records[i].Value())
		}
		return err
	})
	for level := 0; err == nil && len(s.levels[level]) == mostRuns; level++ {
		err = s.mergeLevel(ctx, level)
	}
	return err
}

func (s *Sorter) mergeLevel(ctx context.Context, level int) error {
	c := s.space.merge(ctx, s.levels[level])
	err := s.writeRun(level+1, func(add func(key, value string) error) error {
		for ; c.Valid(); c.Next() {
			if err := add(c.Key(), c.Value()); err != nil {
				return err
			}
		}
		return c.Err()
	})
	c.close()
	s.remove(level)
	return err
}

// A table's keys must differ, so each ends with its record's number.
const numberBytes = 8

func (s *Sorter) writeRun(level int, each func(add func(key, value string) error) error) error {
	path, file, err := s.space.create()
	if err != nil {
		return err
	}
	if level == len(s.levels) {
		s.levels = append(s.levels, nil)
	}
	s.levels[level] = append(s.levels[level], path)
	w := sstable.NewWriter(unsynced{file, bufio.NewWriterSize(file, 4*blockBytes)}, sstable.WriterOptions{
		BlockSize: blockBytes, TableFormat: sstable.TableFormatPebblev2, Compression: sstable.NoCompression,
	})
	var record []byte
	var count uint64
	err = each(func(key, value string) error {
		record, count = append(binary.BigEndian.AppendUint64(append(record[:0], key...), count), value...), count+1
		return w.Set(record[:len(key)+numberBytes], record[len(key)+numberBytes:])
	})
	return errors.Join(err, w.Close())
}

// unsynced is a file that need not survive a crash.
type unsynced struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (u unsynced) Write(data []byte) error {
	_, err := u.buffer.Write(data)
	return err
}

func (u unsynced) Finish() error { return errors.Join(u.buffer.Flush(), u.file.Close()) }
func (u unsynced) Abort()        { _ = u.file.Close() }

// Sorted returns a cursor at the first record. Nothing may be added afterwards.
func (s *Sorter) Sorted(ctx context.Context) *Cursor {
	if err := s.flush(ctx); err != nil {
		return &Cursor{err: explain(err)}
	}
	var paths []string
	for _, level := range s.levels {
		paths = append(paths, level...)
	}
	s.cursors = append(s.cursors, s.space.merge(ctx, paths))
	return s.cursors[len(s.cursors)-1]
}

func (s *Sorter) remove(level int) {
	for _, path := range s.levels[level] {
		_ = s.space.fs.Remove(path) // the next start deletes what is left
	}
	s.levels[level] = nil
}

// Close deletes the sorter's files.
func (s *Sorter) Close() {
	for _, c := range s.cursors {
		c.close()
	}
	for level := range s.levels {
		s.remove(level)
	}
}
