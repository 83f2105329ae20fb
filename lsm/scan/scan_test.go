package scan_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

var ctx = context.Background()

// table is one tree, whose clock moves by a millisecond with each entry.
type table struct {
	rapid.TB
	tree  *lsm.Tree
	index uint64
	close func()
	// stall keeps flushes and compactions from ending while it is locked.
	stall sync.Mutex
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openTable(t rapid.TB, tuning lsm.Tuning, families ...model.Family) *table {
	return openTableWith(t, lsm.Options{Tuning: tuning}, families...)
}

func openTableWith(t rapid.TB, options lsm.Options, families ...model.Family) *table {
	options.FS, options.Dir = vfs.NewMem(), "/tables"
	engine := must(lsm.OpenEngine(options))
	schema := must(model.Table{Name: "t", Families: families}.Created(1))
	tb := &table{TB: t}
	tb.tree = must(engine.Open(lsm.Manifest{Schema: schema}, lsm.Hooks{Publish: func(lsm.Manifest) error {
		tb.stall.Lock()
		defer tb.stall.Unlock()
		return nil
	}}))
	tb.close = func() {
		tb.tree.Close()
		tb.check(engine.Close())
	}
	return tb
}

func (t *table) check(err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func (t *table) next() lsm.Position {
	t.index++
	return lsm.Position{Index: t.index, Time: 1e6 + int64(t.index)*1000}
}

func (t *table) write(writes []model.Write) {
	results := make([]model.WriteResult, len(writes))
	t.check(t.tree.Apply(t.next(), writes, results))
	for _, result := range results {
		t.check(result.Err)
	}
}

// Now, Ingest and Write make a table an lsm.Log.
func (t *table) Now() int64 { return 1e6 + int64(t.index+1)*1000 }

func (t *table) Ingest(_ context.Context, body []string) error {
	refusal, err := t.tree.Ingest(t.next(), strings.Join(body, ""))
	t.check(err)
	return refusal
}

func (t *table) Write(_ context.Context, writes []model.Write) error {
	t.write(writes)
	return nil
}

func (t *table) ingest(sorted []model.Write) {
	block := model.Block{First: sorted[0].Key, Last: sorted[len(sorted)-1].Key, Data: string(codec.AppendWrites(nil, sorted))}
	t.check(t.tree.Load(ctx, t, model.Range{}, []model.Block{block}))
}

// record is a row's key and then each wanted column, or "-".
type record []string

func collect(t rapid.TB, view *lsm.View, request scan.Request) (records []record, _ model.QueryStats) {
	s := must(scan.New(view, request))
	for morsel := range s.Morsels() {
		err := s.Read(ctx, morsel, func(b *scan.Batch) error {
			start, live := len(records), slices.Clone(b.Live)
			clear(b.Live) // what is read later must not depend on it
			for row := range live.All() {
				r := record{must(b.Keys()).Value(row)}
				for col := range request.Columns {
					if r = append(r, "-"); must(b.Vector(col)).Has(row) {
						r[col+1] = must(b.Vector(col)).Value(row)
					}
				}
				if passes(request, r, b.Settled) {
					records = append(records, r)
				}
			}
			if request.Reverse {
				slices.Reverse(records[start:])
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if s.Close(); !request.Ordered {
		slices.SortFunc(records, slices.Compare)
	}
	return records, s.Stats()
}

func passes(request scan.Request, r record, settled func(int) bool) bool {
	for i, condition := range request.Conditions {
		if !settled(i) && r[condition.Column+1] != condition.Equals(nil)[0] {
			return false
		}
	}
	return !request.SkipEmptyRows || slices.ContainsFunc(r[1:], func(value string) bool { return value != "-" })
}

func byOrdinaryRead(view *lsm.View, request scan.Request) (records []record) {
	must(view.Read(ctx, model.Read{Ranges: request.Ranges, Reverse: request.Reverse}, func(row model.Row) error {
		r := record{row.Key}
		for _, c := range request.Columns {
			value, found := row.Value(c.Family, c.Qualifier)
			if r = append(r, value); !found {
				r[len(r)-1] = "-"
			}
		}
		if passes(request, r, func(int) bool { return false }) {
			records = append(records, r)
		}
		return nil
	}))
	return records
}

func equals(col int, value string) scan.Condition {
	return scan.Condition{
		Column:   col,
		MayMatch: func(stats *column.Stats) bool { return stats.Texts.Contains(value) },
		Equals:   func(*column.Stats) []string { return []string{value} },
		Narrow: func(v *column.Vector, mask column.Bitmap) bool {
			for row := range mask.All() {
				if !v.Has(row) || v.Value(row) != value {
					mask.Clear(row)
				}
			}
			return true
		},
	}
}

var (
	familyNames = []string{"f", "g", "h"}
	qualifiers  = []string{"a", "b", "c", "rare"}
)

// history changes a table at random.
type history struct {
	*table
	*rand.Rand
}

func (h *history) pick(from []string) string { return from[h.IntN(len(from))] }
func (h *history) value() string             { return h.pick([]string{"1", "2", "3", "4", "5", "6", "7.5", "NA"}) }
func key(n int) string                       { return fmt.Sprintf("k%03d", n) }

func (h *history) keyRange() model.Range {
	start := h.IntN(150)
	return model.Range{Start: key(start), End: key(start + 1 + h.IntN(90))}
}

func randomFamily(random *rand.Rand, name string) model.Family {
	f := model.Family{Name: name, Layout: []model.Layout{"column", "column", "column", "both", "row", "auto"}[random.IntN(6)]}
	f.Rule = []model.Rule{{}, {}, {}, {MaxVersions: 1}, {TTL: 6 * time.Millisecond}}[random.IntN(5)]
	if f.Layout != model.LayoutRow && random.IntN(2) == 0 {
		f.BitmapIndexes, f.Projections = []string{"b"}, []model.Projection{{OrderBy: []string{"a"}, Columns: []string{"b"}}}
	}
	return f
}

func (h *history) load(commit func([]model.Write)) {
	var writes []model.Write
	stride, sparse, timestamp := 1+h.IntN(3)*h.IntN(8), h.IntN(3) == 0, model.ServerTime
	columns, spread := qualifiers, int64(0)
	if h.IntN(4) == 0 {
		timestamp, spread = 1e6+h.Int64N(int64(h.index+1)*1000), 1500*h.Int64N(2)
	}
	if h.IntN(3) == 0 { // an update of one column
		columns = []string{h.pick(qualifiers[:3])}
	}
	families := [][]string{familyNames, familyNames, {h.pick(familyNames)}}[h.IntN(3)]
	for n, end := h.IntN(2)*h.IntN(150), 50+h.IntN(150); n < end; n += stride {
		w := model.Write{Key: key(n)}
		for _, family := range families {
			for _, qualifier := range columns {
				if (!sparse || h.IntN(3) == 0) && (qualifier != "rare" || h.IntN(20) == 0) {
					w.Mutations = append(w.Mutations, model.Set(family, qualifier, h.value()).At(timestamp-spread*h.Int64N(3)*h.Int64N(2)))
				}
			}
		}
		if len(w.Mutations) > 0 {
			writes = append(writes, w)
		}
	}
	for some := range slices.Chunk(writes, 1+len(writes)/(1+h.IntN(3))) { // so that the rows of a group expire at different times
		commit(some)
	}
}

// deleteSome gives rows one or two of a few deletes, and may set a column again after each.
func (h *history) deleteSome() {
	family := h.pick(familyNames)
	var deletes []model.Mutation
	for range 1 + h.IntN(3) {
		qualifier := h.pick(qualifiers)
		deletes = append(deletes, []model.Mutation{
			model.DeleteRow(), model.DeleteFamily(family), model.DeleteColumn(family, qualifier), model.DeleteColumn(family, qualifier),
			model.DeleteColumns(family, model.Range{Start: qualifier}), model.DeleteColumns(family, model.Range{End: qualifier}),
			model.DeleteVersions(family, qualifier, model.TimeRange{Start: h.Now() - h.Int64N(3000)}),
		}[h.IntN(7)])
	}
	var writes []model.Write
	most, sets := 12+h.IntN(2)*h.IntN(100), h.IntN(3)
	for n, stride := h.IntN(100), 1+h.IntN(2)*h.IntN(30); n < 200 && len(writes) < most; n += stride {
		w := model.Write{Key: key(n)}
		for range 1 + h.IntN(2) {
			if w.Mutations = append(w.Mutations, deletes[h.IntN(len(deletes))]); h.IntN(2) < sets {
				w.Mutations = append(w.Mutations, model.Set(family, h.pick(qualifiers), h.value()))
			}
		}
		writes = append(writes, w)
	}
	h.write(writes)
}

func (h *history) step() {
	switch h.IntN(15) {
	case 0:
		h.check(h.tree.DeleteRange(h.next(), h.keyRange()))
	case 1, 2:
		h.deleteSome()
	case 3:
		schema := *h.tree.Schema()
		schema.Families = slices.Clone(schema.Families)
		f := &schema.Families[h.IntN(len(familyNames))]
		changed := randomFamily(h.Rand, f.Name)
		changed.ID, changed.Compression = f.ID, f.Compression
		*f, schema.Version = changed, schema.Version+1
		h.check(h.tree.SetSchema(h.next(), schema))
	case 4:
		h.check(h.tree.Compact(ctx))
	case 5: // ingested files lie above the memtables until those are flushed
		h.stall.Lock()
		func() {
			defer h.stall.Unlock()
			for range 3 {
				h.load([]func([]model.Write){h.write, h.ingest}[h.IntN(2)])
			}
			h.compareScans()
		}()
	case 6: // a row that may be cut between files
		w, family := model.Write{Key: key(h.IntN(200))}, h.pick(familyNames)
		for age := range h.Int64N(60) + 1 {
			value := h.value() + strings.Repeat("x", h.IntN(2)*h.IntN(600))
			w.Mutations = append(w.Mutations, model.Set(family, h.pick(qualifiers), value).At(h.Now()-age*h.Int64N(100)))
		}
		h.write([]model.Write{w})
	default:
		h.load(h.write)
	}
	if h.IntN(3) > 0 {
		h.check(h.tree.Flush(ctx))
	}
}

func (h *history) request() (r scan.Request) {
	family := h.pick(familyNames)
	for range h.IntN(4) {
		if h.IntN(3) == 0 {
			family = h.pick(familyNames)
		}
		r.Columns = append(r.Columns, scan.Column{Family: family, Qualifier: h.pick(qualifiers[:2+2*h.IntN(2)])})
		if h.IntN(4) == 0 {
			r.Conditions = append(r.Conditions, equals(len(r.Columns)-1, h.value()))
		}
	}
	if h.IntN(3) == 0 {
		r.Ranges = model.MergeRanges([]model.Range{h.keyRange(), model.Only(key(h.IntN(200))), h.keyRange()})
	}
	r.SkipEmptyRows, r.Ordered = h.IntN(3) == 0, h.IntN(4) == 0
	r.Reverse = r.Ordered && h.IntN(2) == 0
	return r
}

func (h *history) compareScans() {
	view := must(h.tree.View([]model.Range{{}, {}, h.keyRange()}[h.IntN(3)]))
	defer view.Close()
	for range 5 {
		request := h.request()
		got, _ := collect(h, view, request)
		if want := byOrdinaryRead(view, request); !slices.EqualFunc(got, want, slices.Equal) {
			h.Fatalf("%+v: %s", request, cmp.Diff(want, got, cmpopts.EquateEmpty()))
		}
	}
	family, ranges, want := h.pick(familyNames), h.request().Ranges, map[string]bool{}
	must(view.Read(ctx, model.Read{Ranges: ranges, Columns: []model.Columns{{Family: family}}}, func(row model.Row) error {
		for _, cell := range row.Cells {
			want[cell.Qualifier] = true
		}
		return nil
	}))
	for _, among := range [][]string{nil, append([]string{"none"}, qualifiers...)} {
		wanted, live := scan.Wanted{Family: family, Among: among, Limit: 10}, slices.Sorted(maps.Keys(want))
		if got := must(scan.Qualifiers(ctx, view, ranges, wanted)); !slices.Equal(got, live) {
			h.Fatalf("qualifiers of %s among %q are %q, want %v", family, among, got, want)
		}
		wanted.Known = func(qualifier string) bool { return qualifier == qualifiers[0] }
		got := must(scan.Qualifiers(ctx, view, ranges, wanted))
		if !slices.Equal(slices.DeleteFunc(got, wanted.Known), slices.DeleteFunc(live, wanted.Known)) {
			h.Fatalf("beside a known one, qualifiers of %s among %q are %q, want %v", family, among, got, want)
		}
	}
}

func TestScansMatchOrdinaryReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var families []model.Family
		for _, name := range familyNames {
			families = append(families, randomFamily(random, name))
		}
		tuning := lsm.Tuning{BlockBytes: 300, FileBytes: 500 << random.IntN(8), GroupRows: 4 << random.IntN(6)}
		h := &history{openTable(t, tuning, families...), random}
		defer h.close()
		for range 8 {
			h.step()
			h.compareScans()
		}
	})
}
