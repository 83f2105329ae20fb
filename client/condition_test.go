package client_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

func TestConditionsCompareNumbersAsNumbers(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		for key, credit := range map[string]string{
			"nine": "9", "hundred": "100", "twenty": "20.00", "almost": "19.999999999999999999999", "debt": "-3e2", "text": "NA",
			"empty": "", "huge": "9223372036854775808", "infinite": "+Inf", "nan": "NaN",
		} {
			check(t, table.Apply(ctx, key, client.Set("f", "credit", "50"), client.Set("g", "name", key)))
			check(t, table.Apply(ctx, key, client.Set("f", "credit", credit)))
		}
		check(t, table.Apply(ctx, "counter", client.IncrementInt64("f", "credit", 21), client.Set("g", "name", "counter")))
		check(t, table.Apply(ctx, "absent", client.Set("g", "name", "absent")))

		rich := client.AtLeast("f", "credit", 20)
		matching := func(condition *client.Condition, options ...client.ReadOption) []string {
			return keysOf(table.Scan(ctx, client.Range{}, append(options, client.Where(condition), client.Columns("g"))...))
		}
		equal(t, matching(rich), []string{"counter", "huge", "hundred", "infinite", "twenty"})
		equal(t, matching(rich, client.Reverse(), client.Limit(2)), []string{"twenty", "infinite"})
		equal(t, matching(client.LessThan("f", "credit", 20)), []string{"almost", "debt", "nine"})
		equal(t, matching(client.Not(rich), client.Where(client.HasPrefix("g", "name", "a"))), []string{"absent", "almost"})
		equal(t, matching(client.Or(client.Equals("f", "credit", 20), client.AtMost("f", "credit", -299.5))), []string{"debt", "twenty"})
		equal(t, matching(client.GreaterThan("f", "credit", math.MaxInt64)), []string{"huge", "infinite"})
		equal(t, matching(client.And(client.GreaterThan("f", "credit", "20.00"), client.AtMost("f", "credit", "9"))), []string{"nine"})
		equal(t, matching(client.LessThan("f", "credit", "")), nil)
		equal(t, matching(client.AtMost("f", "credit", "")), []string{"empty"})

		for key, want := range map[string]bool{"nine": false, "hundred": true, "no row": false} {
			equal(t, must(table.ApplyIf(ctx, key, client.And(rich, client.IfMissing("f", "banned")), client.Increment("f", "credit", -20))), want)
		}
		equal(t, cellsOf(table.Get(ctx, "hundred", client.Columns("f"))), []string{"f:credit=80"})
		equal(t, must(table.ApplyIf(ctx, "no row", client.And(client.Not(rich), client.Not(client.IfRowExists())), client.Set("f", "q", ""))), true)

		var many []*client.Condition
		for range model.MaxConditionParts {
			many = append(many, rich)
		}
		for bad, want := range map[*client.Condition]error{
			client.And(): client.ErrInvalid, client.Or(rich, nil): client.ErrInvalid, client.Not(nil): client.ErrInvalid,
			client.AtLeast("f", "credit", math.NaN()):                 client.ErrInvalid,
			client.Or(rich, client.IfMissing("typo", "q")):            client.ErrNotFound,
			client.Not(client.AtLeast("typo", "q", 1)):                client.ErrNotFound,
			client.Or(rich, client.IfPasses(client.ValueFilter("("))): client.ErrInvalid,
			client.And(many...):                                       client.ErrTooLarge,
		} {
			fails(t, errOf(table.ApplyIf(ctx, "twenty", bad, client.DeleteRow())), want)
			fails(t, errOf(table.Get(ctx, "twenty", client.Where(bad))), want)
		}
	})
}

func TestFilterConstructors(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
		check(t, table.Apply(ctx, "k", client.Set("f", "a", "1").AtTime(noon), client.Set("f", "a", "3"), client.Set("g", "b", "2")))
		const a3, a1, b2 = "f:a=3", "f:a=1", "g:b=2"
		for _, c := range []struct {
			filter client.Filter
			want   []string
		}{
			{client.ChainFilters(client.RowKeyFilter("k"), client.FamilyFilter("f"), client.LatestNFilter(1)), []string{a3}},
			{client.InterleaveFilters(client.ColumnFilter("b"), client.ValueFilter("[12]")), []string{a1, b2, b2}},
			{client.ConditionFilter(client.BlockAllFilter(), client.PassAllFilter(), client.CellsPerRowLimitFilter(1)), []string{a3}},
			{client.ChainFilters(client.ColumnRangeFilter("g", client.Range{}), client.SinkFilter(), client.BlockAllFilter()), []string{b2}},
			{client.TimestampRangeFilter(time.Time{}, noon.Add(time.Second)), []string{a1}},
			{client.ValueRangeFilter(client.Range{Start: "2"}), []string{a3, b2}},
			{client.ValueBitmaskFilter("\x01"), []string{a3, a1}},
			{client.ChainFilters(client.CellsPerRowOffsetFilter(2), client.StripValueFilter(), client.LabelFilter("x")), []string{"g:b="}},
			{client.RowSampleFilter(math.Nextafter(1, 0)), []string{a3, a1, b2}},
		} {
			equal(t, cellsOf(table.Get(ctx, "k", client.AllVersions(), client.Where(c.filter))), c.want)
		}
		equal(t, must(table.Get(ctx, "k", client.AllVersions())).Cells[1].Time(), noon)
		fails(t, table.Apply(ctx, "k", client.Set("f", "a", "").AtTime(time.UnixMicro(-1))), client.ErrInvalid)
	})
}

type account struct {
	Name   string         `tartan:"f:name"`
	Credit int            `tartan:"f:credit"`
	Tags   map[string]int `tartan:"g"`
}

func TestUpdateLosesNoWrite(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		earn := func(a *account) error { a.Credit++; return nil }
		fails(t, table.Update(ctx, "k", earn), client.ErrNoRow)
		var callers errgroup.Group
		for range 10 {
			callers.Go(func() error { return table.Upsert(ctx, "k", earn) })
			callers.Go(func() error { return errOf(table.Increment(ctx, "k", "f", "credit", 100)) })
		}
		check(t, callers.Wait())
		equal(t, cellsOf(table.Get(ctx, "k", client.Columns("f:credit"))), []string{"f:credit=1010"})

		check(t, table.Apply(ctx, "k", client.Set("f", "name", "Al"), client.Set("g", "old", "1"), client.Set("g", "kept", "+2")))
		calls := 0
		check(t, table.Update(ctx, "k", func(a *account) error {
			delete(a.Tags, "old")
			a.Tags["count"], a.Name = len(a.Tags), "Alice"
			if calls++; calls == 1 {
				return table.Apply(ctx, "k", client.Set("g", "meanwhile", "3"))
			}
			return table.Apply(ctx, "k", client.Set("f", "other", "not in the struct"))
		}))
		equal(t, calls, 2)
		want := []string{"f:credit=1010", "f:name=Alice", "f:other=not in the struct", "g:count=2", "g:kept=+2", "g:meanwhile=3"}
		row := must(table.Get(ctx, "k"))
		equal(t, cellsOf(row, nil), want)

		refusal := errors.New("too poor")
		fails(t, table.Update(ctx, "k", func(a *account) error { a.Credit = 0; return refusal }), refusal)
		for _, bad := range []any{nil, 3, func(account) error { return nil }, func(*account) {}, func(*int) error { return nil }} {
			fails(t, table.Update(ctx, "k", bad), client.ErrInvalid)
		}
		equal(t, must(table.ApplyIf(ctx, "k", client.IfUnchanged(row), client.DeleteColumn("g", "kept"))), true)
		equal(t, must(table.ApplyIf(ctx, "k", client.IfUnchanged(row), client.DeleteRow())), false)

		check(t, table.Apply(ctx, "counter", client.IncrementInt64("f", "credit", 5)))
		check(t, table.Update(ctx, "counter", earn))
		equal(t, cellsOf(table.Get(ctx, "counter")), []string{"f:credit=\x00\x00\x00\x00\x00\x00\x00\x06"})
	})
}

func TestCollectionsJoinAWrite(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		rooms := must(db.CreateTable(ctx, "rooms", client.Family{Name: "info"}, client.Family{Name: "members"}, client.Family{Name: "log"}))
		members, log := client.NewSortedSet[string](rooms, "lobby", "members"), client.NewList[string](rooms, "lobby", "log")
		check(t, members.Add(ctx, "alice"))
		start := time.Unix(1000, 0)
		for i, who := range []string{"alice", "mallory", "alice", "alice"} {
			add := must(log.AddingAt(start.Add(time.Duration(i)*time.Hour), who))
			equal(t, must(rooms.ApplyIf(ctx, log.Key(), members.Has(who), add, client.Increment("info", "n", 1))), who == "alice")
		}
		equal(t, cellsOf(rooms.Get(ctx, "lobby", client.Columns("info"))), []string{"info:n=3"})
		equal(t, must(log.Count(ctx)), 3)
		equal(t, must(log.CountBetween(ctx, time.Time{}, start.Add(time.Hour))), 1)
		equal(t, len(must(client.Collect(log.Between(ctx, start.Add(time.Hour), time.Time{})))), 2)

		forward, backward := must(log.Page(ctx, client.PageRequest{Limit: 1})), must(log.Page(ctx, client.PageRequest{Limit: 1, Reverse: true}))
		fails(t, errOf(log.Page(ctx, client.PageRequest{Cursor: forward.Next, Reverse: true})), client.ErrInvalid)
		fails(t, errOf(log.Page(ctx, client.PageRequest{Cursor: backward.Next})), client.ErrInvalid)

		check(t, rooms.Apply(ctx, "lobby", members.TrimmingBefore(""), members.Adding("bob"), log.Removing(forward.Items[0].ID)))
		equal(t, []int{must(members.Count(ctx)), must(log.Count(ctx))}, []int{2, 2})
	})
}

func TestEnsureTableReportsOptionsThatDiffer(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		made := client.Family{Name: "f", Rule: client.Rule{TTL: time.Hour, MaxVersions: 2}, Columns: map[string]client.Type{"n": client.TypeInteger}}
		for _, same := range []client.Family{made, made, {Name: "f"}, {Name: "f", Rule: client.Rule{MaxVersions: 2}}} {
			check(t, errOf(db.EnsureTable(ctx, "t", same)))
		}
		table, err := db.EnsureTable(ctx, "t", client.Family{Name: "f", Rule: client.Rule{TTL: 2 * time.Hour}}, client.Family{Name: "g"})
		fails(t, err, client.ErrOptionsDiffer)
		equal(t, err.Error(), `the options differ: family "f" of table "t" has TTL 1h0m0s, not 2h0m0s`)
		check(t, table.Apply(ctx, "k", client.Set("g", "q", "")))
		fails(t, errOf(db.EnsureTable(ctx, "t", client.Family{Name: "g", Columns: made.Columns})), client.ErrOptionsDiffer)
	})
}
