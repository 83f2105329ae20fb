// Package raftlog keeps a node's Raft logs, Raft state and region manifests in one append-only log, so that the entries
// of every region share one sync and are written once. See docs/formats/log.md.
package raftlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
)

// Options configure a Store.
type Options struct {
	FS  vfs.FS
	Dir string // must exist
	// WitnessPath names a file outside Dir that lets Open notice a store that has lost synced writes.
	WitnessPath  string
	SegmentBytes int64        // at which the log starts a new file
	CacheBytes   int64        // entries kept in memory until they are applied and replicated
	Logger       *slog.Logger // may be nil
}

// Store is the durable state of all of a node's replicas, other than their SSTables.
type Store struct {
	options  Options
	contents contents
	damage   []error      // to entries' data, as Open found it
	cached   atomic.Int64 // bytes in the tails of all Logs

	// reading is read-locked while a segment is being read, and locked to retire one. It is taken before commitMu.
	reading sync.RWMutex

	commits commitQueue

	commitMu sync.Mutex // guards these, and is held for every change to contents
	folder   *folder
	appender appender
	witness  *witness

	failing sync.Once
	failed  chan struct{}
	cause   error // set before failed is closed
}

// Open reads and checks the whole store, or starts one in an empty directory. Damage that it cannot pass over is
// ErrCorrupt, and changes nothing.
func Open(options Options) (_ *Store, err error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Store{options: options, commits: commitQueue{turn: make(chan struct{}, 1)}, failed: make(chan struct{})}
	s.contents.values, s.contents.logs = map[key]placedRecord{}, map[uint64]*entryList{}
	if s.folder, err = listFolder(options.FS, options.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil, s.corrupt("%w", err)
	} else if err != nil {
		return nil, err
	}
	if s.witness, err = openWitness(options.FS, options.WitnessPath); err != nil {
		return nil, err
	}
	reader, err := s.replay()
	if err == nil {
		err = s.deleteSpares(0) // after a crash in a rename, one may also have a segment's name
	}
	if len(s.folder.segments) > 0 && err == nil {
		err = s.resume(reader)
	}
	if err != nil {
		return nil, errors.Join(err, s.witness.close())
	}
	if len(s.damage) > 0 {
		options.Logger.Warn("some entries of the log are damaged; that costs nothing unless a region needs them, which it then reports",
			"entries", len(s.damage), "first", s.damage[0])
	}
	return s, nil
}

// Damage returns the damage that Open found and could pass over, or nil.
func (s *Store) Damage() error { return errors.Join(s.damage...) }

// resume makes the end of the log durable as replay found it, and points the appender there.
func (s *Store) resume(replayed *frameReader) error {
	segment, path := replayed.segment, s.folder.path(replayed.segment)
	if replayed.torn {
		s.options.Logger.Warn("dropped an incomplete write at the end of the log; a crash or a disk error leaves one, "+
			"and unless the disk has damaged it since, it was never acknowledged", "file", path, "offset", replayed.end)
	}
	if replayed.end > 0 && replayed.next-1 > s.witness.count { // the witness counts only frames that were synced
		if err := replayed.rewriteLastFrame(s.options.FS, path); err != nil {
			return fmt.Errorf("cannot make the last write in %s durable: %w", path, err)
		}
	}
	return s.writeTo(segment, replayed.end)
}

// change runs something that writes, with commitMu held. Its failure stops the store, since the disk may then hold
// either outcome.
func (s *Store) change(write func() error) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return s.Fail(err)
	}
	return nil
}

// append makes records durable as one frame, and then visible. commitMu is held.
func (s *Store) append(records []placedRecord) error {
	a := &s.appender
	if len(records) == 0 {
		return nil
	}
	if a.segment == nil || a.end >= s.options.SegmentBytes {
		if err := s.rotate(); err != nil {
			return err
		}
	}
	if err := a.appendFrame(records); err != nil {
		return err
	}
	if a.next == a.segment.first+1 || slices.ContainsFunc(records, func(r placedRecord) bool { return r.kind == kindManifest }) {
		s.witness.record(a.next - 1)
	}
	return s.contents.apply(records)
}

// rotate starts a new segment. commitMu is held.
func (s *Store) rotate() error {
	segment, err := s.folder.add(s.appender.next)
	if err != nil {
		return err
	}
	return s.writeTo(segment, 0)
}

func (s *Store) writeTo(segment *segment, end int64) error {
	file, err := s.folder.open(segment)
	if err != nil {
		return err
	}
	return s.appender.moveTo(segment, file, end)
}

// Failed is closed once a write has failed. Nothing more is written after that, as if the process had crashed.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err returns the cause once Failed is closed, and nil before.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.cause
	default:
		return nil
	}
}

// Fail stops all writes, for a caller that can no longer keep its memory in step with the store. It returns Err.
func (s *Store) Fail(cause error) error {
	s.failing.Do(func() {
		s.cause = fmt.Errorf("the log store failed, so this node must restart: %w", cause)
		close(s.failed)
	})
	return s.cause
}

// Close frees dead space, and records the end of the log, so that the next Open takes no damage for a torn write.
func (s *Store) Close() error {
	err := s.Reclaim(context.Background(), true)
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.Err() == nil {
		s.witness.record(s.appender.next - 1)
		err = errors.Join(err, s.witness.sync())
	}
	_ = s.Fail(errors.New("it is closed"))
	return errors.Join(err, s.appender.close(), s.witness.close())
}

// NodeValue returns what Batch.SetNodeValue stored under name, or nil. It must not be changed.
func (s *Store) NodeValue(name string) []byte {
	return s.contents.value(key{kind: kindNode, name: name}).data
}

// Manifest returns what Batch.SetManifest stored for a region, or nil. It must not be changed.
func (s *Store) Manifest(region uint64) []byte {
	return s.contents.value(key{kind: kindManifest, region: region}).data
}

// Tombstone returns the highest member id of the region that this node has destroyed, or 0.
func (s *Store) Tombstone(region uint64) uint64 { return s.numbers(kindTombstone, region)[0] }

// RaiseCommit stores a lower bound for a region's commit index, apart from the hard state, so that it needs no order with appends.
// It keeps a higher one, since a replay passes earlier indexes again and may be cut short. Calls for one region must not overlap.
func (s *Store) RaiseCommit(region, index uint64) error {
	batch := s.NewBatch()
	if index > s.numbers(kindCommit, region)[0] {
		batch.add(key{kind: kindCommit, region: region}, nil, index)
	}
	return batch.Commit()
}

// Regions lists the regions that have a manifest.
func (s *Store) Regions() []uint64 { return s.contents.regions() }

func (s *Store) numbers(kind kind, region uint64) [3]uint64 {
	return s.contents.value(key{kind: kind, region: region}).numbers
}

func (s *Store) corrupt(format string, args ...any) error {
	return model.ErrCorrupt.Errorf("log store %s is damaged: %w", s.options.Dir, fmt.Errorf(format, args...))
}
