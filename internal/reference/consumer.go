package reference

import (
	"context"
	"fmt"

	"github.com/tartandb/tartan/model"
)

// Consumer rebuilds a table in a Store from its stream of changes.
type Consumer struct {
	Store  *Store
	Table  string
	Cursor string // of the last change that it took
	// Changes counts the writes that it has taken, and Repeats those that it had seen already.
	Changes, Repeats int

	stamps map[string]int64 // of each row's last change
}

// Next returns the stream that goes on from the last change, or else the first.
func (c *Consumer) Next(first model.Watch) model.Watch {
	if c.Cursor == "" {
		return first
	}
	return model.Watch{Keys: first.Keys, Cursor: c.Cursor, Until: first.Until}
}

// Take applies a change as of its time. It leaves changes of schema to the caller.
func (c *Consumer) Take(ctx context.Context, change *model.Change) (err error) {
	if c.Cursor = change.Cursor; c.stamps == nil {
		c.stamps = map[string]int64{}
	}
	switch change.Kind {
	case model.ChangeDeleteRange:
		return c.Store.DeleteRange(ctx, c.Table, change.Keys)
	case model.ChangeRow:
		if c.Changes++; change.Timestamp <= c.stamps[change.Key] {
			c.Repeats++
		}
	case model.ChangeCopy:
	default:
		return nil
	}
	c.stamps[change.Key] = change.Timestamp
	c.Store.Pin(change.Timestamp)
	results, err := c.Store.Write(ctx, c.Table, []model.Write{{Key: change.Key, Mutations: change.Mutations}})
	if err == nil && results[0].Err != nil {
		err = fmt.Errorf("replaying %+v: %w", change, results[0].Err)
	}
	return err
}
