package client

import (
	"context"
	"errors"
	"iter"
	"reflect"
)

// collection is what Map, SortedSet and List share: the columns of one family of one row, each read as an Item, in the
// order of a Bound.
type collection[Bound Ordered, Item any] struct {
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

func (c collection[Bound, Item]) item(cell Cell) (Item, error) {
	item, err := c.decode(cell)
	if err != nil {
		err = columnError(c.key, c.family, cell.Qualifier, err)
	}
	return item, err
}

func (c collection[Bound, Item]) put(ctx context.Context, qualifier string, value reflect.Value) error {
	text, err := formatValue(value)
	if err != nil {
		return columnError(c.key, c.family, qualifier, err)
	}
	return c.table.Apply(ctx, c.key, Set(c.family, qualifier, text))
}

func (c collection[Bound, Item]) get(ctx context.Context, qualifier string) (item Item, found bool, err error) {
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
func applyToEach[K Ordered](ctx context.Context, t *Table, row string, keys []K, change func(qualifier string) Mutation) error {
	if len(keys) == 0 {
		return nil
	}
	mutations := make([]Mutation, len(keys))
	for i, key := range keys {
		mutations[i] = change(qualifierOf(key))
	}
	return t.Apply(ctx, row, mutations...)
}

func (c collection[Bound, Item]) deleteColumn(qualifier string) Mutation {
	return DeleteColumn(c.family, qualifier)
}

// All streams every item in order.
func (c collection[Bound, Item]) All(ctx context.Context) iter.Seq2[Item, error] {
	return convert(c.table.Cells(ctx, c.key, c.family, Range{}), c.item)
}

// Backward streams every item from the last to the first.
func (c collection[Bound, Item]) Backward(ctx context.Context) iter.Seq2[Item, error] {
	return convert(c.table.CellsBackward(ctx, c.key, c.family, Range{}), c.item)
}

// Between streams the items from start up to but not including end.
func (c collection[Bound, Item]) Between(ctx context.Context, start, end Bound) iter.Seq2[Item, error] {
	qualifiers := Range{Start: qualifierOf(start), End: qualifierOf(end)}
	if qualifiers.Start >= qualifiers.End {
		return func(func(Item, error) bool) {}
	}
	return convert(c.table.Cells(ctx, c.key, c.family, qualifiers), c.item)
}

// Page returns a run of items, and the cursor of the next run.
func (c collection[Bound, Item]) Page(ctx context.Context, request PageRequest) (Page[Item], error) {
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
func (c collection[Bound, Item]) Newest(ctx context.Context, n int) ([]Item, error) {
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
func (c collection[Bound, Item]) TrimBefore(ctx context.Context, bound Bound) error {
	return c.trim(ctx, qualifierOf(bound))
}

func (c collection[Bound, Item]) trim(ctx context.Context, end string) error {
	if end == "" {
		return nil // nothing comes before it, and as a Range's End it would mean everything
	}
	return c.table.Apply(ctx, c.key, DeleteColumns(c.family, Range{End: end}))
}

// TrimTo removes all but the last n items. It reads those, and then removes whatever comes before the first of them.
func (c collection[Bound, Item]) TrimTo(ctx context.Context, n int) error {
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
			return c.trim(ctx, firstKept)
		}
		firstKept, n = cell.Qualifier, n-1
	}
	return nil
}

// Clear removes every item, at the cost of removing one.
func (c collection[Bound, Item]) Clear(ctx context.Context) error {
	return c.table.Apply(ctx, c.key, DeleteFamily(c.family))
}
