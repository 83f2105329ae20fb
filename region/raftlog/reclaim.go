package raftlog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/internal/disk"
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
//
// Say that a busy region has truncated all its entries in the oldest segment, and one manifest of a quiet region is still
// there. Reclaim appends a copy of that manifest, records that the log now starts at the next segment, and only then renames
// the old file as a spare. A crash between any two steps leaves a log that replays to the same contents.
func (s *Store) Reclaim(ctx context.Context, idle bool) error {
	spares := maxSpares
	if idle {
		spares = 0
	}
	s.commitMu.Lock()
	s.witness.record(s.appender.next - 1)
	segments := slices.Clone(s.folder.segments)
	s.commitMu.Unlock()
	for {
		if err := cmp.Or(s.deleteSpares(spares), ctx.Err()); err != nil {
			return err
		}
		count := s.worthRetiring(segments, idle)
		if count == 0 {
			return nil
		}
		if err := s.retire(segments[:count]); err != nil {
			return err
		}
		segments = segments[count:]
	}
}

// worthRetiring returns how many of the oldest segments should go next. A segment goes if it has little to move, or while
// most of the log is dead, so moving costs no more than writing did. Those with little go together: one at a time, they
// would take more turns at the disk than a busy writer needs to fill them.
func (s *Store) worthRetiring(oldest []*segment, idle bool) (count int) {
	// A move that fills the disk would stop the store, and do so again after each restart.
	room := disk.Measure(s.options.FS, s.options.Dir).Free / 2
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	s.contents.mu.Lock()
	defer s.contents.mu.Unlock()
	var live, dead, moved int64
	for _, segment := range s.folder.segments {
		live, dead = live+segment.live, dead+segment.size-segment.live
	}
	for _, segment := range oldest {
		// One huge entry makes a segment larger. Moving it takes a copy in memory, and it is likely to be truncated soon.
		slack := busySlackSegments * max(s.options.SegmentBytes, segment.live)
		if idle {
			slack = idleSlackBytes
		}
		worth := dead > max(live, slack)
		if segment == s.appender.segment {
			worth = worth && s.appender.end > 0
		} else {
			worth = worth || segment.live <= segment.size/16
		}
		if moved += segment.live; !worth || moved > room || (count > 0 && moved > movedBytes) {
			break
		}
		count, dead = count+1, dead-(segment.size-segment.live)
	}
	return count
}

func (s *Store) retire(oldest []*segment) error {
	var successor uint64
	err := s.change(func() (err error) {
		if slices.Contains(oldest, s.appender.segment) {
			err = s.rotate()
		}
		if err == nil {
			successor = s.folder.segments[len(oldest)].first
		}
		return err
	})
	for live := s.contents.before(successor); len(live) > 0 && err == nil; {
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
	return s.change(func() error { return s.folder.retireBefore(successor) })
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
