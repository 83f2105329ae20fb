// Package raftlog keeps a node's Raft logs, Raft state and region manifests in one Pebble instance, so that the entries
// of every region share one sync. No other package knows that Pebble holds them. See docs/formats/log.md.
package raftlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
)

const (
	closePatience = 30 * time.Second
	maxTables     = 16 // of garbage, in a busy store
)

// Options configure a Store.
type Options struct {
	FS  vfs.FS
	Dir string
	// WitnessPath names a file outside Dir that lets Open notice a store that has lost synced writes.
	WitnessPath string
	MustExist   bool
	BufferBytes int64 // Pebble's memtable; there can be two
	CacheBytes  int64 // entries kept in memory until they are applied and replicated
	Logger      *slog.Logger
}

// Store is the durable state of all of a node's replicas, other than their SSTables.
type Store struct {
	options Options
	db      *pebble.DB
	fuse    *fuse
	cached  atomic.Int64 // bytes in the tails of all Logs
	garbage atomic.Int64 // bytes of entries discarded since Reclaim

	commitMu sync.Mutex
	witness  *witness
}

// Open opens or creates the store. Damage is ErrCorrupt.
func Open(options Options) (*Store, error) {
	s := &Store{options: options, fuse: newFuse(options.Logger)}
	witness, err := openWitness(options.FS, options.WitnessPath)
	if err != nil {
		return nil, err
	}
	s.witness = witness
	err = s.fuse.guard(func() (err error) {
		s.db, err = pebble.Open(options.Dir, s.pebbleOptions())
		return err
	})
	if err != nil {
		return nil, errors.Join(s.describe(err), witness.close())
	}
	if err := s.checkWitness(); err != nil {
		return nil, errors.Join(err, s.fuse.guard(s.db.Close), witness.close())
	}
	return s, nil
}

func (s *Store) pebbleOptions() *pebble.Options {
	options := &pebble.Options{
		FS:                 s.fuse.protect(zeroedFS{s.options.FS}),
		Logger:             s.fuse,
		EventListener:      &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}, // the read reports it
		ErrorIfNotExists:   s.options.MustExist || s.witness.count > 0,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		MemTableSize:       uint64(s.options.BufferBytes),
		CacheSize:          1 << 20,
		// Entries are seldom read and soon deleted, so Reclaim alone compacts. Pebble 2.1.7's own background work also
		// panics if Open fails after a recovery, as does its value separation when it cannot write a blob file.
		DisableAutomaticCompactions: true,
		DisableTableStats:           true,
		L0StopWritesThreshold:       math.MaxInt32,
	}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return options
}

func (s *Store) checkWitness() error {
	stored, err := s.number(witnessKey)
	if err != nil {
		return err
	}
	if stored < s.witness.count {
		return s.corrupt("it has %d of the %d changes that %s counts, so one of its files is cut short or missing",
			stored, s.witness.count, s.options.WitnessPath)
	}
	s.witness.count = stored
	return nil
}

// Failed is closed once a write has failed. Nothing more is written after that, as if the process had crashed.
func (s *Store) Failed() <-chan struct{} { return s.fuse.blown }

// Err returns the cause once Failed is closed, and nil before.
func (s *Store) Err() error { return s.fuse.err() }

// Fail stops all writes, for a caller that can no longer keep its memory in step with the store. It returns Err.
func (s *Store) Fail(cause error) error { return s.fuse.blow(cause) }

// Close moves Pebble's write-ahead log into checksummed tables, so that the next Open meets no tail that could be torn.
func (s *Store) Close() error {
	batch := s.NewBatch()
	batch.witnessed = true
	if err := batch.Commit(true); err != nil {
		return errors.Join(err, s.witness.close())
	}
	// On a full disk Pebble would retry the flush for ever.
	timer := time.AfterFunc(closePatience, func() { _ = s.Fail(errors.New("it could not flush")) })
	defer timer.Stop()
	return errors.Join(s.fuse.guard(s.db.Flush), s.Reclaim(context.Background(), true), s.fuse.guard(s.db.Close), s.witness.close())
}

// Reclaim frees the disk space of truncated entries once there is enough to be worth rewriting the rest. Call it about
// once a second. It frees less at a time when idle is set.
func (s *Store) Reclaim(ctx context.Context, idle bool) error {
	garbage := s.garbage.Load()
	worthwhile := garbage > maxTables*s.options.BufferBytes || (idle && garbage > s.options.BufferBytes/8)
	return s.fuse.guard(func() error {
		if !worthwhile && s.db.Metrics().Levels[0].TablesCount < 4*maxTables {
			return nil
		}
		err := s.db.Compact(ctx, []byte{0}, []byte{0xff}, false)
		if err == nil {
			s.garbage.Add(-garbage)
		}
		return err
	})
}

// Discarded tells the store that about this many bytes of entries were truncated or destroyed.
func (s *Store) Discarded(bytes int) { s.garbage.Add(int64(bytes)) }

// Verify reads every record, which checks Pebble's checksums.
func (s *Store) Verify() error {
	return s.scan(nil, nil, func(iter *pebble.Iterator) (bool, error) {
		_, err := iter.ValueAndErr()
		return true, err
	})
}

// NodeValue returns what Batch.SetNodeValue stored under name, or nil.
func (s *Store) NodeValue(name string) ([]byte, error) { return s.get(nodeKey(name)) }

// Manifest returns what Batch.SetManifest stored for a region, or nil.
func (s *Store) Manifest(region uint64) ([]byte, error) {
	return s.get(regionKey(manifestPrefix, region))
}

// Tombstone returns the highest member id of the region that this node has destroyed, or 0.
func (s *Store) Tombstone(region uint64) (uint64, error) {
	return s.number(regionKey(tombstonePrefix, region))
}

// Regions lists the regions that have a manifest.
func (s *Store) Regions() (regions []uint64, err error) {
	err = s.scan([]byte{manifestPrefix}, []byte{manifestPrefix + 1}, func(iter *pebble.Iterator) (bool, error) {
		var region uint64
		err := s.decodeNumbers(iter.Key()[1:], &region)
		regions = append(regions, region)
		return true, err
	})
	return regions, err
}

func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.describe(err)
	}
	return slices.Clone(value), closer.Close()
}

// numbers leaves its targets unchanged when the key is absent.
func (s *Store) numbers(key []byte, targets ...*uint64) error {
	value, err := s.get(key)
	if value == nil {
		return err
	}
	return s.decodeNumbers(value, targets...)
}

func (s *Store) number(key []byte) (n uint64, err error) {
	err = s.numbers(key, &n)
	return n, err
}

func (s *Store) scan(lower, upper []byte, visit func(*pebble.Iterator) (more bool, err error)) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return s.describe(err)
	}
	for more := iter.First(); more && err == nil; more = more && iter.Next() {
		more, err = visit(iter)
	}
	if err = errors.Join(err, iter.Close()); err != nil {
		return s.describe(err)
	}
	return nil
}

func (s *Store) describe(err error) error {
	if errors.Is(err, model.ErrCorrupt) {
		return err
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return model.ErrCorrupt.Errorf("%s is damaged: %w", info.Path, info.Details)
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrDBDoesNotExist) {
		return s.corrupt("%w", err)
	}
	return fmt.Errorf("log store %s: %w", s.options.Dir, err)
}

func (s *Store) corrupt(format string, args ...any) error {
	return model.ErrCorrupt.Errorf("log store %s is damaged: %w", s.options.Dir, fmt.Errorf(format, args...))
}
