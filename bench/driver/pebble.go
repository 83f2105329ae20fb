package driver

import (
	"bytes"
	"context"
	"errors"
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/tartandb/tartan/model"
)

// Pebble is one table of one family in a Pebble database. It keeps no versions or timestamps.
type Pebble struct {
	db     *pebble.DB
	layout pebbleLayout
}

// pebbleLayout is a way to map rows to Pebble's keys and values.
type pebbleLayout interface {
	put(batch *pebble.Batch, write *model.Write) error
	get(db *pebble.DB, key string, read *model.Read, tally *Tally) error
	scan(iter *pebble.Iterator, limit int, tally *Tally)
}

// OpenPebbleCells stores each cell under its own key, as a wide-column store built on Pebble would.
func OpenPebbleCells(dir string, memoryBytes int64) (Engine, error) {
	// The row key is the prefix, so that Bloom filters hold rows. Row keys hold no zero byte, so byte order stands.
	comparer := *pebble.DefaultComparer
	comparer.Name, comparer.Split = "bench.cells", rowKeyLength
	comparer.ImmediateSuccessor = func(dst, prefix []byte) []byte { return append(append(dst, prefix...), 1) }
	return openPebble(dir, memoryBytes, &comparer, keyPerCell{})
}

// OpenPebbleRows stores each row as one value. That is faster, but a write replaces the whole row, and a read of one
// column costs as much as the row.
func OpenPebbleRows(dir string, memoryBytes int64) (Engine, error) {
	return openPebble(dir, memoryBytes, pebble.DefaultComparer, keyPerRow{})
}

func openPebble(dir string, memoryBytes int64, comparer *pebble.Comparer, layout pebbleLayout) (Engine, error) {
	options := &pebble.Options{
		Comparer:                   comparer,
		CacheSize:                  memoryBytes, // Pebble takes its memtables out of this
		MemTableSize:               64 << 20,
		LBaseMaxBytes:              512 << 20,
		L0StopWritesThreshold:      1000,
		CompactionConcurrencyRange: func() (int, int) { return 1, runtime.GOMAXPROCS(0) },
		FormatMajorVersion:         pebble.FormatFlushableIngestExcises, // the last with row blocks, which read faster here
		Logger:                     quietLogger{pebble.DefaultLogger},
	}
	options.TargetFileSizes[0] = 16 << 20
	options.Levels[0].BlockSize = 16 << 10                  // beats 4 and 8 KiB at gets as well as scans
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // the other levels follow the first
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings {
		return pebble.DBCompressionNone // the values are random, so trying would only cost it time
	})
	db, err := pebble.Open(dir, options)
	return &Pebble{db: db, layout: layout}, err
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

// CreateTable does nothing: the database is the table.
func (p *Pebble) CreateTable(context.Context, model.Table) error { return nil }

// Table returns the one table, whatever the name.
func (p *Pebble) Table(string) Table { return p }

// Compact merges everything into one level.
func (p *Pebble) Compact(ctx context.Context, _ string) error {
	return p.db.Compact(ctx, []byte{0}, []byte{0xff}, true)
}

// Close closes the database.
func (p *Pebble) Close() error { return p.db.Close() }

// Write commits one synced batch. It takes only Set mutations.
func (p *Pebble) Write(_ context.Context, writes []model.Write) error {
	size := 0
	for i := range writes {
		size += writes[i].Size() + len(writes[i].Key)*len(writes[i].Mutations)
	}
	batch := p.db.NewBatchWithSize(size)
	defer batch.Close()
	for i := range writes {
		if err := p.layout.put(batch, &writes[i]); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.Sync)
}

// Read takes one key or one range, and reads Pebble's own buffers without a copy.
func (p *Pebble) Read(_ context.Context, read *model.Read, tally *Tally) error {
	if len(read.Keys) == 1 {
		return p.layout.get(p.db, read.Keys[0], read, tally)
	}
	keys := firstRange(read)
	bounds := pebble.IterOptions{LowerBound: bytesOf(keys.Start)}
	if keys.End != "" {
		bounds.UpperBound = bytesOf(keys.End)
	}
	iter, err := p.db.NewIter(&bounds)
	if err != nil {
		return err
	}
	p.layout.scan(iter, read.Limit, tally)
	return iter.Close()
}

// keyPerCell has the key "row, zero byte, qualifier".
type keyPerCell struct{}

func rowKeyLength(key []byte) int {
	if end := bytes.IndexByte(key, 0); end >= 0 {
		return end
	}
	return len(key)
}

func (keyPerCell) put(batch *pebble.Batch, write *model.Write) error {
	for i := range write.Mutations {
		cell := &write.Mutations[i]
		op := batch.SetDeferred(len(write.Key)+1+len(cell.Qualifier), len(cell.Value))
		end := copy(op.Key, write.Key)
		op.Key[end] = 0
		copy(op.Key[end+1:], cell.Qualifier)
		copy(op.Value, cell.Value)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	return nil
}

func (keyPerCell) get(db *pebble.DB, key string, read *model.Read, tally *Tally) error {
	first := ""
	if len(read.Columns) == 1 {
		first = read.Columns[0].Qualifiers.Start
	}
	iter, err := db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	found := iter.SeekPrefixGE(bytesOf(key + "\x00" + first))
	if found {
		tally.StartRow(key)
	}
	for columns := 1; found; columns++ {
		tally.AddCell(TextOf(iter.Key()[len(key)+1:]), TextOf(iter.Value()))
		found = columns != read.ColumnLimit && iter.Next()
	}
	return iter.Close()
}

func (keyPerCell) scan(iter *pebble.Iterator, limit int, tally *Tally) {
	var row []byte // with its zero byte
	rows := 0
	for found := iter.First(); found; found = iter.Next() {
		key := iter.Key()
		if rows == 0 || !bytes.HasPrefix(key, row) {
			if limit > 0 && rows == limit {
				return
			}
			row = append(row[:0], key[:rowKeyLength(key)+1]...)
			rows++
			tally.StartRow(TextOf(row[:len(row)-1]))
		}
		tally.AddCell(TextOf(key[len(row):]), TextOf(iter.Value()))
	}
}

// keyPerRow has as its value each qualifier and value after a byte of length, so both must be under 256 bytes.
type keyPerRow struct{}

func (keyPerRow) put(batch *pebble.Batch, write *model.Write) error {
	size := 0
	for i := range write.Mutations {
		size += 2 + len(write.Mutations[i].Qualifier) + len(write.Mutations[i].Value)
	}
	op := batch.SetDeferred(len(write.Key), size)
	copy(op.Key, write.Key)
	value := op.Value[:0]
	for i := range write.Mutations {
		cell := &write.Mutations[i]
		value = append(append(value, byte(len(cell.Qualifier))), cell.Qualifier...)
		value = append(append(value, byte(len(cell.Value))), cell.Value...)
	}
	return op.Finish()
}

func (l keyPerRow) get(db *pebble.DB, key string, _ *model.Read, tally *Tally) error {
	value, closer, err := db.Get(bytesOf(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	l.add(key, TextOf(value), tally)
	return closer.Close()
}

func (l keyPerRow) scan(iter *pebble.Iterator, limit int, tally *Tally) {
	found := iter.First()
	for rows := 1; found; rows++ {
		l.add(TextOf(iter.Key()), TextOf(iter.Value()), tally)
		found = rows != limit && iter.Next()
	}
}

func (keyPerRow) add(key, cells string, tally *Tally) {
	tally.StartRow(key)
	for cells != "" {
		middle := 1 + int(cells[0])
		end := middle + 1 + int(cells[middle])
		tally.AddCell(cells[1:middle], cells[middle+1:end])
		cells = cells[end:]
	}
}
