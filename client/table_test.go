package client_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

func TestSchema(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		stats := client.Family{Name: "stats", Layout: client.LayoutColumn, Rule: client.Rule{MaxVersions: 2, TTL: time.Hour}, BitmapIndexes: []string{"kind"}}
		var starting errgroup.Group
		for range 4 {
			starting.Go(func() error { return errOf(db.EnsureTable(ctx, "t", client.Family{Name: "info"})) })
		}
		check(t, starting.Wait())
		table := must(db.EnsureTable(ctx, "t", client.Family{Name: "info"}, stats))
		stats.Compression = client.CompressionFast
		equal(t, must(table.Schema(ctx)).Families, []client.Family{{Name: "info", Layout: client.LayoutAuto, Compression: client.CompressionFast}, stats})

		check(t, table.Alter(ctx, client.FamilyChange{Name: "stats", MaxVersions: new(0), BitmapIndexes: new([]string(nil))}))
		check(t, table.DropFamily(ctx, "info"))
		stats.Rule.MaxVersions, stats.BitmapIndexes = 0, nil
		equal(t, must(db.Tables(ctx)), []client.Schema{{Name: "t", Families: []client.Family{stats}}})

		fails(t, errOf(db.CreateTable(ctx, "t")), client.ErrAlreadyExists)
		fails(t, errOf(db.CreateTable(ctx, "bad \xff name")), client.ErrInvalid)
		check(t, db.DropTable(ctx, "t"))
		fails(t, errOf(table.Schema(ctx)), client.ErrNotFound)
	})
}

func TestWritesAndGets(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		const row = "a\x00\xff"
		check(t, table.Apply(ctx, row, client.Set("f", "a", "1").At(10), client.Set("f", "a", "2").At(20), client.Set("g", "\xfe", "")))
		equal(t, cellsOf(table.Get(ctx, row)), []string{"f:a=2", "g:\xfe="})
		equal(t, cellsOf(table.Get(ctx, row, client.Columns("f:a"), client.AllVersions())), []string{"f:a=2", "f:a=1"})
		equal(t, cellsOf(table.Get(ctx, row, client.Between(time.Time{}, time.UnixMicro(20)))), []string{"f:a=1"})
		fails(t, errOf(table.Get(ctx, row, client.Between(time.Time{}, time.UnixMicro(0)))), client.ErrNoRow)
		equal(t, cellsOf(table.Get(ctx, row, client.Where(client.Filter{Kind: client.FilterValueRegex, Pattern: "2"}),
			client.Where(client.Filter{Kind: client.FilterStripValue}))), []string{"f:a="})

		equal(t, must(table.ApplyIf(ctx, row, client.IfEquals("f", "a", "1"), client.DeleteRow())), false)
		equal(t, must(table.ApplyIf(ctx, row, client.IfMissing("f", "b"), client.Append("f", "b", "x"), client.DeleteFamily("g"))), true)
		equal(t, must(table.Increment(ctx, row, "f", "a", -5)), -3)
		equal(t, cellsOf(table.Get(ctx, row)), []string{"f:a=-3", "f:b=x"})

		once := client.Write{Key: row, Token: "once", Mutations: []client.Mutation{client.Increment("f", "n", 1)}}
		equal(t, must(table.Write(ctx, once)), must(table.Write(ctx, once)))

		check(t, table.Delete(ctx, row))
		fails(t, errOf(table.Get(ctx, row)), client.ErrNoRow)
	})
}

func TestBadRequests(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		for _, err := range []error{
			errOf(db.Table("typo").Get(ctx, "k")), errOf(table.Get(ctx, "k", client.Columns("typo"))),
			table.Apply(ctx, "k", client.Set("typo", "q", "v")), db.Table("typo").Delete(ctx, "k"),
			errOf(client.Collect(db.Table("typo").Scan(ctx, client.Range{Start: "a", End: "a"}))),
		} {
			if !errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrNoRow) || !strings.Contains(err.Error(), "typo") {
				t.Errorf("a misspelt name gave %v", err)
			}
		}
		fails(t, errOf(table.Get(ctx, "")), client.ErrInvalid)
		fails(t, table.Apply(ctx, "k"), client.ErrInvalid)
		fails(t, table.DeleteRange(ctx, client.Prefix("")), client.ErrInvalid)
		fails(t, errOf(client.Collect(table.Scan(ctx, client.Range{Start: "b", End: "a"}))), client.ErrInvalid)
		fails(t, table.Delete(ctx, strings.Repeat("k", model.MaxKeyBytes+1)), client.ErrTooLarge)
		fails(t, table.Apply(ctx, "k", slices.Repeat([]client.Mutation{client.DeleteRow()}, model.MaxMutations+1)...), client.ErrTooLarge)

		results := must(table.WriteBatch(ctx, []client.Write{
			{Key: "bad", Mutations: []client.Mutation{client.Set("f", "q", "x"), client.Increment("f", "q", 1)}},
			{Key: "good", Mutations: []client.Mutation{client.Set("f", "q", "x")}},
		}))
		fails(t, results[0].Err, client.ErrFailedPrecondition)
		equal(t, keysOf(table.Scan(ctx, client.Range{})), []string{"good"})

		canceled, cancel := context.WithCancel(ctx)
		cancel()
		fails(t, table.Delete(canceled, "good"), context.Canceled)
		check(t, errOf(table.Get(ctx, "good")))
	})
}

func TestScans(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		fill(t, table, 100, strings.Repeat("v", 5000)) // even a few rows overflow a pipeline
		equal(t, keysOf(table.Scan(ctx, client.Range{})), keys(0, 100))
		equal(t, keysOf(table.Scan(ctx, client.Prefix("k0003"))), keys(30, 40))
		equal(t, keysOf(table.Scan(ctx, client.Range{Start: client.After(key(20))}, client.Limit(25))), keys(21, 46))
		equal(t, keysOf(table.Scan(ctx, client.Range{End: key(61)}, client.Reverse(), client.Limit(3))), []string{key(60), key(59), key(58)})
		equal(t, keysOf(table.Scan(ctx, client.Range{Start: "a", End: "a"})), nil)
		equal(t, len(must(table.GetMany(ctx, []string{key(70), "missing", key(1), key(70)}))), 2)
		equal(t, len(must(table.GetMany(ctx, keys(50, 150)))), 50)
		equal(t, must(table.GetMany(ctx, nil)), nil)
		for row, err := range table.Scan(ctx, client.Range{}) {
			equal(t, must(row, err).Key, key(0))
			break
		}

		check(t, table.DeleteRange(ctx, client.Range{Start: key(2), End: key(99)}))
		equal(t, keysOf(table.Scan(ctx, client.Range{})), []string{key(0), key(1), key(99)})
		check(t, table.DeleteAll(ctx))
		equal(t, keysOf(table.Scan(ctx, client.Range{})), nil)
	})
}

func TestLargeValues(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		large := strings.Repeat("0123456789", 900_000)
		check(t, table.Apply(ctx, "k", client.Set("f", "a", large), client.Set("f", "b", large), client.Set("f", "c", "small")))
		if value, _ := must(table.Get(ctx, "k")).Value("f", "b"); value != large {
			t.Errorf("got %d bytes", len(value))
		}
		first := must(table.Page(ctx, "k", "f", client.Range{}, client.PageRequest{}))
		second := must(table.Page(ctx, "k", "f", client.Range{}, client.PageRequest{Cursor: first.Next}))
		if len(first.Items) != 2 || len(second.Items) != 1 || second.Next != "" {
			t.Errorf("pages of large values had %d and %d cells", len(first.Items), len(second.Items))
		}
	})
}

func TestConcurrentCallersGetTheirOwnAnswers(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		var callers errgroup.Group
		counts := make([]int64, 600) // more than one pipeline holds
		for i := range counts {
			callers.Go(func() (err error) {
				counts[i] = must(table.Increment(ctx, "counter", "f", "n", 1))
				want := strconv.Itoa(i)
				if err := table.Apply(ctx, key(i), client.Set("f", "q", want)); err != nil {
					return err
				}
				if got, _ := must(table.Get(ctx, key(i))).Value("f", "q"); got != want {
					t.Errorf("caller %s read %q", want, got)
				}
				return nil
			})
		}
		check(t, callers.Wait())
		slices.Sort(counts)
		for i, count := range counts {
			equal(t, count, int64(i+1))
		}
	})
}

func TestOperations(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, store := t.Context(), db.Store()
		fill(t, newTable(t, db), 100, "v")
		check(t, errors.Join(store.Flush(ctx, "t"), store.Split(ctx, "t", "z\xff"), store.Compact(ctx, "t"), store.CheckReplicas(ctx, "t")))
		nodes, regions, usage := must(store.Nodes(ctx)), must(store.Regions(ctx, "t")), must(store.Usage(ctx, "t"))
		if len(nodes) != 1 || len(regions) != 4 || regions[3].Range.Start != "z\xff" || regions[0].Leader != nodes[0].ID {
			t.Errorf("got the nodes %v and the regions %v", nodes, regions)
		}
		if len(usage) != 2 || usage[0].DiskBytes == 0 {
			t.Errorf("got the usage %v", usage)
		}
		fails(t, store.RemoveNode(ctx, "0123456789abcdef"), client.ErrNotFound)
		equal(t, must(store.Read(ctx, "t", client.Read{}, func(client.Row) error { return nil })).RowsSeen, 100)
		own := client.ErrUnavailable.Errorf("the caller's own error is not a reason to retry")
		if err := errOf(store.Read(ctx, "t", client.Read{}, func(client.Row) error { return own })); !errors.Is(err, own) {
			t.Errorf("yield's error came back as %v", err)
		}
	})
}

func TestQuery(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		fill(t, newTable(t, db), 5000, "7")
		var got []string
		for record, err := range db.Query(ctx, "SELECT _key, f.q * ?, g['absent'] FROM t WHERE _key >= ? ORDER BY _key", 1.5, key(10)) {
			var key string
			var product float64
			absent := new(1)
			check(t, must(record, err).Scan(&key, &product, &absent))
			if got = append(got, key); product != 10.5 || absent != nil {
				t.Fatalf("got %v", record)
			}
		}
		equal(t, got, keys(10, 5000))

		result := must(db.QueryAll(ctx, "SELECT count(*) AS n, max(f['typo']) AS m FROM t"))
		equal(t, result.Columns, []string{"n", "m"})
		equal(t, result.Records[0].Values, []client.Value{{Kind: client.KindNumber, Text: "5000"}, {}})
		equal(t, result.Stats.Warnings, nil)
		fails(t, result.Records[0].Scan(new(int), new(int)), client.ErrInvalid)
		fails(t, result.Records[0].Scan(new(int8), new(*int)), client.ErrInvalid)

		empty := must(db.QueryAll(ctx, "SELECT _key FROM t WHERE _key = ?", "' OR ''='"))
		equal(t, empty.Columns, []string{"_key"})
		equal(t, empty.Records, nil)
		fails(t, errOf(db.QueryAll(ctx, "SELEKT")), client.ErrInvalid)
		fails(t, errOf(db.QueryAll(ctx, "SELECT _key FROM t WHERE f.q IN (?)", []int{7})), client.ErrInvalid)
		for _, err := range db.Query(ctx, "SELECT _key FROM t") {
			check(t, err)
			break
		}
	})
}
