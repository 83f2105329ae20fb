package spool

import (
	"container/heap"
	"context"
	"slices"

	"github.com/tartandb/tartan/model/codec"
)

const (
	blockBytes = 128 << 10
	// maxFanIn bounds the runs on disk that are merged at once, each of which keeps a block in memory.
	maxFanIn = 256
)

// Sorter orders any number of entries in bounded memory, by merging sorted runs. One goroutine uses it.
type Sorter struct {
	limit    int
	held     int
	inMemory []Run
	onDisk   []Run // all older than inMemory
	file     *File // nil until the first spill
}

// NewSorter returns a sorter that moves its runs to a temporary file whenever they pass memoryBytes.
func NewSorter(memoryBytes int) *Sorter { return &Sorter{limit: memoryBytes} }

// Add takes the next run.
func (s *Sorter) Add(ctx context.Context, run Run) (err error) {
	s.inMemory = append(s.inMemory, run)
	if s.held += len(run.block); s.held <= s.limit {
		return nil
	}
	if s.file == nil {
		if s.file, err = NewFile(); err != nil {
			return err
		}
	}
	spilled, err := s.spill(ctx, s.inMemory)
	s.onDisk, s.inMemory, s.held = append(s.onDisk, spilled), nil, 0
	return err
}

// Each calls yield for every entry in order. The entry is borrowed, but its strings may be kept. It may be called again.
func (s *Sorter) Each(ctx context.Context, yield func(*Entry) error) error {
	for len(s.onDisk) > maxFanIn {
		var merged []Run
		for group := range slices.Chunk(s.onDisk, maxFanIn) {
			run, err := s.spill(ctx, group)
			if err != nil {
				return err
			}
			merged = append(merged, run)
		}
		s.onDisk = merged
	}
	return s.merge(ctx, slices.Concat(s.onDisk, s.inMemory), yield)
}

// Close removes the temporary file.
func (s *Sorter) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// spill merges runs into one on disk.
func (s *Sorter) spill(ctx context.Context, runs []Run) (Run, error) {
	var merged Run
	var block []byte
	flush := func() error {
		extent, err := s.file.Append(block)
		merged.extents, block = append(merged.extents, extent), block[:0]
		return err
	}
	err := s.merge(ctx, runs, func(entry *Entry) error {
		if block = entry.appendTo(block); len(block) < blockBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return merged, err
}

func (s *Sorter) merge(ctx context.Context, runs []Run, yield func(*Entry) error) error {
	var open cursors
	for age, run := range runs {
		c := &cursor{age: age, block: codec.NewReader(run.block), extents: run.extents}
		if more, err := c.next(s.file); err != nil {
			return err
		} else if more {
			heap.Push(&open, c)
		}
	}
	for count := 0; len(open) > 0; count++ {
		if count%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := yield(&open[0].entry); err != nil {
			return err
		}
		switch more, err := open[0].next(s.file); {
		case err != nil:
			return err
		case more:
			heap.Fix(&open, 0)
		default:
			heap.Pop(&open)
		}
	}
	return nil
}

// cursors is a heap with the least entry on top.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	order := h[i].entry.compare(&h[j].entry)
	return order < 0 || (order == 0 && h[i].age < h[j].age)
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
