package raftlog

import (
	"context"
	"errors"
	"slices"
)

const (
	// The dead bytes that the log may hold, if that is more than its live ones.
	busySlackSegments = 8
	idleSlackBytes    = 2 * zeroesAhead

	// movedBytes bounds a frame of moved records, during which other writes wait.
	movedBytes = 1 << 20
)

// Reclaim frees the space of dead records. It retires segments from the oldest on, after moving their live records to the
// newest. Call it about once a second, from one goroutine. With idle it leaves less waste.
func (s *Store) Reclaim(ctx context.Context, idle bool) error {
	slack, spares := busySlackSegments*s.options.SegmentBytes, maxSpares
	if idle {
		slack, spares = idleSlackBytes, 0
	}
	s.commitMu.Lock()
	s.witness.record(s.appender.next - 1)
	segments := slices.Clone(s.folder.segments)
	s.commitMu.Unlock()
	for _, oldest := range segments {
		if err := s.deleteSpares(spares); err != nil {
			return err
		}
		if ctx.Err() != nil || !s.worthRetiring(oldest, slack) {
			return ctx.Err()
		}
		if err := s.retire(oldest); err != nil {
			return err
		}
	}
	return s.deleteSpares(spares)
}

// worthRetiring holds for a segment with little to move, and for any while most of the log is dead. So moving costs no more
// than writing did.
func (s *Store) worthRetiring(oldest *segment, slack int64) bool {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	s.contents.mu.Lock()
	defer s.contents.mu.Unlock()
	var live, dead int64
	for _, segment := range s.folder.segments {
		live, dead = live+segment.live, dead+segment.size-segment.live
	}
	if oldest == s.appender.segment {
		return s.appender.end > 0 && dead > max(live, slack)
	}
	return oldest.live <= oldest.size/16 || dead > max(live, slack)
}

func (s *Store) retire(oldest *segment) error {
	var successor uint64
	err := s.change(func() (err error) {
		if oldest == s.appender.segment {
			err = s.rotate()
		}
		if err == nil {
			successor = s.folder.segments[1].first
		}
		return err
	})
	for live := s.contents.within(oldest); len(live) > 0 && err == nil; {
		live, err = s.moveSome(live)
	}
	if err != nil {
		return err
	}
	batch := s.NewBatch()
	batch.add(key{kind: kindOldest}, nil, successor)
	if err := batch.Commit(); err != nil {
		return err
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	return s.change(s.folder.retireOldest)
}

// moveSome copies the first of some records to the newest segment, and returns the rest.
func (s *Store) moveSome(addresses []address) (rest []address, err error) {
	var records []placedRecord
	reader := s.newReader()
	for size := 0; len(records) < len(addresses) && size < movedBytes && err == nil; {
		var r placedRecord
		r, err = reader.read(addresses[len(records)])
		records, size = append(records, r), size+int(r.at.size)
	}
	if reader.close(); err != nil {
		return nil, err
	}
	return addresses[len(records):], s.change(func() error {
		moved := records[:0]
		for i, r := range records {
			if r.at.segment == nil || s.contents.locate(addresses[i]) != r.at {
				continue // it was replaced or removed meanwhile
			}
			if r.kind == kindEntry {
				r.kind = kindMoved
			}
			moved = append(moved, r)
		}
		return s.append(moved)
	})
}

// deleteSpares takes no lock while it deletes, which can be slow.
func (s *Store) deleteSpares(keep int) error {
	var paths []string
	err := s.change(func() error {
		paths = s.folder.giveUpSpares(keep, 2*s.options.SegmentBytes)
		return nil
	})
	for _, path := range paths {
		err = errors.Join(err, s.options.FS.Remove(path))
	}
	return err
}
