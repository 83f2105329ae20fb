package scan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

const orderRows = 20_000

// putOrders writes every stride-th row, with its columns in the first family and the last.
func (t *table) putOrders(first, stride int, qualifiers ...string) {
	families := t.tree.Schema().Families
	var writes []model.Write
	for n := first; n < orderRows; n += stride {
		values := map[string]int{"customer": n * 7919 % 5003, "status": n % 3, "total": n + int(t.index)}
		w := model.Write{Key: fmt.Sprintf("order%06d", n)}
		for i, qualifier := range qualifiers {
			w.Mutations = append(w.Mutations, model.Set(families[i%len(families)].Name, qualifier, fmt.Sprint(values[qualifier])))
		}
		writes = append(writes, w)
	}
	t.write(writes)
}

func (t *table) scan(request scan.Request) model.QueryStats {
	view := must(t.tree.View(model.Range{}))
	defer view.Close()
	got, stats := collect(t, view, request)
	if want := byOrdinaryRead(view, request); len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got %d rows, want %d others", len(got), len(want))
	}
	return stats
}

func TestWritesLeaveRowsOffTheSlowPath(t *testing.T) {
	orders := openTable(t, lsm.Tuning{GroupRows: 1000}, model.Family{Name: "f", Layout: "column"}, model.Family{Name: "g", Layout: "column"})
	defer orders.close()
	request := scan.Request{Columns: []scan.Column{{"f", "customer"}, {"g", "status"}, {"f", "total"}}}
	for first := range 2 { // two runs whose keys interleave
		orders.putOrders(first, 2, "customer", "status", "total")
		orders.check(orders.tree.Flush(ctx))
	}
	orders.putOrders(0, 100, "customer", "status", "total")
	orders.putOrders(1, 4, "total")
	if stats := orders.scan(request); stats.RowsMerged != 0 || stats.RowsScanned != orderRows {
		t.Errorf("after overwrites: %+v", stats)
	}
	orders.write([]model.Write{{Key: "order000007", Mutations: []model.Mutation{model.DeleteVersions("g", "status", model.TimeRange{Start: 1})}}})
	if stats := orders.scan(request); stats.RowsMerged != 1 {
		t.Errorf("after a delete of versions: %+v", stats)
	}
}

func TestDeletedAndReplacedColumnsNeedNoMerge(t *testing.T) {
	drop := func(qualifier string) model.Mutation { return model.DeleteColumn("f", qualifier) }
	for name, mutations := range map[string][]model.Mutation{
		"a wanted column":      {drop("total")},
		"another column":       {drop("status")},
		"two columns":          {drop("status"), drop("total")},
		"versions of another":  {model.DeleteVersions("f", "status", model.TimeRange{Start: 1})},
		"a column, set again":  {drop("total"), model.Set("f", "total", "7")},
		"one, and another set": {drop("total"), model.Set("f", "customer", "7")},
		"all that a row has":   {drop("customer"), drop("status"), drop("total")},
	} {
		orders := openTable(t, lsm.Tuning{GroupRows: 1000}, model.Family{Name: "f", Layout: "column"}, model.Family{Name: "g", Layout: "column"})
		var loaded, changes []model.Write
		for n := range orderRows {
			key, text := fmt.Sprintf("order%06d", n), fmt.Sprint(n)
			loaded = append(loaded, model.Write{Key: key, Mutations: []model.Mutation{
				model.Set("f", "customer", text), model.Set("f", "status", text), model.Set("f", "total", text),
			}})
			if n%10 == 0 {
				changes = append(changes, model.Write{Key: key, Mutations: mutations})
			}
		}
		orders.write(loaded)
		orders.check(orders.tree.Flush(ctx))
		orders.write(changes)
		for range 2 {
			if stats := orders.scan(scan.Request{Columns: []scan.Column{{"f", "customer"}, {"f", "total"}}}); stats.RowsMerged > 0 {
				t.Errorf("after deleting %s: %+v", name, stats)
			}
			orders.check(orders.tree.Flush(ctx))
		}
		orders.close()
	}
}

func TestRowLayoutIsCutIntoMorsels(t *testing.T) {
	orders := openTable(t, lsm.Tuning{}, model.Family{Name: "f", Layout: "row", Compression: model.CompressionNone})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "status", "total")
	orders.check(orders.tree.Flush(ctx))
	orders.putOrders(0, 3, "total")
	view := must(orders.tree.View(model.Range{}))
	defer view.Close()
	request := scan.Request{Columns: []scan.Column{{"f", "total"}}, Ordered: true, Reverse: true}
	if orders.scan(request); must(scan.New(view, request)).Morsels() < 3 {
		t.Error("too few morsels for several cores")
	}
}

func TestIndexesCutWhatIsRead(t *testing.T) {
	orders := openTable(t, lsm.Tuning{GroupRows: 1000}, model.Family{
		Name: "f", Layout: "column", BitmapIndexes: []string{"status"},
		Projections: []model.Projection{{OrderBy: []string{"customer"}, Columns: []string{"total"}}},
	})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "status", "total")
	orders.check(orders.tree.Flush(ctx))
	customer := equals(0, "2500")
	customer.MayMatch = func(s *column.Stats) bool { return s.Min <= 2500 && s.Max >= 2500 }
	for _, other := range []string{"total", "status"} {
		stats := orders.scan(scan.Request{Columns: []scan.Column{{"f", "customer"}, {"f", other}}, Conditions: []scan.Condition{customer}})
		if !slices.Equal(stats.Indexes, []string{"projection f.customer"}) || stats.RowsScanned > 4 {
			t.Errorf("with %s: %+v", other, stats)
		}
	}

	view := must(orders.tree.View(model.Range{}))
	defer view.Close()
	s, count := must(scan.New(view, scan.Request{Columns: []scan.Column{{"f", "status"}}, Conditions: []scan.Condition{equals(0, "1")}})), 0
	var groups int64
	for morsel := range s.Morsels() {
		orders.check(s.Read(ctx, morsel, func(b *scan.Batch) error {
			if groups++; b.Settled(0) {
				count += b.Live.Count()
			}
			return nil
		}))
	}
	// Each group's list of contents, its index and one page of that are all that is read.
	if stats := s.Stats(); count != (orderRows+1)/3 || stats.BlocksRead != 3*groups {
		t.Errorf("counted %d rows with %+v", count, stats)
	}
}

func TestWideRowsAmongNarrowOnes(t *testing.T) {
	orders := openTable(t, lsm.Tuning{}, model.Family{Name: "f", Layout: "column"})
	defer orders.close()
	orders.putOrders(0, 100, "customer", "total")
	wide := model.Write{Key: "order000300"}
	for n := range 3000 {
		wide.Mutations = append(wide.Mutations, model.Set("f", fmt.Sprint("item", n), fmt.Sprint(n)))
	}
	orders.write([]model.Write{wide})
	request := scan.Request{Columns: []scan.Column{{"f", "total"}, {"f", "item77"}, {"f", "customer"}, {"f", "other"}}}
	orders.scan(request)
	orders.check(orders.tree.Flush(ctx))
	if stats := orders.scan(request); stats.RowsMerged != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestMorselsRunTogether(t *testing.T) {
	orders := openTable(t, lsm.Tuning{GroupRows: 500}, model.Family{Name: "f", Layout: "column"}, model.Family{Name: "g", Layout: "column"})
	defer orders.close()
	for stride := 1; stride <= 2; stride++ {
		orders.putOrders(0, stride, "total", "status")
		orders.check(orders.tree.Flush(ctx))
	}
	orders.putOrders(0, 3, "customer", "status")
	view := must(orders.tree.View(model.Range{}))
	defer view.Close()
	s := must(scan.New(view, scan.Request{Columns: []scan.Column{{"f", "total"}, {"g", "status"}}}))
	var workers errgroup.Group
	var sum atomic.Int64
	for morsel := range s.Morsels() {
		workers.Go(func() error {
			return s.Read(ctx, morsel, func(b *scan.Batch) error {
				for row := range b.Live.All() {
					sum.Add(must(b.Vector(1)).Slot(row))
				}
				return nil
			})
		})
	}
	if orders.check(workers.Wait()); sum.Load() != orderRows-1 {
		t.Errorf("the statuses add up to %d", sum.Load())
	}
}

func TestAProjectionIsNotTrustedOverAMemtableThatCannotBeRead(t *testing.T) {
	orders := openTable(t, lsm.Tuning{GroupRows: 1000}, model.Family{
		Name: "f", Layout: "column", Projections: []model.Projection{{OrderBy: []string{"customer"}, Columns: []string{"total"}}},
	})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "total")
	orders.check(orders.tree.Flush(ctx))
	orders.putOrders(0, 1000, "total")
	view := must(orders.tree.View(model.Range{}))
	defer view.Close()
	must(view.Family("f")).Layers[0].Memtable.Spill(&memtable.Spilled{Open: func() (layer.Cursor, layer.Tombstones, error) {
		return nil, nil, model.ErrUnavailable
	}})
	customer := equals(0, "2500")
	customer.MayMatch = func(s *column.Stats) bool { return s.Min <= 2500 && s.Max >= 2500 }
	request := scan.Request{Columns: []scan.Column{{"f", "customer"}, {"f", "total"}}, Conditions: []scan.Condition{customer}}
	if _, err := scan.New(view, request); !errors.Is(err, model.ErrUnavailable) {
		t.Errorf("planning gave %v", err)
	}
}

func TestAProjectionDoesNotServeTheEndOfARowThatBeganInAnotherFile(t *testing.T) {
	table := openTable(t, lsm.Tuning{FileBytes: 600}, model.Family{
		Name: "f", Layout: "column", Compression: model.CompressionNone, Projections: []model.Projection{{OrderBy: []string{"a"}}},
	})
	defer table.close()
	version := func(value string, at int64) model.Mutation { return model.Set("f", "a", value).At(at) }
	table.write([]model.Write{
		{Key: "r", Mutations: []model.Mutation{version(strings.Repeat("x", 2<<20), 3), version("y", 2), version("1", 1)}},
		{Key: "s", Mutations: []model.Mutation{version("1", 1)}},
	})
	table.check(table.tree.Flush(ctx))
	table.scan(scan.Request{Columns: []scan.Column{{"f", "a"}}, Conditions: []scan.Condition{equals(0, "1")}})
}

// The newest layer lacks a column that two older ones have, and the oldest of them has it at the later timestamp.
func TestAMissingColumnIsFilledByTimestampAndNotByLayer(t *testing.T) {
	table := openTable(t, lsm.Tuning{}, model.Family{Name: "f", Layout: "column"})
	defer table.close()
	for _, cell := range []model.Mutation{model.Set("f", "a", "later").At(20), model.Set("f", "a", "earlier").At(10), model.Set("f", "b", "1").At(30)} {
		var writes []model.Write
		for n := range 100 {
			writes = append(writes, model.Write{Key: key(n), Mutations: []model.Mutation{cell}})
		}
		table.write(writes)
		table.check(table.tree.Flush(ctx))
	}
	table.scan(scan.Request{Columns: []scan.Column{{"f", "a"}, {"f", "b"}}})
}
