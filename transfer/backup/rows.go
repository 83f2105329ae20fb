package backup

import (
	"context"
	"fmt"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// rowSource yields rows in key order, and returns yield's error as it is. A wide row comes as several pieces with one key, whether or
// not they are marked as Partial. Row.Cells is reused after yield returns.
type rowSource func(yield func(model.Row) error) error

// tally counts the rows and cells of a rowSource.
type tally struct {
	rows, cells int64
	lastKey     string
}

func (t *tally) count(row model.Row) {
	if t.cells += int64(len(row.Cells)); row.Key != t.lastKey {
		t.rows, t.lastKey = t.rows+1, row.Key
	}
}

// packRows emits the batches of some rows, and returns their count.
func packRows(rows rowSource, emit func(batch []byte) error) (counted tally, err error) {
	var encoder codec.RowEncoder
	err = rows(func(row model.Row) error {
		counted.count(row)
		if encoder.Add(row); encoder.Len() < batchBytes {
			return nil
		}
		defer encoder.Reset(make([]byte, 0, batchBytes+batchBytes/8))
		return emit(encoder.Take())
	})
	if err == nil {
		err = emit(encoder.Take())
	}
	return counted, err
}

// rowsOf reads a file of rows. It can tell that the checksum and the totals are right only at the end.
func (s *series) rowsOf(ctx context.Context, b *Backup, file File) rowSource {
	return func(yield func(model.Row) error) error {
		var decoder codec.RowDecoder
		var found tally
		err := s.readBatches(ctx, b, file, func(batch string) (stopped error) {
			err := decoder.Decode(batch, func(row model.Row) error {
				if row.Key < found.lastKey || !file.Range.Contains(row.Key) {
					return fmt.Errorf("row %s is out of order, or outside the file's key range", model.Quote(row.Key))
				}
				found.count(row)
				stopped = yield(row)
				return stopped
			})
			if err != nil && stopped == nil {
				return errMalformed{err}
			}
			return stopped
		})
		if err != nil {
			return err
		}
		return s.checkTotals(b, file, File{Rows: found.rows, Cells: found.cells})
	}
}

// rowsIn returns the rows of one range of a full backup, with the differences that lie over it.
func (s *series) rowsIn(ctx context.Context, layers []part, keys model.Range) rowSource {
	var changed rowSource
	for _, layer := range layers[1:] { // these are small, so they are folded together before they meet the full one
		if file := layer.fileOf(keys); file != nil && changed == nil {
			changed = s.rowsOf(ctx, layer.backup, *file)
		} else if file != nil {
			changed = overlay(changed, s.rowsOf(ctx, layer.backup, *file), keepDeletions)
		}
	}
	full := s.rowsOf(ctx, layers[0].backup, *layers[0].fileOf(keys))
	if changed == nil {
		return full
	}
	return overlay(full, changed, applyDeletions)
}

// A row is written in parts of at most this much, or one cell.
const (
	partCells = 10_000
	partBytes = 1 << 20
)

// asWrites returns a function that turns a row into the writes that store it. Their slices are borrowed.
func asWrites(yield func(model.Write) error) func(model.Row) error {
	var sets []model.Mutation
	return func(row model.Row) error {
		bytes := 0
		for i := range row.Cells {
			cell := &row.Cells[i]
			sets = append(sets, model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp))
			if bytes += cell.Size(); bytes >= partBytes || len(sets) == partCells || i == len(row.Cells)-1 {
				if err := yield(model.Write{Key: row.Key, Mutations: sets}); err != nil {
					return err
				}
				sets, bytes = sets[:0], 0
			}
		}
		return nil
	}
}
