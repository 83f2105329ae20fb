package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/load"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// eachKept yields the entries to store, in order: one for each key, or every one with its number for a key.
func (j *importJob) eachKept(ctx context.Context, yield func(*spool.Entry) error) error {
	var held spool.Entry
	count := 0
	err := j.sorter.Each(ctx, func(entry *spool.Entry) error {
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
			held.Key = fmt.Sprintf("%010d", count)
		}
		return nil
	})
	if err != nil || count == 0 {
		return err
	}
	return yield(&held)
}

// write stores the entries in key order, which leaves flushes and compactions the least to do.
func (j *importJob) write(ctx context.Context) error {
	j.result.EmptyKeys, j.result.Cellless = j.tally.emptyKeys, j.tally.cellless
	total := j.tally.records - j.result.Duplicates
	var err error
	j.result.Records, err = load.Run(ctx, j.store, j.target(), func(writer *client.BulkWriter) error {
		var mutations []model.Mutation
		added, lastKey := 0, ""
		return j.eachKept(ctx, func(entry *spool.Entry) error {
			if entry.Key != lastKey {
				lastKey = entry.Key
				j.result.Rows++
			}
			if added++; added%progressRows == 1 {
				j.options.Progress.report(Writing, writer.Written(), total)
			}
			mutations = j.decode(mutations[:0], entry)
			return writer.Add(entry.Key, mutations...)
		})
	})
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
