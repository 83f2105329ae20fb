package family

import (
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// Source reads a single memtable or run, masked by nothing. It is ready after Reset, and must not be copied.
type Source struct {
	layer.Cursor
	layer.Tombstones
	masks bool // there may be a tombstone

	memory memtable.Cursor
	disk   runCursor
}

// Reset points the source at a layer that is not Frozen. With the zero Layer it only lets go of the last one.
func (s *Source) Reset(l Layer, access *layer.Access) {
	s.memory.Reset(l.Memtable, access)
	s.disk.reset(l.Run, access)
	switch {
	case l.Memtable != nil:
		s.Cursor, s.Tombstones, s.masks = &s.memory, &s.memory, l.Memtable.HasTombstones()
	case l.Run != nil:
		s.Cursor, s.Tombstones, s.masks = &s.disk, &s.disk, l.Run.masks
	}
}

// runCursor joins the files of a run. When one row is wanted it leaves out the files that cannot hold it.
type runCursor struct {
	run    *Run
	access *layer.Access
	at     int
	cells  layer.Cursor // over file at, or nil
	passed string       // the row that the Bloom filter of file at let through
	err    error

	tombstonesAt int
	tombstones   layer.Tombstones // of file tombstonesAt, or nil
	scratch      sstable.Scratch
}

func (c *runCursor) reset(run *Run, access *layer.Access) {
	c.run, c.access, c.cells, c.tombstones, c.err = run, access, nil, nil, nil
}

func (c *runCursor) Err() error { return c.err }

func (c *runCursor) Seek(key layer.Key) *layer.Key { return c.seekFrom(c.run.endingAfter(&key), key) }

func (c *runCursor) seekFrom(file int, key layer.Key) *layer.Key {
	for ; file < len(c.run.Files) && c.err == nil; file++ {
		if c.access.Row != "" && c.run.Files[file].Bounds.Start.Row > c.access.Row {
			break
		}
		if c.open(file) {
			if head := c.cells.Seek(key); head != nil {
				return head
			}
			c.err = c.cells.Err()
		}
	}
	return nil
}

func (c *runCursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	cells, head := c.cells.Take(cells, limit, most)
	if head == nil {
		c.err = c.cells.Err()
		head = c.seekFrom(c.at+1, c.run.Files[c.at].Bounds.End)
	}
	return cells, head
}

func (c *runCursor) Before(key layer.Key, skip int) (layer.Key, bool) {
	for file := min(c.run.endingAfter(&key), len(c.run.Files)-1); file >= 0 && c.err == nil; file-- {
		bounds := &c.run.Files[file].Bounds
		if c.access.Row != "" && bounds.End.Row < c.access.Row {
			break
		}
		if bounds.Start.Less(&key) && c.open(file) {
			if before, found := c.cells.Before(key, skip); found {
				if before.Less(&bounds.Start) { // it would pass over the part of a wide row that is in earlier files
					before = bounds.Start
				}
				return before, true
			}
			c.err = c.cells.Err()
		}
	}
	return layer.Key{}, false
}

// open makes c.cells read a file, unless that fails or the file has no cell that is wanted.
func (c *runCursor) open(i int) bool {
	isOpen := c.cells != nil && c.at == i
	if isOpen && c.passed == c.access.Row {
		return true
	}
	file := c.run.Files[i]
	if file.Cells == 0 {
		return false
	}
	var reader *sstable.Reader
	if reader, c.err = file.Reader(); c.err != nil {
		return false
	}
	if c.access.Row != "" {
		var likely bool
		if likely, c.err = reader.MayHoldRow(c.access); !likely {
			return false
		}
	}
	if !isOpen {
		c.at, c.cells = i, reader.Cursor(&c.scratch, c.access)
	}
	c.passed = c.access.Row
	return true
}

func (c *runCursor) After(key layer.Key) (layer.Span, bool, error) {
	for i := c.run.endingAfter(&key); i < len(c.run.Files); i++ {
		file := c.run.Files[i]
		if file.Tombstones == 0 {
			continue
		}
		if key.Less(&file.Bounds.Start) { // the read may never get there, so leave the file shut
			return layer.Span{Start: file.Bounds.Start, End: file.Bounds.Start}, true, nil
		}
		if c.tombstones == nil || c.tombstonesAt != i {
			reader, err := file.Reader()
			if err != nil {
				return layer.Span{}, false, err
			}
			c.tombstonesAt, c.tombstones = i, reader.Tombstones(&c.scratch, c.access)
		}
		if span, found, err := c.tombstones.After(key); found || err != nil {
			return span, found, err
		}
	}
	return layer.Span{}, false, nil
}
