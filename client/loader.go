package client

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const (
	// A block ends between rows once it has either of these, and within a row at four times the bytes.
	loaderBlockBytes     = 1 << 20
	loaderBlockMutations = model.MaxMutations / 2
	// loaderCallBytes is what one call carries, and so about what one SSTable is made from. Columns are compressed
	// already, so they count double.
	loaderCallBytes = 16 << 20
	loaderCalls     = 3 // in flight
)

// Loader stores rows that come in order of key. The table's nodes turn them straight into SSTables, so for many rows it is
// several times as quick as a BulkWriter, and leaves compaction nothing to do. One goroutine uses it. Several may load
// different ranges of a table at once.
//
// A row is stored whole or not at all. The first failure ends the load, and any of the other rows may have been stored by then.
type Loader struct {
	table *Table
	ctx   context.Context
	fail  context.CancelCauseFunc

	writes    []model.Write // of the open block
	mutations []model.Mutation
	bytes     int
	lastKey   string

	call     loaderCall // that is being filled
	sentKey  string     // the last of the calls before it
	slots    chan struct{}
	inFlight sync.WaitGroup
	stored   atomic.Int64
}

type loaderCall struct {
	blocks       []model.Block
	bytes, count int
}

// NewLoader starts a load, which ends with ctx or Close.
func (t *Table) NewLoader(ctx context.Context) *Loader {
	ctx, fail := context.WithCancelCause(ctx)
	return &Loader{table: t, ctx: ctx, fail: fail, slots: make(chan struct{}, loaderCalls)}
}

// Add takes sets and deletes for a row, whose key must not be before the last one. A wide row may come in several calls, and
// is then stored whole only if it is under 4 MiB. Add waits while the table is behind, and keeps no reference to the slice.
func (l *Loader) Add(key string, mutations ...Mutation) error {
	write := model.Write{Key: key, Mutations: mutations}
	err := write.CheckRepeatable()
	if err == nil {
		err = l.follows(key)
	}
	if err != nil {
		l.fail(err)
		return err
	}
	size := write.Size()
	if full := l.bytes >= loaderBlockBytes || len(l.mutations) >= loaderBlockMutations; (full && key != l.lastKey) ||
		l.bytes+size > 4*loaderBlockBytes || len(l.mutations)+len(mutations) > model.MaxMutations {
		if l.endBlock(); l.ctx.Err() != nil {
			return context.Cause(l.ctx)
		}
	}
	l.mutations = append(l.mutations, mutations...)
	write.Mutations = l.mutations[len(l.mutations)-len(mutations):]
	l.writes, l.bytes, l.lastKey = append(l.writes, write), l.bytes+size, key
	return nil
}

// AddBlock is Add for so many rows that are encoded already, as an import encodes columns.
func (l *Loader) AddBlock(block model.Block, rows int) error {
	if err := l.follows(block.First); err != nil {
		l.fail(err)
		return err
	}
	l.endBlock()
	l.lastKey = block.Last
	l.queue(block, rows)
	return context.Cause(l.ctx)
}

func (l *Loader) follows(key string) error {
	if key < l.lastKey {
		return ErrInvalid.Errorf("row %s comes after %s, but a Loader needs keys in order; sort them, or use a BulkWriter",
			model.Quote(key), model.Quote(l.lastKey))
	}
	return model.ValidateKey(key)
}

func (l *Loader) endBlock() {
	if len(l.writes) > 0 {
		data := codec.AppendWrites(make([]byte, 0, l.bytes), l.writes)
		l.queue(model.Block{First: l.writes[0].Key, Last: l.lastKey, Data: codec.String(data)}, len(l.writes))
		l.writes, l.mutations, l.bytes = l.writes[:0], l.mutations[:0], 0
	}
}

func (l *Loader) queue(block model.Block, count int) {
	c := &l.call
	if c.blocks, c.bytes, c.count = append(c.blocks, block), c.bytes+len(block.Data), c.count+count; block.Columnar {
		c.bytes += len(block.Data)
	}
	if c.bytes >= loaderCallBytes {
		l.send()
	}
}

func (l *Loader) send() {
	c := l.call
	if l.call = (loaderCall{}); len(c.blocks) == 0 {
		return
	}
	if c.blocks[0].First == l.sentKey { // the writes to one row keep their order
		l.inFlight.Wait()
	}
	l.sentKey = c.blocks[len(c.blocks)-1].Last
	if l.slots <- struct{}{}; l.ctx.Err() != nil {
		<-l.slots
		return
	}
	l.inFlight.Go(func() {
		defer func() { <-l.slots }()
		if err := l.table.store.Ingest(l.ctx, l.table.name, c.blocks); err != nil {
			l.fail(err)
		} else {
			l.stored.Add(int64(c.count))
		}
	})
}

// Stored returns how many calls of Add, and rows of AddBlock, are known to be durable.
func (l *Loader) Stored() int64 { return l.stored.Load() }

// Close sends the remaining rows, waits for them all, and returns the first failure.
func (l *Loader) Close() error {
	l.endBlock()
	l.send()
	l.inFlight.Wait()
	defer l.fail(ErrFailedPrecondition.Errorf("the Loader is closed"))
	return context.Cause(l.ctx)
}
