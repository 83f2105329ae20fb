package client

import (
	"context"
	"crypto/rand"
	"reflect"
	"strings"
	"sync/atomic"
	"time"
)

// List is a list in order of time, held in one family of one row, with a column for each entry. Entries with the same
// time are all kept. Like a Map, it may be huge. Values are stored as Marshal describes.
type List[V any] struct {
	Collection[time.Time, ListEntry[V]]
}

// ListEntry is one entry of a List.
type ListEntry[V any] struct {
	ID    string    // its column's qualifier
	Time  time.Time // in UTC
	Value V
}

// An entry's time is followed by these two, which make it unique and keep one process's entries in order.
var (
	listWriter   = rand.Text()[:13]
	listSequence atomic.Uint64
)

// NewList returns a handle on the list in a family of a row. It makes no call.
func NewList[V any](table *Table, key, family string) List[V] {
	return List[V]{Collection[time.Time, ListEntry[V]]{table, key, family, func(cell Cell) (entry ListEntry[V], err error) {
		id := ParseKey(cell.Qualifier)
		entry.ID, entry.Time = strings.Clone(cell.Qualifier), id.Time()
		if err = id.Err(); err == nil {
			entry.Value, err = valueOf[V](cell)
		}
		return entry, err
	}}}
}

// Add adds an entry at the present time, and returns its ID.
func (l List[V]) Add(ctx context.Context, value V) (id string, err error) {
	return l.AddAt(ctx, time.Now(), value)
}

// AddAt adds an entry at any time. It returns the ID even with an error, so that Get can settle an ErrOutcomeUnknown.
func (l List[V]) AddAt(ctx context.Context, at time.Time, value V) (id string, err error) {
	add, err := l.AddingAt(at, value)
	if err != nil {
		return "", err
	}
	return add.Qualifier, l.table.Apply(ctx, l.key, add)
}

// Adding returns the mutation that Add applies. Its Qualifier is the entry's ID.
func (l List[V]) Adding(value V) (Mutation, error) { return l.AddingAt(time.Now(), value) }

// AddingAt returns the mutation that AddAt applies. Its Qualifier is the entry's ID.
func (l List[V]) AddingAt(at time.Time, value V) (Mutation, error) {
	return l.setting(Key{}.Time(at).Text(listWriter).Uint(listSequence.Add(1)).String(), reflect.ValueOf(&value).Elem())
}

// Has returns a condition that holds when the list has the entry with this ID.
func (l List[V]) Has(id string) *Condition { return IfExists(l.family, id) }

// Entry reads a cell of the list's family, such as one that a change stream delivers.
func (l List[V]) Entry(cell Cell) (ListEntry[V], error) { return l.item(cell) }

// Get returns the entry with this ID.
func (l List[V]) Get(ctx context.Context, id string) (entry ListEntry[V], found bool, err error) {
	return l.get(ctx, id)
}

// Remove deletes entries, all or none. IDs that are not there are ignored.
func (l List[V]) Remove(ctx context.Context, ids ...string) error {
	return applyToEach(ctx, l.table, l.key, ids, l.Removing)
}

// Removing returns the mutation that removes an entry.
func (l List[V]) Removing(id string) Mutation { return DeleteColumn(l.family, id) }
