package query_test

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/query"
)

// TestMain makes the property test seeded and quick. Run it long with -rapid.checks=2000 -rapid.seed=0.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// styles make the value of a column in row i. Between them they reach every type and encoding.
var styles = []func(r *rand.Rand, i int) string{
	func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(4)) },
	func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(200) - 50) },
	func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(1 << 30)) },
	func(_ *rand.Rand, i int) string { return fmt.Sprint(1000 + i*3) },
	func(_ *rand.Rand, i int) string { return fmt.Sprint(i / 70) },
	func(r *rand.Rand, _ int) string { return fmt.Sprintf("%d.%02d", r.IntN(30), r.IntN(4)*25) },
	func(r *rand.Rand, _ int) string { return fmt.Sprint(float64(r.IntN(80)-40) / 8) },
	func(r *rand.Rand, _ int) string { return pick(r, "1.5", "1.50", "2", "2.0", "-0.125") },
	func(r *rand.Rand, _ int) string { return fmt.Sprint(r.Int64N(1e18) - 1e17) },
	func(r *rand.Rand, _ int) string { return fmt.Sprintf("%.20g", r.Float64()*1e3) },
	func(r *rand.Rand, _ int) string { return pick(r, "AIR", "MAIL", "ship", "Ünï", "it's") },
	func(r *rand.Rand, _ int) string { return pick(r, "007", "7", "1e1", "+3", "-0", "9", "10", ".5") },
	func(r *rand.Rand, _ int) string { return pick(r, "9", "10", "N/A", "-", "x1") },
	func(r *rand.Rand, _ int) string { return fmt.Sprintf("note %d of %d", r.IntN(1e6), r.IntN(30)) },
	func(r *rand.Rand, _ int) string { return time.Unix(r.Int64N(90)*86400, 0).UTC().Format(time.DateOnly) },
	func(r *rand.Rand, _ int) string { return time.Unix(r.Int64N(50)*3600, 0).UTC().Format(time.RFC3339) },
	func(r *rand.Rand, _ int) string {
		return string(binary.BigEndian.AppendUint64(nil, uint64(r.Int64N(300)-100)))
	},
	func(r *rand.Rand, _ int) string {
		return string(binary.BigEndian.AppendUint64(nil, pick[uint64](r, 1<<63, 1<<63-1, 1<<62, 5)))
	},
}

var familyColumns = map[string][]string{"f": {"a", "b", "c"}, "g": {"d", "e"}, "h": {"z"}}

// history applies the same changes to a node and to the reference.
type history struct {
	*rand.Rand
	t       *rapid.T
	node    *node.Node
	model   *reference.Store
	clock   *atomic.Int64 // microseconds
	table   model.Table
	rows    int
	columns map[string]func(i int) (value string, present bool)
}

func (h *history) check(err error) {
	if err != nil {
		h.t.Fatal(err)
	}
}

func keyOf(i int) string { return fmt.Sprintf("k%04d", i) }

func (h *history) family(name string) model.Family {
	f := model.Family{Name: name, Layout: pick(h.Rand, model.LayoutColumn, model.LayoutColumn, model.LayoutBoth, model.LayoutRow)}
	f.Rule = pick(h.Rand, model.Rule{}, model.Rule{}, model.Rule{MaxVersions: 1}, model.Rule{TTL: time.Hour})
	qualifiers := familyColumns[name]
	if f.Layout != model.LayoutRow && h.IntN(2) == 0 {
		f.BitmapIndexes = qualifiers[h.IntN(len(qualifiers)):]
	}
	if f.Layout != model.LayoutRow && h.IntN(2) == 0 {
		i := h.IntN(len(qualifiers))
		f.Projections = []model.Projection{{OrderBy: qualifiers[i : i+1], Columns: slices.Delete(slices.Clone(qualifiers), i, i+1)}}
	}
	return f
}

func (h *history) create(ctx context.Context) {
	h.table, h.columns = model.Table{Name: "t"}, map[string]func(int) (string, bool){}
	for _, name := range []string{"f", "g", "h"}[:1+h.IntN(3)] {
		h.table.Families = append(h.table.Families, h.family(name))
		for _, qualifier := range familyColumns[name] {
			style, missing, misfits := pick(h.Rand, styles...), pick(h.Rand, 0, 0, 0, 5, 80), pick(h.Rand, 0, 0, 0, 0, 1)
			h.columns[qualifier] = func(i int) (string, bool) {
				if h.IntN(150) < misfits {
					return pick(h.Rand, "NA", "007", "1e2", "", "0.0000001"), true
				}
				return style(h.Rand, i), h.IntN(100) >= missing
			}
		}
	}
	splits := pick(h.Rand, nil, nil, []string{keyOf(h.rows / 3)})
	_, err := h.node.CreateTable(ctx, h.table, splits)
	h.check(err)
	_, err = h.model.CreateTable(ctx, h.table, splits)
	h.check(err)
}

// write changes about one row in so many. Some of its cells are too old to be the newest, or to live long.
func (h *history) write(ctx context.Context, oneIn int, deleting bool) {
	var writes []model.Write
	now := h.clock.Add(1000)
	for i := h.IntN(oneIn); i < h.rows; i += 1 + h.IntN(2*oneIn-1) {
		w := model.Write{Key: keyOf(i)}
		for _, f := range h.table.Families {
			for _, qualifier := range familyColumns[f.Name] {
				if value, present := h.columns[qualifier](i); present && (oneIn == 1 || h.IntN(2) == 0) {
					age := time.Duration(h.IntN(20)/19) * 50 * time.Minute
					w.Mutations = append(w.Mutations, model.Set(f.Name, qualifier, value).At(now-age.Microseconds()))
				}
			}
		}
		if f := pick(h.Rand, h.table.Families...).Name; deleting {
			qualifier := pick(h.Rand, familyColumns[f]...)
			w.Mutations = []model.Mutation{pick(h.Rand, model.DeleteRow(), model.DeleteFamily(f), model.DeleteColumn(f, qualifier),
				model.DeleteVersions(f, qualifier, model.TimeRange{Start: now - 2500}))}
		}
		if len(w.Mutations) > 0 {
			writes = append(writes, w)
		}
	}
	if len(writes) == 0 {
		return
	}
	for _, store := range []interface {
		Write(context.Context, string, []model.Write) ([]model.WriteResult, error)
	}{h.node, h.model} {
		results, err := store.Write(ctx, "t", writes)
		h.check(err)
		for _, result := range results {
			h.check(result.Err)
		}
	}
}

func (h *history) step(ctx context.Context) {
	switch key := h.IntN(h.rows); h.IntN(10) {
	case 0, 1:
		h.write(ctx, pick(h.Rand, 1, 3, 50), false)
	case 2, 3:
		h.write(ctx, pick(h.Rand, 5, 50), true)
	case 4:
		keys := model.Range{Start: keyOf(key), End: keyOf(key + 1 + h.IntN(h.rows/4+1))}
		h.check(errors.Join(h.node.DeleteRange(ctx, "t", keys), h.model.DeleteRange(ctx, "t", keys)))
	case 5:
		h.check(h.node.Split(ctx, "t", keyOf(key)))
	case 6:
		h.clock.Add((21 * time.Minute).Microseconds())
	case 7:
		h.check(h.node.Compact(ctx, "t"))
	default:
		h.check(h.node.Flush(ctx, "t"))
	}
}

// author returns a maker of queries on the table, or on the cells of a family, as the reference has them now.
func (h *history) author(ctx context.Context, cells string) *author {
	a := &author{Rand: h.Rand, keys: []string{"_key"}}
	read := model.Read{}
	for _, f := range h.table.Families {
		for _, qualifier := range familyColumns[f.Name] {
			a.names = append(a.names, f.Name+"."+qualifier)
		}
	}
	if cells != "" {
		a.keys, a.names, read.Columns = []string{"_key", "_column"}, []string{"_value"}, []model.Columns{{Family: cells}}
	}
	h.model.Pin(h.clock.Load())
	rows, err := reference.Collect(ctx, h.model, "t", read)
	h.check(err)
	for _, row := range rows {
		values := map[string]datum{"_key": text(row.Key)}
		for _, cell := range row.Cells {
			if values[cell.Family+"."+cell.Qualifier] = text(cell.Value); cells != "" {
				a.records = append(a.records, &record{values: map[string]datum{
					"_key": text(row.Key), "_column": text(cell.Qualifier), "_value": text(cell.Value),
				}})
			}
		}
		if cells == "" {
			a.records = append(a.records, &record{values: values})
		}
	}
	return a
}

func (h *history) ask(ctx context.Context, a author, from string) {
	s := a.write(from)
	want, ok := s.run(a.records)
	for path, regions := range map[string]query.Regions{"local": h.node.QueryRegions(), "served": served{h.node.QueryRegions()}} {
		got, err := run(ctx, query.NewEngine(1<<30), regions, model.Query{SQL: s.sql})
		switch {
		case !ok && (!errors.Is(err, model.ErrInvalid) || strings.HasPrefix(err.Error(), "line")):
			h.t.Fatalf("%s: %q\nshould fail on a value, but the error is %v", path, s.sql, err)
		case ok && err != nil:
			h.t.Fatalf("%s: %q\nfailed: %v", path, s.sql, err)
		case ok && !slices.EqualFunc(want, got.rows, slices.Equal):
			h.t.Fatalf("%s: %q\n(-want +got)\n%s", path, s.sql, cmp.Diff(want, got.rows, cmpopts.EquateEmpty()))
		}
	}
}

func TestQueriesAgreeWithNaiveEvaluator(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		ctx := rt.Context()
		h := &history{t: rt, Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0)), clock: new(atomic.Int64)}
		h.rows = pick(h.Rand, 5, 150, 600, 600, 2500)
		h.clock.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
		now := func() time.Time { return time.UnixMicro(h.clock.Load()) }
		var err error
		h.node, err = node.Open(node.Options{Dir: "data", FS: vfs.NewMem(), Now: now, Tuning: lsm.Tuning{GroupRows: pick(h.Rand, 0, 0, 64, 300)}})
		h.check(err)
		defer func() { h.check(h.node.Close()) }()
		h.model = reference.New(now)
		h.create(ctx)
		h.write(ctx, 1, false)
		if h.IntN(5) > 0 {
			h.check(h.node.Flush(ctx, "t"))
		}
		for range 3 {
			table := h.author(ctx, "")
			for range 10 {
				h.ask(ctx, *table, "t")
			}
			h.ask(ctx, *h.author(ctx, "f"), "cells(t, f)")
			for range 1 + h.IntN(4) {
				h.step(ctx)
			}
		}
	})
}
