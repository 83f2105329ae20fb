package scan_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
)

// query scans as a query does, keeping only the rows that pass the conditions.
func (t *table) query(request scan.Request) {
	view := must(t.tree.View(model.Range{}))
	defer view.Close()
	s := must(scan.New(view, request))
	defer s.Close()
	for morsel := range s.Morsels() {
		t.check(s.Read(ctx, morsel, func(b *scan.Batch) error {
			for _, condition := range request.Conditions {
				condition.Narrow(must(b.Vector(condition.Column)), b.Live)
			}
			return nil
		}))
	}
}

func (t *table) usage() model.FamilyUsage { return must(t.tree.Usage())[0] }

func (t *table) repeatUntil(what string, step func(), done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if step(); time.Now().After(deadline) {
			t.Fatalf("it never happened that %s: %+v", what, t.usage())
		}
	}
}

func TestAFamilyWithNoOptionsFollowsItsReads(t *testing.T) {
	orders := openTable(t, lsm.Tuning{}, model.Family{Name: "f"})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "status", "total")
	orders.check(orders.tree.Flush(ctx))
	chosen := func() model.Layout { return orders.usage().Layouts[0].Layout }
	if chosen() != model.LayoutRow || len(orders.usage().Columns) > 0 {
		t.Fatalf("before any query: %+v", orders.usage())
	}
	request := scan.Request{Columns: []scan.Column{{"f", "total"}}}
	orders.query(request)
	orders.repeatUntil("one query brought columns", func() {}, func() bool { return len(orders.usage().Columns) == 3 })
	if chosen() != model.LayoutColumn {
		t.Fatalf("after a query: %+v", orders.usage())
	}
	orders.repeatUntil("gets brought rows", func() {
		for n := range 1000 {
			must(orders.tree.Read(ctx, model.Read{Keys: []string{fmt.Sprintf("order%06d", n)}}, func(model.Row) error { return nil }))
		}
	}, func() bool { return chosen() == model.LayoutBoth })
	if stats := orders.scan(request); stats.RowsMerged != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestQueriesHaveWhatSlowsThemFlushedAndMerged(t *testing.T) {
	orders := openTable(t, lsm.Tuning{}, model.Family{Name: "f", Layout: "column", Rule: model.Rule{MaxVersions: 1}})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "status", "total")
	orders.check(orders.tree.Flush(ctx))
	before := orders.usage()
	var deletes []model.Write
	for n := 0; n < orderRows; n += 10 {
		deletes = append(deletes, model.Write{Key: fmt.Sprintf("order%06d", n), Mutations: []model.Mutation{model.DeleteColumn("f", "total")}})
	}
	orders.write(deletes)
	orders.repeatUntil("the deletes left the files", func() { orders.query(scan.Request{Columns: []scan.Column{{"f", "total"}}}) },
		func() bool { return orders.usage().RawBytes < before.RawBytes })
}

func TestGetsHaveAFamilyMergedOnceItsWritesStop(t *testing.T) {
	orders := openTable(t, lsm.Tuning{IdleDelay: time.Hour}, model.Family{Name: "f", Layout: "row", Rule: model.Rule{MaxVersions: 1}})
	defer orders.close()
	orders.putOrders(0, 1, "customer", "status", "total")
	orders.check(orders.tree.Flush(ctx))
	get := func(times int) {
		for range times {
			must(orders.tree.Read(ctx, model.Read{Keys: []string{"order000000"}}, func(model.Row) error { return nil }))
		}
	}
	unflushed := func() bool {
		view := must(orders.tree.View(model.Range{}))
		defer view.Close()
		return must(view.Family("f")).Layers[0].Memtable != nil
	}
	orders.putOrders(0, orderRows, "total")
	if get(100_000); !unflushed() {
		t.Fatal("one changed row was worth a flush")
	}
	for range 20 {
		orders.putOrders(0, 10, "total")
		if get(5000); !unflushed() {
			t.Fatal("it was flushed between writes")
		}
	}
	orders.repeatUntil("one run was left", func() { get(1000) }, func() bool { return !unflushed() && orders.usage().Files == 1 })
}

func TestDeletedAndExpiredRowsAreOnlyMasked(t *testing.T) {
	rule := model.Rule{TTL: time.Second}
	orders := openTable(t, lsm.Tuning{GroupRows: 1000}, model.Family{Name: "f", Layout: "column", Rule: rule}, model.Family{Name: "g", Layout: "column", Rule: rule})
	defer orders.close()
	for first := range 5 {
		orders.putOrders(first, 5, "customer", "status", "total")
	}
	orders.check(orders.tree.Flush(ctx))
	orders.index += 996 // the first fifth has expired at the next entry
	var deletes []model.Write
	for n := 1; n < orderRows; n += 100 {
		deletes = append(deletes, model.Write{Key: fmt.Sprintf("order%06d", n), Mutations: []model.Mutation{model.DeleteRow()}})
	}
	orders.write(deletes)
	for _, columns := range [][]scan.Column{nil, {{"f", "total"}, {"g", "status"}}} {
		if stats := orders.scan(scan.Request{Columns: columns}); stats.RowsMerged != 0 || stats.RowsScanned != orderRows*79/100 {
			t.Errorf("%v: %+v", columns, stats)
		}
	}
}

func TestLookupsThatKeepScanningSuggestAProjection(t *testing.T) {
	orders := openTable(t, lsm.Tuning{}, model.Family{Name: "f", Layout: "column"})
	defer orders.close()
	var writes []model.Write
	for n := range 60_000 {
		writes = append(writes, model.Write{Key: fmt.Sprintf("order%06d", n), Mutations: []model.Mutation{
			model.Set("f", "customer", fmt.Sprint(n*7919%5003)), model.Set("f", "status", fmt.Sprint(n%3)),
		}})
	}
	orders.write(writes)
	orders.check(orders.tree.Flush(ctx))
	columns := []scan.Column{{"f", "status"}, {"f", "customer"}}
	for range 5 {
		if suggested := orders.usage().Suggestions; len(suggested) > 0 {
			t.Fatalf("too soon: %+v", suggested)
		}
		orders.query(scan.Request{Columns: columns, Conditions: []scan.Condition{equals(0, "1")}})
		orders.query(scan.Request{Columns: columns, Conditions: []scan.Condition{equals(0, "1"), equals(1, "2500")}})
	}
	suggested, want := orders.usage().Suggestions, model.Projection{OrderBy: []string{"customer"}, Columns: []string{"status"}}
	if len(suggested) != 1 || !suggested[0].Projection().Equal(want) {
		t.Fatalf("suggested %+v", suggested)
	}
	schema := *orders.tree.Schema()
	schema.Families, schema.Version = slices.Clone(schema.Families), schema.Version+1
	schema.Families[0].Projections = []model.Projection{want}
	if orders.check(orders.tree.SetSchema(orders.next(), schema)); len(orders.usage().Suggestions) > 0 {
		t.Error("a projection that exists is suggested")
	}
}
