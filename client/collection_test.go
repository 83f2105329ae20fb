package client_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/wire"
)

func qualifiersOf(cells []client.Cell) []string {
	return wire.Each(cells, func(c client.Cell) string { return c.Qualifier })
}

func TestWideRowPagesBothWays(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		forward := append([]string{""}, keys(1, 5000)...)
		backward := slices.Clone(forward)
		slices.Reverse(backward)
		w := table.NewBulkWriter(ctx)
		for i, qualifier := range forward {
			check(t, w.Add("wide", client.Set("f", qualifier, strings.Repeat("v", 300)), client.Set("g", "other", "family")))
			if i == 2500 {
				check(t, errors.Join(w.Flush(), db.Store().Flush(ctx, "t")))
			}
		}
		check(t, w.Close())

		equal(t, qualifiersOf(must(table.Get(ctx, "wide", client.Columns("f"))).Cells), forward)
		equal(t, qualifiersOf(must(table.Get(ctx, "wide", client.Columns("f"), client.ReverseColumns(), client.ColumnLimit(2))).Cells), backward[:2])
		var lent []string
		check(t, table.Each(ctx, client.Range{}, func(row client.Row) error {
			lent = qualifiersOf(row.Cells)
			return nil
		}, client.Columns("f")))
		equal(t, lent, forward)
		equal(t, qualifiersOf(must(client.Collect(table.Cells(ctx, "wide", "f", client.Range{})))), forward)
		equal(t, qualifiersOf(must(client.Collect(table.CellsBackward(ctx, "wide", "f", client.Range{})))), backward)
		for _, c := range []struct {
			qualifiers client.Range
			request    client.PageRequest
			want       []string
			pages      int
		}{
			{client.Range{}, client.PageRequest{}, forward, 50},
			{client.Range{}, client.PageRequest{Limit: 4999, Reverse: true}, backward, 2},
			{client.Range{End: key(3)}, client.PageRequest{Limit: 1}, forward[:3], 3},
			{client.Prefix("k0499"), client.PageRequest{Limit: 3, Reverse: true}, backward[:10], 4},
			{client.Prefix("none"), client.PageRequest{}, nil, 1},
		} {
			var got []string
			pages := 0
			for ; pages == 0 || c.request.Cursor != ""; pages++ {
				page := must(table.Page(ctx, "wide", "f", c.qualifiers, c.request))
				got, c.request.Cursor = append(got, qualifiersOf(page.Items)...), page.Next
			}
			equal(t, got, c.want)
			equal(t, pages, c.pages)
		}
		cursor := must(table.Page(ctx, "wide", "f", client.Range{}, client.PageRequest{})).Next
		for _, request := range []client.PageRequest{{Cursor: "nonsense"}, {Cursor: cursor}, {Limit: -1}} {
			fails(t, errOf(table.Page(ctx, "wide", "f", client.Prefix("k04"), request)), client.ErrInvalid)
		}
	})
}

func TestMap(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		type point struct{ X, Y int }
		type entries = []client.Entry[int, point]
		ctx, table := t.Context(), newTable(t, db)
		m := client.NewMap[int, point](table, "row", "f")
		for _, k := range []int{100, -20, 9, -3, 10} {
			check(t, m.Put(ctx, k, point{X: k}))
		}
		check(t, errors.Join(m.Put(ctx, 9, point{9, 9}), m.Remove(ctx, 10, 11), m.Remove(ctx)))
		all := entries{{-20, point{X: -20}}, {-3, point{X: -3}}, {9, point{9, 9}}, {100, point{X: 100}}}
		equal(t, must(client.Collect(m.All(ctx))), all)
		equal(t, must(client.Collect(m.Between(ctx, -3, 100))), all[1:3])
		equal(t, must(m.Newest(ctx, 2)), entries{all[3], all[2]})
		equal(t, must(m.Newest(ctx, 0)), nil)
		equal(t, must(m.Page(ctx, client.PageRequest{Cursor: must(m.Page(ctx, client.PageRequest{Limit: 3})).Next})).Items, all[3:])
		for k, want := range map[int]bool{9: true, 10: false} {
			if value, found, err := m.Get(ctx, k); err != nil || found != want || (value == point{9, 9}) != want {
				t.Errorf("key %d gave %v, %t, %v", k, value, found, err)
			}
		}

		fails(t, errOf(client.Collect(client.NewMap[int, int](table, "row", "f").All(ctx))), client.ErrInvalid)
		fails(t, errOf(client.NewMap[uint8, point](table, "row", "f").Newest(ctx, 4)), client.ErrInvalid)

		check(t, m.TrimBefore(ctx, -3))
		equal(t, must(client.Collect(m.All(ctx))), all[1:])
		check(t, errors.Join(m.TrimTo(ctx, 5), m.TrimTo(ctx, 2)))
		equal(t, must(client.Collect(m.All(ctx))), all[2:])
		check(t, m.TrimTo(ctx, 0))
		equal(t, must(m.Newest(ctx, 5)), nil)
	})
}

func TestSortedSet(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		set := client.NewSortedSet[string](newTable(t, db), "row", "f")
		check(t, errors.Join(set.Add(ctx, "b", "", "c", "a", "b"), set.Remove(ctx, "c"), set.TrimBefore(ctx, "")))
		equal(t, must(client.Collect(set.Backward(ctx))), []string{"b", "a", ""})
		equal(t, must(client.Collect(set.Between(ctx, "", ""))), nil)
		equal(t, []bool{must(set.Contains(ctx, "")), must(set.Contains(ctx, "c"))}, []bool{true, false})
	})
}

func TestList(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		list := client.NewList[int](newTable(t, db), "row", "f")
		values := func(entries []client.ListEntry[int], err error) []int {
			return wire.Each(must(entries, err), func(e client.ListEntry[int]) int { return e.Value })
		}
		noon := time.Date(2013, 1, 1, 12, 0, 0, 0, time.FixedZone("EST", -5*3600))
		must(list.Add(ctx, 4))
		must(list.AddAt(ctx, noon, 1))
		id := must(list.AddAt(ctx, noon, 2))
		must(list.AddAt(ctx, noon.Add(time.Nanosecond), 3))
		must(list.AddAt(ctx, noon.AddDate(-100, 0, 0), 0))
		equal(t, values(client.Collect(list.All(ctx))), []int{0, 1, 2, 3, 4})
		equal(t, values(client.Collect(list.Between(ctx, noon, noon.Add(time.Nanosecond)))), []int{1, 2})
		entry, _, err := list.Get(ctx, id)
		equal(t, must(entry, err), client.ListEntry[int]{ID: id, Time: noon, Value: 2})
		check(t, errors.Join(list.Remove(ctx, id), list.TrimBefore(ctx, noon)))
		equal(t, values(list.Newest(ctx, 10)), []int{4, 3, 1})
	})
}
