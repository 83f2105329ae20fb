package backup

import (
	"context"
	"fmt"
	"slices"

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

// inParts yields the mutations of a row as writes that are well within the limits of one.
func inParts(key string, mutations []model.Mutation, yield func(model.Write) error) error {
	start, bytes := 0, 0
	for i := range mutations {
		if bytes += mutations[i].Size(); bytes >= partBytes || i+1-start == partCells || i+1 == len(mutations) {
			if err := yield(model.Write{Key: key, Mutations: mutations[start : i+1]}); err != nil {
				return err
			}
			start, bytes = i+1, 0
		}
	}
	return nil
}

// asWrites returns a function that turns a row into the writes that store it. Their slices are borrowed.
func asWrites(yield func(model.Write) error) func(model.Row) error {
	var sets []model.Mutation
	return func(row model.Row) error {
		sets = slices.Grow(sets[:0], len(row.Cells))[:len(row.Cells)]
		for i := range row.Cells {
			set, cell := &sets[i], &row.Cells[i]
			set.Kind, set.Family, set.Qualifier, set.Timestamp, set.Value = model.MutationSet, cell.Family, cell.Qualifier, cell.Timestamp, cell.Value
		}
		return inParts(row.Key, sets, yield)
	}
}
