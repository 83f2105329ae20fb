package query_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/query/spill"
)

// served sends every region's work through Serve, as if another node led it.
type served struct {
	query.Regions
	leader *query.Engine
}

func serving(regions query.Regions) served { return served{regions, newEngine(1 << 30)} }

// newEngine returns an engine that spills to memory.
func newEngine(memoryBytes int64) *query.Engine { return newEngineOn(vfs.NewMem(), memoryBytes) }

func newEngineOn(fs vfs.FS, memoryBytes int64) *query.Engine {
	space, err := spill.NewSpace(fs, "spill")
	if err != nil {
		panic(err)
	}
	return query.NewEngine(query.Options{
		Memory: sched.NewMemory(sched.Fixed(memoryBytes)), Spill: space, Timeout: time.Hour,
		Now: func() time.Time { return time.Date(2027, 1, 2, 15, 4, 5, 0, time.UTC) },
	})
}

func (s served) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	return s.Regions.Visit(ctx, table, span, query.Visitor{Local: func(view *lsm.View) error {
		return s.leader.Serve(ctx, view, visitor.Task(), visitor.Remote)
	}})
}

type answer struct {
	columns []string
	types   []datatype.Type
	rows    [][]model.Value
	stats   model.QueryStats
}

func run(ctx context.Context, engine *query.Engine, regions query.Regions, q model.Query) (a answer, err error) {
	a.stats, err = engine.Run(ctx, regions, q, func(batch model.QueryBatch) error {
		a.columns, a.types, a.rows = batch.Columns, batch.Types, append(a.rows, batch.Rows...)
		return nil
	})
	return a, err
}

// ask runs a query that must succeed.
func ask(t testing.TB, n *node.Node, sql string) answer {
	t.Helper()
	a, err := run(t.Context(), newEngine(1<<30), n.QueryRegions(), model.Query{SQL: sql})
	must(t, err)
	return a
}

// String prints a row on each line, with text in single quotes.
func (a answer) String() string {
	var lines []string
	for _, row := range a.rows {
		var fields []string
		for _, field := range row {
			switch field.Kind {
			case model.KindNull:
				field.Text = "NULL"
			case model.KindText:
				field.Text = "'" + field.Text + "'"
			}
			fields = append(fields, field.Text)
		}
		lines = append(lines, strings.Join(fields, " "))
	}
	return strings.Join(lines, "\n")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, n *node.Node, table string, writes ...model.Write) {
	t.Helper()
	results, err := n.Write(t.Context(), table, writes)
	must(t, err)
	for _, result := range results {
		must(t, result.Err)
	}
}

// load creates a table and flushes so many rows into it.
func load(t testing.TB, n *node.Node, table model.Table, rows int, cells func(i int) []model.Mutation, splits ...string) {
	t.Helper()
	_, err := n.CreateTable(t.Context(), table, splits)
	must(t, err)
	var writes []model.Write
	for i := range rows {
		if writes = append(writes, model.Write{Key: longKey(i), Mutations: cells(i)}); len(writes) == 2000 || i == rows-1 {
			write(t, n, table.Name, writes...)
			writes = nil
		}
	}
	must(t, n.Compact(t.Context(), table.Name))
}

func longKey(i int) string { return fmt.Sprintf("%08d", i) }
