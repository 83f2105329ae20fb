package query_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
)

func fuzzTable(f *testing.F) query.Regions {
	n := nodetest.Open(f)
	table := model.Table{Name: "t", Families: []model.Family{{Name: "f", Layout: model.LayoutColumn}, {Name: "g"}}}
	load(f, n, table, 200, func(i int) []model.Mutation {
		return []model.Mutation{
			model.Set("f", "n", longKey(i % 7)[7:]), model.Set("f", "v", longKey(i + 100)[5:]+".5"),
			model.Set("f", "kind", []string{"x", "y", "1e3"}[i%3]), model.Set("g", "w", longKey(i)),
		}
	})
	return n.QueryRegions()
}

// The engine turns a panic into an error, so that is what the fuzzers look for.
func noPanic(t *testing.T, err error) {
	if err != nil && strings.HasPrefix(err.Error(), "the query hit a bug") {
		t.Fatal(err)
	}
}

func FuzzSQL(f *testing.F) {
	paths, err := filepath.Glob("testdata/*.txt")
	must(f, err)
	for _, path := range paths {
		script, err := os.ReadFile(path)
		must(f, err)
		for line := range strings.Lines(string(script)) {
			if strings.HasPrefix(line, "SELECT") {
				f.Add(strings.NewReplacer("FROM n", "FROM t", "FROM words", "FROM t", "people", "t", "info", "f").Replace(line))
			}
		}
	}
	regions, engine := fuzzTable(f), newEngine(64<<20)
	f.Fuzz(func(t *testing.T, sql string) {
		local, err := run(t.Context(), engine, regions, model.Query{SQL: sql})
		noPanic(t, err)
		remote, remoteErr := run(t.Context(), engine, serving(regions), model.Query{SQL: sql})
		if (err == nil) != (remoteErr == nil) || (err == nil && local.String() != remote.String()) {
			t.Fatalf("here: %v, %v\nthrough Serve: %v, %v", local, err, remote, remoteErr)
		}
	})
}

// tampered is served, with a function that may change each task and part on its way.
type tampered struct {
	query.Regions
	task, part func([]byte) []byte
}

func (p tampered) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	return p.Regions.Visit(ctx, table, span, query.Visitor{Local: func(view *lsm.View) error {
		return newEngine(64<<20).Serve(ctx, view, p.task(visitor.Task()), func(part []byte) error { return visitor.Remote(p.part(part)) })
	}})
}

// FuzzMessages puts its input in place of a task, or of a part.
func FuzzMessages(f *testing.F) {
	queries := []string{
		"SELECT * FROM t LIMIT 3",
		"SELECT f.n FROM t WHERE f.v > 295 ORDER BY _key DESC",
		"SELECT f.n, f.v * 2 FROM t ORDER BY f.kind, 2 LIMIT 3",
		"SELECT f.n > 2, f.kind, count(*), avg(f.v * 1e20), max(g.w), sum(DISTINCT f.n) FROM t WHERE f.v < 104 GROUP BY 1, 2",
	}
	regions, same := fuzzTable(f), func(message []byte) []byte { return message }
	for i, sql := range queries {
		seed := func(isTask bool) func([]byte) []byte {
			return func(message []byte) []byte {
				f.Add(uint8(i), isTask, message)
				return message
			}
		}
		_, err := run(f.Context(), newEngine(64<<20), tampered{regions, seed(true), seed(false)}, model.Query{SQL: sql})
		must(f, err)
	}
	f.Fuzz(func(t *testing.T, which uint8, isTask bool, message []byte) {
		path := tampered{regions, same, func([]byte) []byte { return message }}
		if isTask {
			path.task, path.part = path.part, path.task
		}
		_, err := run(t.Context(), newEngine(64<<20), path, model.Query{SQL: queries[int(which)%len(queries)]})
		noPanic(t, err)
	})
}
