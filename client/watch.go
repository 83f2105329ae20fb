package client

import (
	"context"
	"iter"
	"time"

	"github.com/tartandb/tartan/model"
)

// Change is one item of a stream from [Table.Watch].
//
//	Kind      // one of the constants below, which says which of the other fields are set
//	Timestamp int64 // in microseconds; it rises with each change to a row
//	Key       string
//	Mutations []Mutation // only sets, each with its timestamp, and deletes
//	Keys      Range
//	Schema    *Schema
//	Dropped   []string // the names of families
//	Cursor    string   // goes on after this change; see [From]
type Change = model.Change

// The kinds of Change.
const (
	ChangeRow         = model.ChangeRow         // one write: Key and Mutations
	ChangeDeleteRange = model.ChangeDeleteRange // the rows in Keys were deleted
	ChangeSchema      = model.ChangeSchema      // the rows in Keys have a new Schema, and lost the Dropped families
	ChangeProgress    = model.ChangeProgress    // every change up to Timestamp has been delivered
	ChangeCopy        = model.ChangeCopy        // a row of the copy, or a piece of a wide one: Key and Mutations
	ChangeCopied      = model.ChangeCopied      // what was delivered so far adds up to the table at Timestamp
	ChangeBackup      = model.ChangeBackup      // a backup began to read the rows in Keys as they were at Timestamp
)

// WatchOptions are the choices for [Table.Watch].
//
//	Keys   Range
//	Cursor string
//	Since, Until int64 // in microseconds, or 0
//	Copy   bool
//	Once   bool // with Since: fails when its connection breaks, since going on may repeat changes
type WatchOptions = model.Watch

// A WatchOption says where a stream starts or ends. With none it starts now, and does not end.
type WatchOption func(*WatchOptions)

// From goes on after the change that had this cursor. It overrides Since and WithCopy unless it is empty, so a program can pass
// whatever it has saved, along with the way to start for the first time.
func From(cursor string) WatchOption { return func(w *WatchOptions) { w.Cursor = cursor } }

// Since starts with the changes made at a time, which must be within the table's history. A zero time is no option.
func Since(at time.Time) WatchOption { return func(w *WatchOptions) { w.Since = watchTime(at) } }

// WithCopy starts with every row as it is, and misses no change after that.
func WithCopy() WatchOption { return func(w *WatchOptions) { w.Copy = true } }

// Until ends the stream once it has every change up to a time. A zero time is no option.
func Until(at time.Time) WatchOption { return func(w *WatchOptions) { w.Until = watchTime(at) } }

// UntilNow ends the stream once it has every write that was acknowledged before it began.
func UntilNow() WatchOption { return func(w *WatchOptions) { w.Until = model.ServerTime } }

func watchTime(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return max(at.UnixMicro(), 1)
}

// Watch streams the changes to a range of rows of a table that has a History; the zero Range is the whole table. Each row's come
// in order. The first item is a ChangeProgress, after which no write is missed, and another comes every second.
//
// A broken connection is resumed from the last cursor. An error is the last thing yielded, and leaving the loop ends the stream.
// A start that the history no longer reaches is ErrFailedPrecondition. Treat a change's slices as read-only.
func (t *Table) Watch(ctx context.Context, keys Range, options ...WatchOption) iter.Seq2[Change, error] {
	watch := WatchOptions{Keys: keys}
	for _, option := range options {
		option(&watch)
	}
	if watch.Cursor != "" {
		watch.Since, watch.Copy = 0, false
	}
	return sequenceOf(func(emit func(Change) error) error {
		return t.store.Watch(ctx, t.name, watch, func(changes []Change) error {
			for i := range changes {
				if err := emit(changes[i]); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// SetHistory changes how long the table keeps its changes. With 0 it keeps none, and its streams end.
func (t *Table) SetHistory(ctx context.Context, history time.Duration) error {
	_, err := t.store.AlterTable(ctx, t.name, model.Alteration{History: &history})
	return err
}
