package spill

import (
	"cmp"
	"container/heap"
	"context"

	"github.com/cockroachdb/pebble/v2/sstable"
)

// Cursor merges sorted runs. Its keys and values may be kept.
type Cursor struct {
	ctx  context.Context
	runs runHeap // those that have records left
	open []*run
	err  error
}

// run reads one file.
type run struct {
	reader     *sstable.Reader
	iterator   sstable.Iterator
	key, value string
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].key < h[j].key }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (s *Space) merge(ctx context.Context, paths []string) *Cursor {
	c := &Cursor{ctx: ctx}
	for i := 0; i < len(paths) && c.err == nil; i++ {
		var r *run
		if r, c.err = s.open(ctx, paths[i]); c.err == nil {
			if c.open = append(c.open, r); c.step(r, true) {
				heap.Push(&c.runs, r)
			}
		}
	}
	return c
}

func (s *Space) open(ctx context.Context, path string) (*run, error) {
	file, err := s.fs.Open(path)
	if err != nil {
		return nil, err
	}
	r := &run{}
	readable, err := sstable.NewSimpleReadable(file)
	if err == nil {
		r.reader, err = sstable.NewReader(ctx, readable, sstable.ReaderOptions{})
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	if r.iterator, err = r.reader.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles); err != nil {
		_ = r.reader.Close()
		return nil, err
	}
	return r, nil
}

// step moves a run to its first record or its next, and reports whether there is one.
func (c *Cursor) step(r *run, first bool) bool {
	move := r.iterator.Next
	if first {
		move = r.iterator.First
	}
	record := move()
	if record == nil {
		c.err = cmp.Or(c.err, r.iterator.Error())
		return false
	}
	key := record.K.UserKey[:len(record.K.UserKey)-numberBytes]
	value, _, err := record.Value(nil)
	both := string(key) + string(value)
	r.key, r.value, c.err = both[:len(key)], both[len(key):], cmp.Or(c.err, err)
	return true
}

// Valid reports whether the cursor is at a record. If it is not, Err says whether that is a failure.
func (c *Cursor) Valid() bool { return c.err == nil && len(c.runs) > 0 }

// Key returns the record's key.
func (c *Cursor) Key() string { return c.runs[0].key }

// Value returns its value.
func (c *Cursor) Value() string { return c.runs[0].value }

// Next moves on.
func (c *Cursor) Next() {
	if c.err = c.ctx.Err(); c.step(c.runs[0], false) {
		heap.Fix(&c.runs, 0)
	} else {
		heap.Pop(&c.runs)
	}
}

// Err returns the first failure.
func (c *Cursor) Err() error { return c.err }

func (c *Cursor) close() {
	for _, r := range c.open {
		_, _ = r.iterator.Close(), r.reader.Close() // they only read
	}
	c.open, c.runs = nil, nil
}
