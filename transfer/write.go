package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/ordered"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// eachKept yields the entries to store, in order: one for each key, or every one with its number for a key.
func (j *importJob) eachKept(ctx context.Context, yield func(*spool.Entry) error) error {
	var held spool.Entry
	count := 0
	err := j.held.each(ctx, func(entry *spool.Entry) error {
		switch {
		case count > 0 && !j.numbered() && entry.SamePlace(&held):
			if j.options.Duplicates == KeepLast {
				held = *entry
			}
			return nil
		case count > 0:
			if err := yield(&held); err != nil {
				return err
			}
		}
		if held, count = *entry, count+1; j.numbered() {
			held.Key = numberedKeys(int64(count-1), 1)[0]
		}
		return nil
	})
	if err != nil || count == 0 {
		return err
	}
	return yield(&held)
}

// readyRows are some records in the form in which they are sent: a block of columns, or else entries.
type readyRows struct {
	block   model.Block
	rows    int
	entries []spool.Entry
}

type submitRows = func(ordered.Job[readyRows]) error

// submitInOrder readies the records that needed no sort.
func (j *importJob) submitInOrder(submit submitRows) error {
	return j.held.inOrder.Each(func(packed string) error {
		rows, before := packedRows(packed), j.result.Rows
		j.result.Rows += int64(rows.rows())
		return submit(func() (readyRows, error) {
			block, err := rows.block(j.places, before)
			return readyRows{block: block, rows: rows.rows()}, err
		})
	})
}

// submitSorted readies the records that come out of the sort. It packs those that are flat.
func (j *importJob) submitSorted(ctx context.Context, submit submitRows) error {
	var entries []spool.Entry
	lastKey, size := "", 0
	flush := func() error {
		full := entries
		entries, size = make([]spool.Entry, 0, len(full)), 0
		return submit(func() (readyRows, error) {
			if j.places != nil && len(full) > 0 {
				if rows, ok := j.held.packers.packEntries(full, j.inputs.columns.Names(), j.options.Blanks == ClearBlanks); ok {
					block, err := rows.block(j.places, 0)
					return readyRows{block: block, rows: len(full)}, err
				}
			}
			return readyRows{entries: full}, nil
		})
	}
	// Each region unpacks the whole of a block that reaches into it, so blocks end where regions do. That only saves time.
	regions, _ := j.store.Regions(ctx, j.target())
	err := j.eachKept(ctx, func(entry *spool.Entry) error {
		for ; len(regions) > 1 && entry.Key >= regions[1].Range.Start; regions = regions[1:] {
			if len(entries) > 0 {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if entry.Key != lastKey {
			lastKey = entry.Key
			j.result.Rows++
		}
		if entries, size = append(entries, *entry), size+len(entry.Key)+len(entry.Payload); len(entries) < record.BlockRows && size < record.MaxBlockBytes/2 {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// load sends the records in order of key, and returns how many are known to be stored.
func (j *importJob) load(ctx context.Context, total int64) (int64, error) {
	loader := client.NewDB(j.store, nil).Table(j.target()).NewLoader(ctx)
	var mutations []model.Mutation
	err := ordered.Run(ctx, func(submit submitRows) error {
		if j.held.inOrder != nil {
			return j.submitInOrder(submit)
		}
		return j.submitSorted(ctx, submit)
	}, func(ready readyRows) (err error) {
		if j.options.Progress.report(Writing, loader.Stored(), total); ready.rows > 0 {
			return loader.AddBlock(ready.block, ready.rows)
		}
		for i := 0; i < len(ready.entries) && err == nil; i++ {
			mutations = j.decode(mutations[:0], &ready.entries[i])
			err = loader.Add(ready.entries[i].Key, mutations...)
		}
		return err
	})
	err = cmp.Or(err, loader.Close())
	return loader.Stored(), err
}

// write stores the records, and finishes a new table.
func (j *importJob) write(ctx context.Context) error {
	j.result.EmptyKeys, j.result.Cellless = j.tally.emptyKeys, j.tally.cellless
	total := j.tally.records - j.result.Duplicates
	var err error
	j.result.Records, err = j.load(ctx, total)
	if err == nil && j.loadName != "" {
		_, err = j.store.AlterTable(ctx, j.loadName, model.Alteration{Finish: true})
	}
	next := "It is safe to run the same import again."
	switch {
	case err == nil:
		return nil
	case j.loadName != "" && errors.Is(err, model.ErrNotFound):
		return model.ErrNotFound.Errorf("table %q was dropped, or begun again by another import, before this one had finished it. "+
			"Run this import again when the other has ended", j.name)
	case j.loadName == "" && j.numbered():
		next = "The records are numbered, so delete the table's rows before you import them again."
	}
	return fmt.Errorf("%w\nAt least %d of %d records were stored in table %q. %s", err, j.result.Records, total, j.name, next)
}
