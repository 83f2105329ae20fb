package client

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"time"
)

// Collection is what [Map], [SortedSet] and [List] share: the columns of one family of one row, each read as an Item, in the
// order of a Bound.
//
// A method such as Clear makes a write of its own. Its twin, such as Clearing, returns the Mutation instead, for a write that
// changes more of the same row at once. A Mutation names no row, so give that write the collection's Key:
//
//	add, err := messages.Adding(message)
//	err = rooms.Apply(ctx, messages.Key(), add, client.Increment("info", "unread", 1))
type Collection[Bound Ordered, Item any] struct {
	table       *Table
	key, family string
	decode      func(Cell) (Item, error)
}

func qualifierOf[K Ordered](key K) string { return formatQualifier(reflect.ValueOf(key)) }

func keyOf[K Ordered](cell Cell) (key K, err error) {
	err = parseQualifier(cell.Qualifier, reflect.ValueOf(&key).Elem())
	return key, err
}

func valueOf[V any](cell Cell) (value V, err error) {
	err = parseValue(cell.Value, reflect.ValueOf(&value).Elem())
	return value, err
}

func (c Collection[Bound, Item]) item(cell Cell) (Item, error) {
	item, err := c.decode(cell)
	if err != nil {
		err = columnError(c.key, c.family, cell.Qualifier, err)
	}
	return item, err
}

// Key returns the key of the collection's row.
func (c Collection[Bound, Item]) Key() string { return c.key }

func (c Collection[Bound, Item]) setting(qualifier string, value reflect.Value) (Mutation, error) {
	text, err := formatValue(value)
	if err != nil {
		return Mutation{}, columnError(c.key, c.family, qualifier, err)
	}
	return Set(c.family, qualifier, text), nil
}

func (c Collection[Bound, Item]) get(ctx context.Context, qualifier string) (item Item, found bool, err error) {
	row, err := c.table.Get(ctx, c.key, ColumnRange(c.family, Range{Start: qualifier, End: After(qualifier)}))
	if errors.Is(err, ErrNoRow) {
		return item, false, nil
	}
	if err == nil {
		item, err = c.item(row.Cells[0])
	}
	return item, err == nil, err
}

// applyToEach makes one atomic change to several columns.
func applyToEach[K Ordered](ctx context.Context, t *Table, row string, keys []K, change func(K) Mutation) error {
	mutations := make([]Mutation, len(keys))
	for i, key := range keys {
		mutations[i] = change(key)
	}
	return t.applyAny(ctx, row, mutations)
}

// Count counts the items, at one instant. It reads each on the server, so for a count that is needed often, keep a counter.
func (c Collection[Bound, Item]) Count(ctx context.Context) (int, error) {
	return c.table.CountColumns(ctx, c.key, c.family, Range{})
}

// CountBetween counts the items that Between would return.
func (c Collection[Bound, Item]) CountBetween(ctx context.Context, start, end Bound) (int, error) {
	return c.table.CountColumns(ctx, c.key, c.family, between(start, end))
}

// noColumns is a valid range with nothing in it.
var noColumns = Range{Start: "\x00", End: "\x00"}

func between[Bound Ordered](start, end Bound) (qualifiers Range) {
	if !isZeroTime(start) {
		qualifiers.Start = qualifierOf(start)
	}
	if !isZeroTime(end) {
		if qualifiers.End = qualifierOf(end); qualifiers.Start >= qualifiers.End {
			return noColumns
		}
	}
	return qualifiers
}

func isZeroTime[Bound Ordered](bound Bound) bool {
	t, isTime := any(bound).(time.Time)
	return isTime && t.IsZero()
}

// All streams every item in order.
func (c Collection[Bound, Item]) All(ctx context.Context) iter.Seq2[Item, error] {
	return convert(c.table.Cells(ctx, c.key, c.family, Range{}), c.item)
}

// Backward streams every item from the last to the first.
func (c Collection[Bound, Item]) Backward(ctx context.Context) iter.Seq2[Item, error] {
	return convert(c.table.CellsBackward(ctx, c.key, c.family, Range{}), c.item)
}

// Between streams the items from start up to but not including end. A zero time is no bound.
func (c Collection[Bound, Item]) Between(ctx context.Context, start, end Bound) iter.Seq2[Item, error] {
	return convert(c.table.Cells(ctx, c.key, c.family, between(start, end)), c.item)
}

// Page returns a run of items, and the cursor of the next run.
func (c Collection[Bound, Item]) Page(ctx context.Context, request PageRequest) (Page[Item], error) {
	cells, err := c.table.Page(ctx, c.key, c.family, Range{}, request)
	page := Page[Item]{Items: make([]Item, len(cells.Items)), Next: cells.Next}
	for i := 0; err == nil && i < len(cells.Items); i++ {
		page.Items[i], err = c.item(cells.Items[i])
	}
	if err != nil {
		return Page[Item]{}, err
	}
	return page, nil
}

// Newest returns the last n items, the last one first: a List's latest entries, or those with the greatest keys.
func (c Collection[Bound, Item]) Newest(ctx context.Context, n int) ([]Item, error) {
	var items []Item
	for cursor := ""; n != len(items); {
		page, err := c.Page(ctx, PageRequest{Limit: n - len(items), Reverse: true, Cursor: cursor})
		if err != nil {
			return nil, err
		}
		if items, cursor = append(items, page.Items...), page.Next; cursor == "" {
			break
		}
	}
	return items, nil
}

// TrimBefore removes every item before bound, at the cost of removing one.
func (c Collection[Bound, Item]) TrimBefore(ctx context.Context, bound Bound) error {
	return c.table.Apply(ctx, c.key, c.TrimmingBefore(bound))
}

// TrimmingBefore returns the mutation that TrimBefore applies.
func (c Collection[Bound, Item]) TrimmingBefore(bound Bound) Mutation {
	return c.trimming(qualifierOf(bound))
}

func (c Collection[Bound, Item]) trimming(end string) Mutation {
	if end == "" { // nothing comes before it, and as a Range's End it would mean everything
		return DeleteColumns(c.family, noColumns)
	}
	return DeleteColumns(c.family, Range{End: end})
}

// TrimTo removes all but the last n items. It reads those, and then removes whatever comes before the first of them.
func (c Collection[Bound, Item]) TrimTo(ctx context.Context, n int) error {
	switch {
	case n < 0:
		return ErrInvalid.Errorf("cannot keep %d items", n)
	case n == 0:
		return c.Clear(ctx)
	}
	firstKept := ""
	for cell, err := range c.table.CellsBackward(ctx, c.key, c.family, Range{}) {
		if err != nil {
			return err
		}
		if n == 0 {
			return c.table.Apply(ctx, c.key, c.trimming(firstKept))
		}
		firstKept, n = cell.Qualifier, n-1
	}
	return nil
}

// Clear removes every item, at the cost of removing one.
func (c Collection[Bound, Item]) Clear(ctx context.Context) error {
	return c.table.Apply(ctx, c.key, c.Clearing())
}

// Clearing returns the mutation that Clear applies.
func (c Collection[Bound, Item]) Clearing() Mutation { return DeleteFamily(c.family) }
