package model

import (
	"context"
	"time"
)

// Changes streams what happens to the rows of a table that has a History.
type Changes interface {
	// Watch calls yield, on the caller's goroutine, with the changes that watch asks for. The first is a ChangeProgress, which
	// says that the stream has begun. A call delivers each change once, and in order for each row, except that a remote
	// store goes on from a cursor when its connection breaks, which may repeat some. It returns nil only on reaching
	// Watch.Until. An error from yield ends it and is returned as it is. The slice is reused after yield returns.
	//
	// A table with no history, or whose history does not reach back to the start, is ErrFailedPrecondition.
	Watch(ctx context.Context, table string, watch Watch, yield func([]Change) error) error
}

// MinHistory is the shortest Table.History.
const MinHistory = time.Second

// Watch chooses a stream of changes. With none of Cursor, Since and Copy, it starts after every write acknowledged so far.
type Watch struct {
	Keys   Range
	Cursor string // goes on after the change that had it
	Since  int64  // starts with the changes of this timestamp
	Copy   bool   // starts with every row as it is
	// Until, if not 0, ends the stream once it has every change up to this timestamp, and none after. ServerTime picks one that
	// covers every write acknowledged before the call. The stream's last ChangeProgress has that timestamp.
	Until int64
	// Once makes a broken connection ErrUnavailable, so that no change is ever repeated. It needs Since, to start again from.
	Once bool
}

// Validate checks all but the cursor's text.
func (w *Watch) Validate() error {
	switch {
	case w.Since < 0 || w.Until < ServerTime:
		return ErrInvalid.Errorf("a stream cannot start or end before 1970")
	case w.Cursor != "" && w.Since != 0, w.Copy && (w.Cursor != "" || w.Since != 0):
		return ErrInvalid.Errorf("a stream starts from a cursor, a time or a copy; give only one of them")
	case w.Once && w.Since == 0:
		return ErrInvalid.Errorf("a stream that is not to be resumed must start from a time")
	case w.Copy && w.Until > 0:
		return ErrInvalid.Errorf("a copy is of the present, so it cannot end at a chosen time")
	case w.Until > 0 && w.Since > w.Until:
		return ErrInvalid.Errorf("the stream would start after its end")
	case w.Keys.Empty():
		return ErrInvalid.Errorf("key range %s holds no row", w.Keys)
	}
	return nil
}

// ChangeKind says what a Change is. The values are stored in histories.
type ChangeKind uint8

// The kinds of change, each with the fields that it sets besides Timestamp and Cursor.
const (
	// ChangeRow is one write: Key and Mutations.
	ChangeRow ChangeKind = iota + 1
	// ChangeDeleteRange removes the rows in Keys.
	ChangeDeleteRange
	// ChangeSchema gives the rows in Keys a new Schema, and removes their cells in the families that are Dropped.
	ChangeSchema
	// ChangeProgress says that every change up to Timestamp has been delivered. That is 0 until a copy is complete.
	ChangeProgress
	// ChangeCopy is a row of a copy, or a piece of a wide one: Key, and a set in Mutations for each version.
	ChangeCopy
	// ChangeCopied ends a copy. All that was delivered before it adds up to the table as it was at Timestamp.
	ChangeCopied
	// ChangeBackup says that a backup began to read the rows in Keys as they were at Timestamp. It changes nothing.
	ChangeBackup
)

// Change is one item of a stream.
type Change struct {
	Kind ChangeKind
	// Timestamp is the region's clock at the change, in microseconds. It rises with each change to a row.
	Timestamp int64
	Key       string
	// Mutations are what a write did, in order: only sets, each with the timestamp at which it was stored, and deletes. An
	// increment, an append or an aggregate is a set of its result.
	Mutations []Mutation
	Keys      Range
	Schema    *Table
	Dropped   []string
	// Cursor resumes the stream after this change, on any node. It is safe in a URL.
	Cursor string
}

// Inert reports whether the change is one of the history's that leaves every row as it was.
func (c *Change) Inert() bool {
	return c.Kind == ChangeBackup || (c.Kind == ChangeSchema && len(c.Dropped) == 0)
}

// Rows returns the keys that the change concerns.
func (c *Change) Rows() Range {
	if c.Key != "" {
		return Only(c.Key)
	}
	return c.Keys
}

// HistoryUsage is the Name of the FamilyUsage that counts a table's history. No family can have it.
const HistoryUsage = "(history)"

// CheckHistory is ErrFailedPrecondition if the table keeps no changes.
func (t *Table) CheckHistory() error {
	if t.History == 0 {
		return ErrFailedPrecondition.Errorf("table %q keeps no history; turn it on with `tartan table alter %s --history 24h`", t.Name, t.Name)
	}
	return nil
}

func validateHistory(history time.Duration) error {
	if history != 0 && history < MinHistory {
		return ErrInvalid.Errorf("history of %s is too short; give at least %s, or 0 for none", history, MinHistory)
	}
	return nil
}
