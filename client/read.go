package client

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/tartandb/tartan/client/internal/remote"
	"github.com/tartandb/tartan/model"
)

// ErrNoRow is the error of Get and Load for a row that has none of the cells asked for. It is not ErrNotFound, so a
// misspelt table or family never passes for a missing row.
var ErrNoRow = errors.New("no such row")

// A ReadOption narrows or orders a read. With none, a read returns the newest version of every column.
type ReadOption func(*Read)

// Columns chooses whole families ("info") and single columns ("info:name"). Other families are not even opened. A read
// whose only choice of columns is an empty list is ErrInvalid.
func Columns(names ...string) ReadOption {
	return func(r *Read) {
		if r.Columns == nil {
			r.Columns = make([]model.Columns, 0, len(names))
		}
		for _, name := range names {
			r.Columns = append(r.Columns, model.ParseColumns(name))
		}
	}
}

// ColumnRange chooses a range of one family's qualifiers. It adds to other choices of columns.
func ColumnRange(family string, qualifiers Range) ReadOption {
	return func(r *Read) { r.Columns = append(r.Columns, model.Columns{Family: family, Qualifiers: qualifiers}) }
}

// ColumnLimit returns at most this many columns of each row.
func ColumnLimit(columns int) ReadOption { return func(r *Read) { r.ColumnLimit = columns } }

// Versions returns up to this many versions of each column, newest first.
func Versions(versions int) ReadOption { return func(r *Read) { r.Versions = versions } }

// AllVersions returns every version that the family's rule keeps.
func AllVersions() ReadOption { return Versions(model.AllVersions) }

// Between looks only at versions from start up to but not including end. A zero time is no bound.
func Between(start, end time.Time) ReadOption { return func(r *Read) { r.Times = Times(start, end) } }

// Where takes a Condition or a Filter, which the server applies.
//
// A Condition chooses rows. It sees the whole row, whichever columns the read returns, and all of several must hold. A Filter
// turns each row's cells into others, after the other options have chosen them, and several apply one after another.
func Where[T *Condition | Filter](test T) ReadOption {
	return func(r *Read) {
		switch test := any(test).(type) {
		case *Condition:
			if r.Where == nil {
				r.Where = And(test)
			} else {
				r.Where = And(r.Where, test)
			}
		case Filter:
			if r.Filter.Kind == FilterPassAll {
				r.Filter = test
			} else {
				r.Filter = ChainFilters(r.Filter, test)
			}
		}
	}
}

// Limit returns at most this many rows. Zero is no limit.
func Limit(rows int) ReadOption { return func(r *Read) { r.Limit = rows } }

// Reverse returns rows in descending order of key.
func Reverse() ReadOption { return func(r *Read) { r.Reverse = true } }

// ReverseColumns returns each family's columns in descending order of qualifier.
func ReverseColumns() ReadOption { return func(r *Read) { r.ReverseColumns = true } }

// OneInstant reads each region at one instant: a scan that breaks fails, rather than resuming at a later one.
func OneInstant() ReadOption { return func(r *Read) { r.OneInstant = true } }

func withOptions(read Read, options []ReadOption) Read {
	if len(options) == 0 {
		return read // which then stays off the heap
	}
	changed := read
	for _, option := range options {
		option(&changed)
	}
	return changed
}

// Get returns one row, or ErrNoRow.
func (t *Table) Get(ctx context.Context, key string, options ...ReadOption) (Row, error) {
	g := getters.Get().(*getter)
	defer g.release()
	g.keys[0] = key
	if err := t.readPieces(ctx, withOptions(Read{Keys: g.keys[:]}, options), g.onPiece, g.onRestart); err != nil {
		return Row{}, err
	}
	if g.row.Key == "" {
		return Row{}, ErrNoRow
	}
	return g.row, nil
}

// getter is the memory of a Get. It is pooled, so that a Get allocates only its row's cells.
type getter struct {
	gatherer
	keys      [1]string
	onPiece   func(Row) error
	onRestart func()
}

var getters = sync.Pool{New: func() any {
	g := &getter{}
	g.onPiece, g.onRestart = g.add, g.restart
	return g
}}

func (g *getter) release() {
	g.keys[0] = ""
	g.restart()
	getters.Put(g)
}

// GetMany returns those of the rows that exist, each once, in order of key.
func (t *Table) GetMany(ctx context.Context, keys []string, options ...ReadOption) ([]Row, error) {
	if len(keys) == 0 {
		return nil, nil // nil Keys would be the whole table
	}
	return Collect(t.Read(ctx, withOptions(Read{Keys: keys}, options)))
}

// Scan streams the rows in a range of keys; the zero Range is the whole table. An error is the last thing yielded, and
// leaving the loop stops the scan. A broken connection is resumed with no gap or repeat.
//
// The rows are the caller's to keep, but their strings share memory with neighbouring rows'. To keep a few strings from
// a large scan, use strings.Clone.
func (t *Table) Scan(ctx context.Context, keys Range, options ...ReadOption) iter.Seq2[Row, error] {
	return t.Read(ctx, withOptions(Read{Ranges: []Range{keys}}, options))
}

// Read is the general form of Scan, which takes any set of keys and ranges. When both are nil it reads the whole table, so
// pass a list of keys that may be nil to GetMany.
func (t *Table) Read(ctx context.Context, read Read) iter.Seq2[Row, error] {
	return sequenceOf(func(emit func(Row) error) error { return (&gatherer{emit: emit}).read(ctx, t, read) })
}

// Each is Scan with no allocation for a row: Row.Cells is reused once visit returns, though its strings may be kept. An
// error from visit ends the scan and is returned as it is.
func (t *Table) Each(ctx context.Context, keys Range, visit func(Row) error, options ...ReadOption) error {
	return (&gatherer{emit: visit, lend: true}).read(ctx, t, withOptions(Read{Ranges: []Range{keys}}, options))
}

// gatherer joins the pieces of each row, in memory that the store will not reuse.
type gatherer struct {
	lend bool            // emits a row of one piece as it is
	emit func(Row) error // nil leaves the last row in row
	row  Row
	size int
}

func (g *gatherer) read(ctx context.Context, t *Table, read Read) error {
	return t.readPieces(ctx, read, g.add, g.restart)
}

func (g *gatherer) restart() { g.row, g.size = Row{}, 0 }

func (g *gatherer) add(piece Row) error {
	if piece.Partial || g.size > 0 {
		if g.size += piece.Size(); g.size > model.MaxRowBytes {
			return ErrTooLarge.Errorf("row %s is over the limit of %d bytes for one Row: read it with Cells or Page",
				model.Quote(piece.Key), model.MaxRowBytes)
		}
	} else if g.lend {
		return g.emit(piece)
	}
	g.row.Key, g.row.Cells = piece.Key, append(g.row.Cells, piece.Cells...)
	if piece.Partial || g.emit == nil {
		return nil
	}
	row := g.row
	g.restart()
	return g.emit(row)
}

// readPieces is Store.Read. If a connection breaks inside a row, it calls restart and yields that row again.
func (t *Table) readPieces(ctx context.Context, read Read, yield func(Row) error, restart func()) (err error) {
	if read.Columns != nil && len(read.Columns) == 0 {
		return ErrInvalid.Errorf("the list of columns is empty; to read them all, leave it out")
	}
	if store, isRemote := t.store.(*remote.Store); isRemote {
		_, err = store.ReadRestartingRows(ctx, t.name, read, yield, restart)
	} else {
		_, err = t.store.Read(ctx, t.name, read, yield)
	}
	return err
}
