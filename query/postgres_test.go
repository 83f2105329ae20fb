//go:build unix

package query_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/sqltest"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/query"
)

// countingFS counts the files that are made in it.
type countingFS struct {
	vfs.FS
	files atomic.Int64
}

func (fs *countingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	fs.files.Add(1)
	return fs.FS.Create(name, category)
}

func runner(engine *query.Engine, regions query.Regions) sqltest.Runner {
	return func(ctx context.Context, q model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
		return engine.Run(ctx, regions, q, yield)
	}
}

// Run it long with: go test ./query -run TestAnswersArePostgreSQLs -sql.seed=0 -sql.seeds=100
func TestAnswersArePostgreSQLs(t *testing.T) {
	postgres := sqltest.StartPostgres(t)
	sqltest.EachSeed(t, 1, func(t *testing.T, g *sqltest.Generator) {
		n := nodetest.OpenWith(t, node.Options{Dir: "data", FS: vfs.NewMem(), Tuning: lsm.Tuning{GroupRows: sqltest.Pick(g.Rand, 0, 0, 64)}})
		for _, table := range g.Tables {
			table.Create(t, n, table.Splits(g.Rand, g.IntN(3)))
			if g.IntN(5) > 0 {
				must(t, n.Flush(t.Context(), table.Schema.Name))
			}
			if g.IntN(3) == 0 {
				table.Write(t, n, table.Change(g.Rand, 10))
			}
			postgres.Load(t, table)
		}
		spills, regions := &countingFS{FS: vfs.NewMem()}, n.QueryRegions()
		ample, scarce := newEngine(1<<30), newEngineOn(spills, 8<<10)
		paths := map[string]sqltest.Runner{
			"through Serve": runner(ample, serving(regions)),
			"spilling":      runner(scarce, sqltest.Pick[query.Regions](g.Rand, regions, served{regions, scarce})),
		}
		queries := g.EveryForm()
		for range 400 {
			queries = append(queries, g.Query())
		}
		withRows, spilled, refused := 0, 0, 0
		for _, q := range queries {
			want, got, files := postgres.Ask(t.Context(), q), q.Ask(t.Context(), runner(ample, regions)), spills.files.Load()
			if want.Err != nil && strings.Contains(want.Err.Error(), "FULL JOIN is only supported") {
				continue
			}
			if got.Err != nil && strings.Contains(q.SQL, "ESCAPE ''") && strings.Contains(got.Err.Error(), "a pattern that is too long") {
				continue // a string_agg made the pattern, and PostgreSQL has no limit on those
			}
			if err := q.Agrees(want, got); err != nil {
				t.Errorf("%v\n%v", q, err)
				continue
			}
			for name, path := range paths {
				if other := q.Ask(t.Context(), path); name == "spilling" && errors.Is(other.Err, model.ErrTooLarge) {
					refused++ // one group's list, or one partition of a window, must fit
				} else if err := q.Identical(got, other); err != nil {
					t.Errorf("%v\n%s: %v", q, name, err)
				}
			}
			withRows, spilled = withRows+min(len(got.Rows), 1), spilled+int(min(spills.files.Load()-files, 1))
		}
		t.Logf("of %d queries, %d had rows, %d spilled and %d needed more memory", len(queries), withRows, spilled, refused)
		if withRows < len(queries)/2 || spilled <= refused {
			t.Error("too few of the queries test anything")
		}
	})
}
