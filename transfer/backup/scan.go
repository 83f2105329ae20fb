package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// UnreadableError names rows that a backup could not read, because their stored bytes are damaged. It is model.ErrCorrupt.
type UnreadableError struct {
	Keys  model.Range // all the rows of its region outside this range can be read
	Cause error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the rows with keys in %s could not be read: %v", e.Keys, e.Cause)
}

func (e *UnreadableError) Unwrap() error { return e.Cause }

// scan emits the batches of a range of the clone. The read is the turn of work, since in an embedded database it runs right here.
func (c *copier) scan(ctx context.Context, clone string, keys model.Range, emit func([]byte) error) (counted tally, err error) {
	var stopped error
	var lastWhole string
	tick := c.meter.ticker()
	rows := func(yield func(model.Row) error) error {
		_, err := c.store.Read(ctx, clone, model.Read{Ranges: []model.Range{keys}, Versions: model.AllVersions}, func(row model.Row) error {
			if !row.Partial {
				lastWhole = row.Key
				tick()
			}
			return yield(row)
		})
		return err
	}
	err = c.job.Run(func() (err error) {
		counted, err = packRows(rows, func(batch []byte) error {
			stopped = c.job.Wait(func() error { return emit(batch) })
			return stopped
		})
		return err
	})
	if stopped != nil || !errors.Is(err, model.ErrCorrupt) {
		return counted, err
	}
	if lastWhole != "" {
		keys.Start = model.After(lastWhole)
	}
	return counted, &UnreadableError{Keys: c.narrowDamage(ctx, clone, keys), Cause: err}
}

// scanned is scan as rows, which are yielded outside its turns.
func (c *copier) scanned(ctx context.Context, clone string, keys model.Range) rowSource {
	return func(yield func(model.Row) error) error {
		var decoder codec.RowDecoder
		_, err := c.scan(ctx, clone, keys, func(batch []byte) error { return decoder.Decode(codec.String(batch), yield) })
		return err
	}
}

// narrowDamage reads a range from its end backwards, and returns what is left when that fails too.
func (c *copier) narrowDamage(ctx context.Context, clone string, keys model.Range) model.Range {
	narrowed := keys
	read := model.Read{Ranges: []model.Range{keys}, Versions: model.AllVersions, Reverse: true}
	_, err := c.store.Read(ctx, clone, read, func(row model.Row) error {
		if !row.Partial {
			narrowed.End = row.Key
		}
		return nil
	})
	if err == nil || narrowed.Empty() { // another replica has answered
		return keys
	}
	return narrowed
}
