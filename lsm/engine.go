// Package lsm is the data of one replica of a region: a log-structured merge tree for each family, which log entries
// change in order. It knows nothing of Raft. docs/storage.md describes the mechanisms, and Tree names the parts.
package lsm

import (
	"cmp"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/cpu"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// ErrMoved says that the keys are not all in this tree, or that it is closed. Nothing was done.
var ErrMoved = model.ErrUnavailable.Errorf("the region has moved or split")

// Options configure an Engine. A zero value means the default.
type Options struct {
	FS            vfs.FS
	Dir           string // holds the SSTables
	CacheBytes    int64  // the cache also borrows what memtables leave of their share
	MemtableBytes int64  // for all trees together, with the memtables that are being flushed
	WorkBytes     int64  // the most for queries and other long work, which take it from the cache
	// HugeReadBytes, if not zero, bounds the huge values that calls of Tree.Read hold at once. See turn.
	HugeReadBytes int64
	Logger        *slog.Logger
	Version       *version.Gate // the newest format that every node can read
	Tuning        Tuning
	// Salvage applies a bulk load that cannot be checked against a damaged file, since it may have been acknowledged.
	Salvage bool
}

// Tuning holds what only tests should change. Zero means the default.
type Tuning struct {
	BlockBytes int // of a row block
	FileBytes  int // of an SSTable
	GroupRows  int // in a group of column chunks
	FlushBytes int // of one tree's memtables, at which it flushes whatever the budget
	PieceCells int // in a piece of a wide row

	IdleDelay time.Duration // from a tree's last flush until it counts as idle
}

const (
	defaultCacheBytes    = 256 << 20
	defaultMemtableBytes = 128 << 20
	defaultFlushBytes    = 128 << 20
	defaultPieceCells    = 4096
)

// Engine is what all of a node's trees share: the files, the cache, the memory for memtables, and slots for background work.
type Engine struct {
	directory *family.Directory
	budget    *budget
	hugeRoom  *hugeRoom // may be nil
	logger    *slog.Logger
	tuning    Tuning
	version   *version.Gate
	salvage   bool

	// A tree whose writers wait for compaction takes a backlog slot, so as not to queue behind others' long merges.
	flushSlots, compactionSlots, backlogSlots *semaphore.Weighted
	loadSlots                                 *semaphore.Weighted // those that fit in half of the memory for work

	costs [shardCount]struct {
		cacheHits, cacheMisses, bytesRead atomic.Int64
		_                                 cpu.CacheLinePad
	}
	flushes, flushedBytes       atomic.Int64
	compactions, compactedBytes atomic.Int64
}

// OpenEngine prepares the directory.
func OpenEngine(options Options) (*Engine, error) {
	tuning := options.Tuning
	tuning.FileBytes = cmp.Or(tuning.FileBytes, sstable.DefaultFileBytes)
	tuning.FlushBytes = cmp.Or(tuning.FlushBytes, defaultFlushBytes)
	tuning.PieceCells = cmp.Or(tuning.PieceCells, defaultPieceCells)
	tuning.IdleDelay = cmp.Or(tuning.IdleDelay, defaultIdleDelay)
	cores := int64(sched.Cores())
	e := &Engine{
		budget:          newBudget(cmp.Or(options.MemtableBytes, defaultMemtableBytes), cmp.Or(options.CacheBytes, defaultCacheBytes), options.WorkBytes),
		logger:          cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		tuning:          tuning,
		version:         options.Version,
		salvage:         options.Salvage,
		flushSlots:      semaphore.NewWeighted(max(2, cores/2)),
		compactionSlots: semaphore.NewWeighted(max(2, cores/2)),
		loadSlots:       semaphore.NewWeighted(max(1, options.WorkBytes/2/loadBytes)),
		backlogSlots:    semaphore.NewWeighted(max(1, cores/4)),
	}
	if bytes := options.HugeReadBytes; bytes > 0 {
		e.hugeRoom = &hugeRoom{bytes, semaphore.NewWeighted(bytes)}
	}
	var err error
	if e.directory, err = family.OpenDirectory(cmp.Or(options.FS, vfs.Default), options.Dir, e.budget.cache, e.logger); err != nil {
		return nil, diskError(err)
	}
	return e, nil
}

// Reserve keeps new files from taking the numbers that a manifest names. Call it at start for every manifest, before any tree
// is open and may compact. Otherwise a new file could take the place of a missing one, and be read as another tree's rows.
func (e *Engine) Reserve(m Manifest) {
	for _, f := range m.Families {
		for _, l := range f.Layers {
			for _, file := range l.Files {
				e.directory.Reserve(file.Number)
			}
		}
	}
}

// RemoveUnreferenced deletes the files that no tree names. Call it once at start, after every tree is open.
func (e *Engine) RemoveUnreferenced() error { return e.directory.RemoveUnreferenced() }

// WorkMemory returns the memory for queries and other long work.
func (e *Engine) WorkMemory() *sched.Memory { return e.budget.work }

// Close closes the files. The trees must be closed first.
func (e *Engine) Close() error {
	e.directory.Close()
	return nil
}

// Metrics are an engine's gauges, and its counters since it was opened.
type Metrics struct {
	CacheHits, CacheMisses      int64
	CacheBytes, MemtableBytes   int64
	BytesRead                   int64 // stored bytes of the blocks that reads used, cached or not
	Flushes, FlushedBytes       int64
	Compactions, CompactedBytes int64 // the bytes that they wrote
	Stalls                      int64 // writes that had to wait
	Backlog                     int64 // trees with a flush or a compaction running or waiting to
}

// Metrics returns the present figures.
func (e *Engine) Metrics() Metrics {
	m := Metrics{
		CacheBytes: e.budget.cache.Bytes(), MemtableBytes: e.budget.total.Load(),
		Flushes: e.flushes.Load(), FlushedBytes: e.flushedBytes.Load(),
		Compactions: e.compactions.Load(), CompactedBytes: e.compactedBytes.Load(),
		Stalls: e.budget.stalls.Load(), Backlog: e.budget.busyTrees(),
	}
	for l := range e.costs {
		m.CacheHits += e.costs[l].cacheHits.Load()
		m.CacheMisses += e.costs[l].cacheMisses.Load()
		m.BytesRead += e.costs[l].bytesRead.Load()
	}
	return m
}

func (e *Engine) count(l shard, cost layer.Cost) {
	total := &e.costs[l]
	total.cacheHits.Add(cost.CacheHits)
	total.bytesRead.Add(cost.BytesRead)
	if cost.CacheMisses != 0 {
		total.cacheMisses.Add(cost.CacheMisses)
	}
}

// diskError gives a full disk its code.
func diskError(err error) error {
	if vfs.IsNoSpaceError(err) && !errors.Is(err, model.ErrDiskFull) {
		return model.ErrDiskFull.Errorf("the disk is full: %w", err)
	}
	return err
}
