package query_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/query/spill"
)

// One engine sees each statement with every key in turn, between writes and changes of type, and must agree with a new one.
func TestAKeptPlanAnswersAsAFreshOneDoes(t *testing.T) {
	n := nodetest.Open(t)
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}, {Name: "g"}}}, []string{"c"})
	must(t, err)
	put := func(key string, cells ...model.Mutation) { write(t, n, "t", model.Write{Key: key, Mutations: cells}) }
	put("a", model.Set("f", "n", "1"), model.Set("f", "s", "x"))
	put("b", model.Set("f", "n", "2"), model.Set("f", "s", "y"))
	put("c", model.Set("g", "n", "30"))
	put("d'", model.Set("f", "n", "4"), model.Set("g", "n", "40"))
	put("e", model.Set("f", "s", "z"))
	put("m", model.Set("f", "", ""))
	space, err := spill.NewSpace(vfs.NewMem(), "spill")
	must(t, err)
	clock := time.Unix(0, 0)
	now := func() time.Time { return clock }
	options := query.Options{Memory: sched.NewMemory(sched.Fixed(1 << 20)), Spill: space, Now: now, Timeout: time.Hour}
	kept := query.NewEngine(options)

	describe := func(engine *query.Engine, q model.Query) string {
		a, err := run(t.Context(), engine, n.QueryRegions(), q)
		return fmt.Sprint(a.columns, a.types, a, err)
	}
	for _, change := range []func(){
		func() {},
		func() { put("b", model.Set("f", "n", "20"), model.Set("g", "new", "true")) },
		func() { put("e", model.Set("g", "s", "elsewhere")) },
		func() { put("b", model.Set("f", "n", "twenty")) },
		func() {
			must(t, n.StateTypes(t.Context(), "t", []model.ColumnType{{Family: "g", Name: "n", Type: datatype.Text}}))
		},
	} {
		change()
		for _, sql := range []string{
			"SELECT * FROM t WHERE _key = $1", "SELECT n FROM t WHERE _key = $1", "SELECT f.n + 1, g.n FROM t WHERE _key = $1",
			"SELECT count(*), max(f.s) FROM t WHERE _key = $1 AND f.s < 'y'", "SELECT _key FROM t WHERE _key = $1 AND _key < 'b'",
			"SELECT $1, _key FROM t WHERE _key = $1", "SELECT now() FROM t WHERE _key = $1", "SELECT f['new'], g['new'] FROM t WHERE _key = $1",
			"SELECT _key FROM t WHERE _key = $1 GROUP BY _key HAVING _key < 'b'", "SELECT k FROM t u(k) WHERE k = $1 AND k < 'b'",
			"SELECT f.n FROM t WHERE _key = 'a' AND f.s < $1", "SELECT $1 FROM t WHERE _key = 'a'", "SELECT f.n FROM t WHERE _key = $1 OR f.s = 'y'",
			"SELECT (SELECT count(*) FROM t) FROM t WHERE _key = $1", "SELECT s FROM t WHERE _key = $1", "SELECT 1 FROM t WHERE _key = $1", "SELECT g.* FROM t WHERE _key = $1",
			"SELECT S, f.n FROM t WHERE _key = $1 AND f.n > 1 ORDER BY _key LIMIT 1", "SELECT f.s FROM t WHERE _key = $1 LIMIT 1 OFFSET 1",
		} {
			for _, key := range []string{"a", "a", "b", "c", "d'", "e", "m", "missing", "", "y", "a"} {
				clock = clock.Add(time.Second)
				for _, q := range []model.Query{
					{SQL: sql, Params: []model.Value{{Kind: model.KindText, Text: key}}},
					{SQL: strings.ReplaceAll(sql, "$1", "'"+strings.ReplaceAll(key, "'", "''")+"'")},
					{SQL: sql, Params: []model.Value{{Kind: model.KindText, Text: key}}, Session: &model.Session{}},
				} {
					if got, want := describe(kept, q), describe(query.NewEngine(options), q); got != want {
						t.Fatalf("%s with key %q: got %s, want %s", q.SQL, key, got, want)
					}
				}
			}
		}
	}
}

// counted counts the gets, and the other visits to regions.
type counted struct {
	query.Regions
	gets, visits int
}

func (c *counted) Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	c.gets++
	return c.Regions.Read(ctx, table, read, yield)
}

func (c *counted) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	c.visits++
	return c.Regions.Visit(ctx, table, span, visitor)
}

func TestALookupIsOneGetWhicheverCellsItsRowHas(t *testing.T) {
	n := nodetest.Open(t)
	load(t, n, model.Table{Name: "t", Families: []model.Family{{Name: "f"}, {Name: "g"}}}, 40, func(i int) []model.Mutation {
		return []model.Mutation{model.Set("f", "id", fmt.Sprint(i)), model.Set("g", fmt.Sprint("x", i%3), "y")}
	}, longKey(10), longKey(20))
	ask(t, n, "SELECT id FROM t LIMIT 1")
	for _, q := range []model.Query{
		{SQL: "SELECT id, x1 FROM t WHERE _key = $1 ORDER BY _key LIMIT 1"},
		{SQL: "SELECT * FROM t WHERE _key = $1", Session: &model.Session{}},
	} {
		engine := newEngine(1 << 20)
		for i := range 40 {
			regions := &counted{Regions: n.QueryRegions()}
			q.Params = []model.Value{{Kind: model.KindText, Text: longKey(i)}}
			a, err := run(t.Context(), engine, regions, q)
			if must(t, err); a.rows[0][slices.Index(a.columns, "id")].Text != fmt.Sprint(i) || (i > 0 && (regions.gets != 1 || regions.visits != 0)) {
				t.Fatalf("%s gave %s for key %d, with %d gets and %d visits", q.SQL, a, i, regions.gets, regions.visits)
			}
		}
	}
}
