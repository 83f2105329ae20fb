package lsm

// This file chooses the timestamp of a set, so that an acknowledged write is the one that the next read returns.
//
// Reads return the version with the highest timestamp, so a set would vanish behind a version that is later than its own
// time. That is right if the caller asked for an old time. In two other cases the set goes just above that version:
//
//	the column's newest version   the set                          is stored at
//	12:00:05.000000 (the future)  at the server's time, 12:00:00   12:00:05.000001
//	12:00:00.123456               at a rounded time, 12:00:00.123  12:00:00.123457
//
// A set does not have to read its column to find this out. Each memtable and file knows its highest timestamp, and only a
// layer that has one above the set's own is searched. Usually there is none. That is only a shortcut: the answer depends on
// the visible cells alone, so replicas agree however differently they have flushed.

import (
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// maxRoundedAge is how old a rounded timestamp can be and still pass for a reading of the client's clock. It allows for
// batching and retries. An older one was chosen on purpose, as in a backfill, and is stored as it is.
const maxRoundedAge = time.Hour

// placement returns a set's or an aggregate's own timestamp, and whether a later version could make it move.
func (c *rowChange) placement(m *model.Mutation) (timestamp int64, movable bool) {
	if m.Timestamp == model.ServerTime {
		return c.now, !c.applier.version1
	}
	return m.Timestamp, m.IsRounded() && !c.applier.version1 && !c.draft.schema.Milliseconds &&
		m.Timestamp%1000 == 0 && c.now-m.Timestamp <= maxRoundedAge.Microseconds()
}

// timestampOf returns the timestamp at which a set or an aggregate is stored.
func (c *rowChange) timestampOf(m *model.Mutation) (int64, error) {
	own, movable := c.placement(m)
	if !movable || c.ceiling <= own {
		return own, nil
	}
	later, found, err := c.newestAfter(m.Qualifier, own)
	switch {
	case !found:
		return own, err
	case m.Kind == model.MutationAggregate:
		return later.Timestamp, nil
	case c.draft.schema.Milliseconds:
		// Such a table has one version in a millisecond. With a step of that size, a busy column would outrun the clock.
		return later.Timestamp, nil
	case m.Timestamp == model.ServerTime:
		return min(later.Timestamp+1, model.MaxTimestamp), nil
	case later.Timestamp-own >= 1000:
		return own, nil // rounding does not explain the gap
	case later.Value == m.Value:
		return later.Timestamp, nil // client libraries repeat such a set, and expect no second version
	}
	return min(own+min(later.Timestamp-own+1, 999), model.MaxTimestamp), nil // it stays in its millisecond
}

// newestAfter returns the newest visible version of a column in the current family, if it is later than a timestamp.
func (c *rowChange) newestAfter(qualifier string, timestamp int64) (model.Cell, bool, error) {
	if c.newestPending > timestamp {
		c.store()
	}
	stack := &c.draft.stacks[c.stack]
	layers := family.LayersAfter(stack.Layers, c.key, timestamp)
	if len(layers) == 0 {
		c.ceiling = timestamp
		return model.Cell{}, false, nil
	}
	return c.applier.last(&family.Stack{Family: stack.Family, Layers: layers}, c.key, qualifier, model.TimeRange{Start: timestamp + 1}, 1)
}
