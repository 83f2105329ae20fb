package query_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/query"
)

const orderRows = 80_000

// orders returns a node with a table in which id ascends, customer is scattered and status has three values.
func orders(t testing.TB, family model.Family, splits ...string) *node.Node {
	return ordersOf(t, orderRows, family, splits...)
}

func ordersOf(t testing.TB, rows int, family model.Family, splits ...string) *node.Node {
	n := nodetest.Open(t)
	family.Name, family.Layout = "f", model.LayoutColumn
	load(t, n, model.Table{Name: "orders", Families: []model.Family{family}}, rows, func(i int) []model.Mutation {
		return []model.Mutation{
			model.Set("f", "id", fmt.Sprint(i)),
			model.Set("f", "customer", fmt.Sprint(i*7919%rows)),
			model.Set("f", "status", []string{"open", "paid", "sent"}[i*i%7%3]),
			model.Set("f", "total", fmt.Sprintf("%d.%02d", i*31%1000, i%100)),
		}
	}, splits...)
	return n
}

func TestUnreadBlocks(t *testing.T) {
	plain := orders(t, model.Family{})
	indexed := orders(t, model.Family{
		BitmapIndexes: []string{"status"},
		Projections:   []model.Projection{{OrderBy: []string{"customer"}, Columns: []string{"total"}}},
	})
	t.Run("statistics skip blocks", func(t *testing.T) {
		all, some := ask(t, plain, "SELECT sum(total * 2) FROM orders"), ask(t, plain, "SELECT sum(total * 2) FROM orders WHERE id < 2")
		if some.String() != "62.02" || some.stats.BlocksSkipped == 0 || some.stats.BytesRead*2 > all.stats.BytesRead {
			t.Errorf("got %v with %+v; the whole table takes %+v", some, some.stats, all.stats)
		}
	})
	t.Run("keys become ranges", func(t *testing.T) {
		a := ask(t, plain, "SELECT count(*) FROM orders WHERE _key LIKE '0000001%' OR _key = '00000100'")
		if a.String() != "11" || a.stats.RowsScanned > orderRows/4 {
			t.Errorf("got %v with %+v", a, a.stats)
		}
	})
	for on, want := range map[string]string{
		"b._key = a._key": "1", "starts_with(b._key, left(a._key, 7))": "10", "b._key LIKE left(a._key, 7) || '%'": "10",
		"b._key > a._key AND b._key <= left(a._key, 7) || '5'": "3",
	} {
		t.Run("a join reads only related rows: "+on, func(t *testing.T) {
			a := ask(t, plain, "SELECT count(*) FROM orders a JOIN orders b ON "+on+" WHERE a._key = '00000102'")
			if a.String() != want || a.stats.RowsScanned > 11 {
				t.Errorf("got %v with %+v, want %s", a, a.stats, want)
			}
		})
	}
	t.Run("a grouping in WITH is computed once, unless its uses differ", func(t *testing.T) {
		const with = "WITH g AS (SELECT customer % 10 AS k, count(*) AS n, max(id) AS last FROM orders GROUP BY k) "
		for sql, want := range map[string]struct {
			answer string
			scans  int64
		}{
			"SELECT count(*) FROM g WHERE last = (SELECT max(last) FROM g)":                                 {"1", 1},
			"SELECT count(a.n), count(b.last), count(c.k) FROM g a, g b, g c WHERE a.k = b.k AND b.k < c.k": {"45 45 45", 1},
			"SELECT count(*) FROM g a, g b WHERE a.k < 2 AND b.k < 3":                                       {"6", 2},
		} {
			if a := ask(t, plain, with+sql); a.String() != want.answer || a.stats.RowsScanned != want.scans*orderRows {
				t.Errorf("%s: got %v with %+v, want %v", sql, a, a.stats, want)
			}
		}
	})
	for index, sql := range map[string]string{
		"bitmap":     "SELECT count(*) FROM orders WHERE status IN ('open', 'sent')",
		"projection": "SELECT _key, total FROM orders WHERE customer = 4242",
	} {
		t.Run(index, func(t *testing.T) {
			without, with := ask(t, plain, sql), ask(t, indexed, sql)
			if with.String() != without.String() || len(without.stats.Indexes) > 0 {
				t.Errorf("got %v with the index, and %v and %+v without", with, without, without.stats)
			}
			explained := ask(t, indexed, "EXPLAIN "+sql).String()
			for _, want := range []string{"index used: " + index, fmt.Sprint("bytes read: ", with.stats.BytesRead), "blocks skipped: "} {
				if !strings.Contains(explained, want) {
					t.Errorf("EXPLAIN lacks %q:\n%s", want, explained)
				}
			}
		})
	}
}

// stale has not yet heard that the table has more than one region.
type stale struct{ query.Regions }

func (stale) Spans(_ context.Context, _ *model.Table, keys model.Range) ([]model.Range, error) {
	return []model.Range{keys}, nil
}

// broken hands out no view, which makes the worker that gets it panic.
type broken struct{ query.Regions }

func (broken) Visit(_ context.Context, _ *model.Table, _ model.Range, visitor query.Visitor) error {
	return visitor.Local((*lsm.View)(nil))
}

func TestRunning(t *testing.T) {
	regions := orders(t, model.Family{}, longKey(10), longKey(50_000), longKey(60_000)).QueryRegions()
	paths := []query.Regions{regions, serving(regions)}
	const manyGroups = "SELECT customer, sum(total) FROM orders GROUP BY customer ORDER BY 2 DESC, 1 LIMIT 1"

	t.Run("what does not fit in memory spills", func(t *testing.T) {
		const rows = 4000
		regions, small := ordersOf(t, rows, model.Family{}, longKey(10), longKey(rows/2)).QueryRegions(), newEngine(25<<10)
		for _, path := range []query.Regions{regions, served{regions, small}} {
			for _, sql := range []string{
				manyGroups, "SELECT * FROM orders ORDER BY total", "SELECT count(DISTINCT _key), sum(DISTINCT id) FROM orders",
				"SELECT count(*), sum(a.total * b.id) FROM orders a FULL JOIN orders b ON a.id = b.customer + 2000",
				"SELECT count(*) FROM orders WHERE id NOT IN (SELECT customer * 2 FROM orders)",
				"SELECT max(n) FROM (SELECT row_number() OVER (PARTITION BY id % 100 ORDER BY total) AS n FROM orders)",
			} {
				want, err := run(t.Context(), newEngine(1<<30), regions, model.Query{SQL: sql})
				must(t, err)
				got, err := run(t.Context(), small, path, model.Query{SQL: sql})
				must(t, err)
				explained, err := run(t.Context(), small, path, model.Query{SQL: "EXPLAIN " + sql})
				must(t, err)
				if got.String() != want.String() || !strings.Contains(explained.String(), "spilled to disk") {
					t.Errorf("%s: got %.100s, want %.100s, by\n%s", sql, got, want, explained)
				}
			}
		}
	})

	t.Run("the cores share the partitions of a window", func(t *testing.T) {
		for _, parts := range []string{"1", "7", "5000"} { // in a part, the ids rise by the number of parts
			got, err := run(t.Context(), newEngine(1<<30), regions, model.Query{SQL: strings.ReplaceAll(`
				SELECT count(*) FROM (
					SELECT id, row_number() OVER w AS place, lag(id, 1, id - N) OVER w AS before, first_value(id) OVER w AS least,
						sum(id) OVER w AS exact, sum(id::float) OVER w AS rounded
					FROM orders WINDOW w AS (PARTITION BY (id % N)::text ORDER BY id)) t
				WHERE place = div(id, N) + 1 AND before = id - N AND least = id % N AND 2 * exact = place * (id + least) AND rounded = exact`, " N", " "+parts)})
			if must(t, err); got.String() != fmt.Sprint(orderRows) {
				t.Errorf("in %s parts, %v of the rows are right", parts, got)
			}
		}
	})

	t.Run("a query that is crowded out still succeeds", func(t *testing.T) {
		engine, q := newEngine(12<<20), model.Query{SQL: "SELECT id FROM orders ORDER BY total"}
		enough := errors.New("enough")
		_, err := engine.Run(t.Context(), regions, q, func(model.QueryBatch) error {
			inner, err := run(t.Context(), engine, regions, q)
			if must(t, err); len(inner.rows) != orderRows {
				t.Errorf("got %d rows", len(inner.rows))
			}
			return enough
		})
		if !errors.Is(err, enough) {
			t.Error(err)
		}
	})

	t.Run("many groups merge", func(t *testing.T) {
		for _, path := range paths {
			a, err := run(t.Context(), newEngine(1<<30), path, model.Query{SQL: "SELECT customer % 40000 AS c, count(*) AS n FROM orders GROUP BY c"})
			must(t, err)
			for i, row := range a.rows {
				if row[0].Text != fmt.Sprint(i) || row[1].Text != "2" || len(a.rows) != 40_000 {
					t.Fatalf("row %d of %d is %v", i, len(a.rows), row)
				}
			}
		}
	})
	t.Run("results stream, and stop when the caller does", func(t *testing.T) {
		stop := errors.New("stop")
		for _, path := range paths {
			stats, err := newEngine(1<<20).Run(t.Context(), path, model.Query{SQL: "SELECT * FROM orders"}, func(model.QueryBatch) error { return stop })
			if !errors.Is(err, stop) || stats.RowsScanned > 60_000 { // it reads one region ahead of the one that it delivers
				t.Errorf("got %v after %d rows", err, stats.RowsScanned)
			}
			for _, sql := range []string{"SELECT * FROM orders", "SELECT * FROM orders ORDER BY total", "SELECT * FROM cells(orders, f)"} {
				ctx, cancel := context.WithCancel(t.Context())
				_, err = newEngine(1<<30).Run(ctx, path, model.Query{SQL: sql}, func(model.QueryBatch) error {
					cancel()
					return nil
				})
				if cancel(); !errors.Is(err, model.ErrCanceled) {
					t.Errorf("%s: got %v, want canceled", sql, err)
				}
			}
		}
	})
	t.Run("rows keep their order through splits that are news", func(t *testing.T) {
		for _, path := range paths {
			a, err := run(t.Context(), newEngine(1<<20), stale{path}, model.Query{SQL: "SELECT id FROM orders WHERE id % 25000 = 0 ORDER BY _key DESC"})
			if got := strings.Fields(a.String()); err != nil || !slices.Equal(got, []string{"'75000'", "'50000'", "'25000'", "'0'"}) {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
	t.Run("the caller's own panic is left alone", func(t *testing.T) {
		defer func() {
			if cause := recover(); cause != "mine" {
				t.Errorf("recovered %v", cause)
			}
		}()
		_, _ = newEngine(1<<20).Run(t.Context(), regions, model.Query{SQL: "SELECT id FROM orders"}, func(model.QueryBatch) error { panic("mine") })
	})
	t.Run("a panic is an error", func(t *testing.T) {
		engine := newEngine(1 << 30)
		for _, sql := range []string{manyGroups, "SELECT id FROM orders"} {
			if _, err := run(t.Context(), engine, broken{regions}, model.Query{SQL: sql}); !errors.Is(err, model.ErrInternal) {
				t.Errorf("%s: got %v, want internal", sql, err)
			}
			_, err := run(t.Context(), engine, regions, model.Query{SQL: sql})
			must(t, err)
		}
	})
}

func TestLimits(t *testing.T) {
	n := nodetest.Open(t)
	load(t, n, model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, 2001, func(i int) []model.Mutation {
		return []model.Mutation{model.Set("f", fmt.Sprint("c", i), "1")}
	})
	for name, sql := range map[string]string{
		"length":      "SELECT 1" + strings.Repeat(" ", model.MaxSQLBytes),
		"parentheses": "SELECT " + strings.Repeat("(", 100_000),
		"depth":       "SELECT 1" + strings.Repeat(" + 1", 501),
		"negations":   "SELECT " + strings.Repeat("NOT ", 100_000) + "TRUE",
		"repeats":     "SELECT " + strings.Repeat("(", 60) + "c1" + strings.Repeat(" BETWEEN 1 AND 2)", 60) + " FROM t",
		"outputs":     "SELECT 1" + strings.Repeat(", 1", 2000),
		"star":        "SELECT * FROM t",
	} {
		if _, err := run(t.Context(), newEngine(1<<20), n.QueryRegions(), model.Query{SQL: sql}); !errors.Is(err, model.ErrTooLarge) {
			t.Errorf("%s: got %v, want too_large", name, err)
		}
	}
	var others, members []string
	for i := range 20_000 {
		others, members = append(others, "_key <> '"+longKey(2*i)+"'"), append(members, fmt.Sprint(i+2))
	}
	for sql, want := range map[string]string{
		"SELECT count(*) FROM t WHERE " + strings.Join(others, " AND "):                "1000",
		"SELECT count(*) FROM t WHERE c5 NOT IN (" + strings.Join(members, ", ") + ")": "1",
	} {
		if got := ask(t, n, sql).String(); got != want {
			t.Errorf("%.60s: got %s, want %s", sql, got, want)
		}
	}
}

func BenchmarkRowByKey(b *testing.B) {
	for _, regions := range []int{1, 1000} {
		var splits []string
		for i := 1; i < regions; i++ {
			splits = append(splits, longKey(i*orderRows/regions))
		}
		n := orders(b, model.Family{}, splits...)
		for _, columns := range []string{"*", "id, customer, status, total"} {
			b.Run(fmt.Sprint(regions, " regions/", columns), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					q := model.Query{SQL: "SELECT " + columns + " FROM orders WHERE _key = '" + longKey(i*7919%orderRows) + "'"}
					_, err := n.Query(b.Context(), q, func(model.QueryBatch) error { return nil })
					must(b, err)
				}
			})
		}
	}
}

// interrupted does something just before one of a query's visits to the data.
type interrupted struct {
	query.Regions
	visitsLeft atomic.Int32
	interrupt  func()
}

func (i *interrupted) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	if i.visitsLeft.Add(-1) == -1 {
		i.interrupt()
	}
	return i.Regions.Visit(ctx, table, span, visitor)
}

func TestAWriteWhileAQueryIsPlannedShowsWholeOrNotAtAll(t *testing.T) {
	n := nodetest.Open(t)
	for visit, reached := int32(0), true; reached; visit++ {
		table := fmt.Sprint("t", visit)
		load(t, n, model.Table{Name: table, Families: []model.Family{{Name: "f"}}}, 1, func(int) []model.Mutation {
			return []model.Mutation{model.Set("f", "old", "1")}
		})
		regions := &interrupted{Regions: n.QueryRegions(), interrupt: func() {
			write(t, n, table, model.Write{Key: longKey(0), Mutations: []model.Mutation{model.Set("f", "old", "2"), model.Set("f", "new", "2")}})
		}}
		regions.visitsLeft.Store(visit)
		got, err := run(t.Context(), newEngine(1<<30), regions, model.Query{SQL: "SELECT old + 0, f['new'] + 0 FROM " + table})
		must(t, err)
		want := "1 NULL"
		if reached = regions.visitsLeft.Load() < 0; reached {
			want = "2 2"
		}
		if got.String() != want {
			t.Errorf("with a write before visit %d, got %v, want %s", visit, got, want)
		}
	}
}
