package node_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/lsm/bulk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/sstable"
)

func vectorOf(rows int, value func(row int) string) *column.Vector {
	var builder column.Builder
	for row := range rows {
		builder.Add(row, value(row))
	}
	return builder.Build(rows)
}

func blockWith(keys []string, v *column.Vector) []model.Block {
	return []model.Block{bulk.Columnar(column.NewStrings(keys), []bulk.PackedColumn{{Family: "f", Qualifier: "q", Packed: new(sstable.Packer).Pack(v)}})}
}

// blockOf gives the rows one value in f:q.
func blockOf(keys []string, value string) []model.Block {
	return blockWith(keys, vectorOf(len(keys), func(int) string { return value }))
}

func wantValue(t *testing.T, store model.Store, table string, keys []string, value string) {
	t.Helper()
	rows, err := reference.Collect(t.Context(), store, table, model.Read{Keys: keys})
	if must(t, err); len(rows) != len(keys) || slices.ContainsFunc(rows, func(row model.Row) bool { return row.Cells[0].Value != value }) {
		t.Fatalf("want %d rows of %q, got %d: %.200v", len(keys), value, len(rows), fmt.Sprint(rows))
	}
}

func TestABulkLoadReachesALaggingReplicaThroughSplits(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	lagging, other := (leader+1)%3, c.node((leader+2)%3)
	c.kill(lagging)
	var splitting sync.WaitGroup
	splitting.Go(func() {
		for key := 50; key < 600; key += 100 {
			if err := other.Split(t.Context(), "t", rowKey(key)); err != nil {
				t.Error(err)
			}
		}
	})
	for from := 0; from < 600; from += 60 {
		must(t, other.Ingest(t.Context(), "t", blockOf(rowKeys(from, from+60, 1), "v")))
	}
	splitting.Wait()
	c.restart(lagging)
	c.formed()
	c.settle("t", 3)
	eventually(t, func() error { return other.CheckReplicas(t.Context(), "t") })
	c.kill(leader)
	wantValue(t, c.node(lagging), "t", rowKeys(0, 600, 1), "v")
}

func TestABulkLoadOutlastsMerges(t *testing.T) {
	boundaries, keys := rowKeys(50, 600, 100), rowKeys(0, 600, 1)
	c, _ := threeNodes(t, node.Options{}, boundaries...)
	merged := make(chan error, 1)
	go func() {
		var err error
		for _, key := range boundaries {
			err = errors.Join(err, c.node(0).Merge(t.Context(), "t", key))
		}
		merged <- err
	}()
	for round := 0; len(merged) == 0; round++ {
		must(t, c.node(1).Ingest(t.Context(), "t", blockOf(keys, fmt.Sprint(round))))
		wantValue(t, c.node(2), "t", keys, fmt.Sprint(round))
	}
	must(t, <-merged)
	awaitRegions(t, c.node(0), "t", func(regions []model.Region) bool { return len(regions) == 1 })
	eventually(t, func() error { return c.node(0).CheckReplicas(t.Context(), "t") })
}

func TestALoadedValueIsTheOneThatIsReadNext(t *testing.T) {
	store, keys := nodetest.Open(t), rowKeys(0, 100, 1)
	createTable(t, store, "t")
	for round := range 3 {
		putRows(t, store, "t", keys, "put")
		wantValue(t, store, "t", keys, "put")
		if round > 0 {
			future := model.Set("f", "q", "future").At(time.Now().Add(time.Duration(round) * time.Hour).UnixMicro())
			must(t, writeAll(t, store, "t", model.Write{Key: keys[7], Mutations: []model.Mutation{future}}))
		}
		if round > 1 {
			must(t, store.Flush(t.Context(), "t"))
		}
		must(t, store.Ingest(t.Context(), "t", blockOf(keys, "loaded")))
		wantValue(t, store, "t", keys, "loaded")
	}
}

func TestABulkLoadKeepsTheTablesRules(t *testing.T) {
	store, keys := nodetest.Open(t), rowKeys(0, 500, 1)
	_, err := store.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{
		Name: "f", Layout: model.LayoutColumn, BitmapIndexes: []string{"q"}, Columns: map[string]datatype.Type{"q": datatype.Integer},
	}}}, nil)
	must(t, err)
	numbers := func() *column.Vector { return vectorOf(len(keys), func(row int) string { return fmt.Sprint(row % 5) }) }
	wider, elsewhere := numbers(), blockOf(keys, "1")
	wider.Max, elsewhere[0].Last = 9, keys[9]
	for name, blocks := range map[string][]model.Block{
		"a misfit":          blockWith(keys, vectorOf(len(keys), func(row int) string { return strings.Replace(fmt.Sprint(row), "499", "NA", 1) })),
		"wrong statistics":  blockWith(keys, wider),
		"keys out of order": blockOf([]string{"a", "c", "b"}, "1"),
		"keys not named":    elsewhere,
		"too few values":    blockWith(keys[1:], numbers()),
	} {
		if err := store.Ingest(t.Context(), "t", blocks); !errors.Is(err, model.ErrInvalid) {
			t.Errorf("a block with %s gave %v", name, err)
		}
	}
	wantKeys(t, store, "t", model.Read{}, nil)

	wrongSum := numbers()
	wrongSum.Sum++
	must(t, store.Ingest(t.Context(), "t", blockWith(keys, wrongSum)))
	for sql, want := range map[string]string{"SELECT sum(q) FROM t": "1000", "SELECT count(*) FROM t WHERE q = 3": "100"} {
		_, err := store.Query(t.Context(), model.Query{SQL: sql}, func(batch model.QueryBatch) error {
			if len(batch.Rows) > 0 && batch.Rows[0][0].Text != want {
				t.Errorf("%s gave %v, want %s", sql, batch.Rows, want)
			}
			return nil
		})
		must(t, err)
	}
}

func TestADamagedBlockIsRefusedOrReadable(t *testing.T) {
	store, keys, random := nodetest.Open(t), rowKeys(0, 9, 1), rand.New(rand.NewPCG(1, 1))
	_, err := store.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f", Layout: model.LayoutColumn}}}, nil)
	must(t, err)
	for i := range 400 {
		pattern := []string{"%d.5", "2024-01-1%d", "2024-01-01T00:00:0%d+01:00", "word%d", "1e-1%d"}[i%5]
		blocks := blockWith(keys, vectorOf(len(keys), func(row int) string { return fmt.Sprintf(pattern, row%4) }))
		data := []byte(blocks[0].Data)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		blocks[0].Data = string(data)
		if err := store.Ingest(t.Context(), "t", blocks); err != nil && !errors.Is(err, model.ErrInvalid) && !errors.Is(err, model.ErrNotFound) {
			t.Fatalf("block %d gave %v", i, err)
		}
	}
	must(t, store.Compact(t.Context(), "t"))
}

func TestALoaderSetsDeletesAndKeepsOrder(t *testing.T) {
	store := nodetest.Open(t)
	createTable(t, store, "t")
	putRows(t, store, "t", []string{"b"}, "old")
	table := client.NewDB(store, nil).Table("t")
	loader := table.NewLoader(t.Context())
	must(t, loader.Add("a", client.Set("f", "q", "first")))
	must(t, loader.Add("a", client.Set("f", "q", "v")))
	must(t, loader.Close())
	loader = table.NewLoader(t.Context())
	must(t, errors.Join(loader.Add("b", client.DeleteRow()), loader.Add("c", client.Set("f", "q", "v")), loader.Close()))
	wantKeys(t, store, "t", model.Read{}, []string{"a", "c"})
	wantValue(t, store, "t", []string{"a", "c"}, "v")

	loader = table.NewLoader(t.Context())
	must(t, loader.Add("z", client.Set("f", "q", "v")))
	if err := loader.Add("y", client.Set("f", "q", "v")); !errors.Is(err, model.ErrInvalid) || !errors.Is(loader.Close(), model.ErrInvalid) {
		t.Errorf("a key out of order gave %v", err)
	}
}
