package lsm

import (
	"strings"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Subscription reads the changes to some of a tree's keys, by time and then by key. One goroutine uses it.
//
// It reads the history until it has caught up, and from then on entries queue their records for it. Between calls it holds no
// file and no memtable, and at most one batch of records.
type Subscription struct {
	tree     *Tree
	keys     model.Range
	rewound  int64
	maxBytes int
	ready    chan struct{}

	through int64  // every change up to this time has been taken
	nextKey string // and so has each of the next microsecond before this key

	// Under the lock of the tree's watchers.
	behind      bool
	queue       []record
	queuedBytes int
}

// maxScannedCells bounds the work of one Take, of which few records may be for the subscription's keys.
const maxScannedCells = 16 << 10

// History returns the clock and what the tree has of its history.
func (t *Tree) History() (clock int64, history History) {
	t.buffer.mu.Lock()
	defer t.buffer.mu.Unlock()
	return t.buffer.draft.clock, t.buffer.draft.history
}

// CheckHistory is an error unless the tree has every change after a time, and its History.Rewound is at most rewound.
func (t *Tree) CheckHistory(after, rewound int64) error {
	_, history := t.History()
	return history.check(t.Schema(), after, rewound)
}

// Subscribe starts to read the changes after a time, in batches of about maxBytes. The caller must close the subscription.
func (t *Tree) Subscribe(keys model.Range, after, rewound int64, maxBytes int) *Subscription {
	s := &Subscription{tree: t, keys: keys, rewound: rewound, maxBytes: maxBytes, ready: make(chan struct{}, 1), through: after, behind: true}
	t.buffer.watchers.add(s)
	return s
}

// Close ends the subscription.
func (s *Subscription) Close() { s.tree.buffer.watchers.remove(s) }

// Ready receives when there may be changes to take.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Through returns the time up to which every change has been taken.
func (s *Subscription) Through() int64 { return s.through }

func (s *Subscription) signal() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func (s *Subscription) fallBehind() {
	if s.queue, s.queuedBytes = nil, 0; !s.behind {
		s.behind = true
		s.signal()
	}
}

// Take returns the next changes, perhaps none, and whether they are the last so far. It does not wait for more. It fails as
// CheckHistory does, or with ErrMoved if the tree no longer has all the keys.
func (s *Subscription) Take() (changes []model.Change, caughtUp bool, err error) {
	w := &s.tree.buffer.watchers
	w.mu.Lock()
	records, behind, clock := s.queue, s.behind, w.clock
	s.queue, s.queuedBytes = nil, 0
	w.mu.Unlock()
	after := s.through
	if caughtUp = !behind; caughtUp {
		s.through = max(s.through, clock)
	} else if records, caughtUp, err = s.catchUp(); err != nil {
		return nil, false, err
	}
	var decoder codec.ChangeDecoder
	changes = make([]model.Change, 0, len(records))
	for i := range records {
		change, err := records[i].decode(&decoder)
		if err != nil {
			return nil, false, s.tree.hooks.report(err)
		}
		if change.Kind != model.ChangeRow {
			change.Keys = change.Keys.Intersect(s.keys)
		}
		if change.Timestamp > after && !change.Keys.Empty() {
			changes = append(changes, change)
		}
	}
	return changes, caughtUp, nil
}

// catchUp reads a batch from the history.
func (s *Subscription) catchUp() (records []record, caughtUp bool, err error) {
	stack, files, clock, err := s.rejoin()
	if err != nil {
		return nil, false, err
	}
	if caughtUp = files == nil; !caughtUp {
		defer files.unpin()
		if records, caughtUp, err = s.scan(stack); err != nil {
			return nil, false, s.tree.hooks.report(err)
		}
	}
	if caughtUp {
		s.through, s.nextKey = max(s.through, clock), ""
		return records, true, nil
	}
	w := &s.tree.buffer.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	s.fallBehind()
	return records, false, nil
}

// rejoin has the entries after this instant queued, and returns the history up to it, with its files pinned. There are none if
// it has nothing to read.
func (s *Subscription) rejoin() (stack family.Stack, files *fileSet, clock int64, err error) {
	b := &s.tree.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	d := &b.draft
	if b.work.Stopped() || !d.keys.Covers(s.keys) {
		return stack, nil, 0, ErrMoved
	}
	if err := d.history.check(d.schema, s.through, s.rewound); err != nil {
		return stack, nil, 0, err
	}
	if d.history.Newest > s.through {
		if stack, files = d.snapshot(d.historyStack()), d.files; !files.pin() {
			return stack, nil, 0, ErrMoved
		}
	}
	b.watchers.publish(d, nil)
	b.watchers.mu.Lock()
	defer b.watchers.mu.Unlock()
	s.behind = false
	return stack, files, d.clock, nil
}

// scan reads records from the subscription's position on. Unless it reaches their end, it moves the position.
func (s *Subscription) scan(stack family.Stack) (records []record, ended bool, err error) {
	var merge family.Merge
	merge.Reset(stack.Layers, &layer.Access{})
	var cells []model.Cell
	var pieces []string
	bytes, scanned := 0, 0
	for head := merge.Seek(layer.ColumnStart(historyRow(s.through+1), s.nextKey)); head != nil; {
		row := head.Row
		cells, head = merge.Take(cells[:0], nil, 64)
		for i := range cells {
			cell := &cells[i]
			if len(pieces) == 0 && (bytes >= s.maxBytes || scanned >= maxScannedCells) {
				s.through, s.nextKey = decodeInt64(row)-1, strings.Clone(cell.Qualifier)
				return records, false, nil
			}
			scanned++
			kind, last := pieceOf(cell)
			if kind == model.ChangeRow && !s.keys.Contains(cell.Qualifier) {
				continue
			}
			if pieces = append(pieces, cell.Value); last {
				records = append(records, record{decodeInt64(row), cell.Qualifier, kind, strings.Join(pieces, "")})
				bytes, pieces = bytes+records[len(records)-1].size(), pieces[:0]
			}
		}
	}
	return records, true, merge.Err()
}
