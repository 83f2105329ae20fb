package lsm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

var (
	benchRows    = flag.Int("rows", 200_000, "rows of 1 KB in BenchmarkRows and BenchmarkLoad")
	benchColumns = flag.Int("columns", 10_000_000, "columns of the wide row in BenchmarkWideRow")
)

func onDisk(b *testing.B, options lsm.Options) *harness {
	options.Dir = b.TempDir()
	return newHarness(b, options)
}

func scattered(i int) string  { return fmt.Sprintf("user%016x", uint64(i)*0x9e3779b97f4a7c15) }
func sequential(i int) string { return fmt.Sprintf("user%016x", i) }

// load writes rows of ten 100-byte fields, in batches whose strings share one buffer as a log entry's do.
func (h *harness) load(from, to int, key func(int) string) {
	const batch, fields, size = 500, 10, 100
	random := rand.NewChaCha8([32]byte{byte(from)})
	noise := make([]byte, 2*batch*fields*size)
	must(random.Read(noise))
	writes, mutations := make([]model.Write, batch), make([]model.Mutation, batch*fields)
	for i := range mutations {
		mutations[i] = model.Set("a", fmt.Sprint("field", i%fields), "")
	}
	for ; from < to; from += batch {
		entry := codec.String(append([]byte(nil), noise[random.Uint64()%uint64(len(noise)/2):][:len(noise)/2]...))
		for i := range mutations {
			mutations[i].Value = entry[i*size:][:size]
		}
		for i := range writes {
			writes[i] = model.Write{Key: key(from + i), Mutations: mutations[i*fields:][:fields]}
		}
		h.apply(writes[:min(batch, to-from)]...)
	}
}

func liveHeap() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

// BenchmarkLoad times a load into one tree until compaction settles, and reports its amplification.
func BenchmarkLoad(b *testing.B) {
	for name, key := range map[string]func(int) string{"random": scattered, "sequential": sequential} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				h, started, heap := onDisk(b, lsm.Options{}), time.Now(), 0.0
				for from := 0; from < *benchRows; from += 20_000 {
					h.load(from, min(from+20_000, *benchRows), key)
					heap = max(heap, liveHeap())
				}
				h.flushAndWait()
				m := h.engine.Metrics()
				b.ReportMetric(float64(*benchRows)/time.Since(started).Seconds(), "rows/s")
				b.ReportMetric(float64(m.FlushedBytes+m.CompactedBytes)/float64(m.FlushedBytes), "writes/byte")
				b.ReportMetric(float64(len(h.published.Load().Families[0].Layers)), "runs")
				b.ReportMetric(heap/(1<<20), "live-MiB")
			}
		})
	}
}

func BenchmarkRows(b *testing.B) {
	h := onDisk(b, lsm.Options{})
	h.load(0, *benchRows, scattered)
	h.flushAndWait()
	keys := make([]string, *benchRows)
	for i := range keys {
		keys[i] = scattered(i)
	}
	from := func() []model.Range { return []model.Range{{Start: keys[rand.IntN(len(keys))]}} }
	for _, test := range []struct {
		name string
		read func() model.Read
	}{
		{"get", func() model.Read { return model.Read{Keys: keys[rand.IntN(len(keys)):][:1]} }},
		{"scan 100", func() model.Read { return model.Read{Ranges: from(), Limit: 100} }},
		{"scan all", func() model.Read { return model.Read{Ranges: []model.Range{{}}} }},
		{"scan all reversed", func() model.Read { return model.Read{Ranges: []model.Range{{}}, Reverse: true} }},
	} {
		b.Run(test.name, func(b *testing.B) {
			b.ReportAllocs()
			var rows int64
			for b.Loop() {
				rows += must(h.Read(b.Context(), test.read(), ignore)).RowsSeen
			}
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func (h *harness) timeRead(b *testing.B, name string, cells int64, read func() model.Read) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			read := read()
			read.Keys = []string{"row"}
			if stats := must(h.Read(b.Context(), read, ignore)); stats.CellsSeen != cells {
				b.Fatalf("read %d cells, want %d", stats.CellsSeen, cells)
			}
		}
	})
}

// BenchmarkWideRow shows that work on a row costs what it touches: compare each line for the two widths.
func BenchmarkWideRow(b *testing.B) {
	for _, place := range []struct {
		name    string
		flushed float64
	}{{"memtable", 0}, {"disk", 1}, {"both", 0.95}} {
		for _, width := range []int{1000, *benchColumns} {
			b.Run(fmt.Sprintf("%s/%d", place.name, width), func(b *testing.B) {
				var options lsm.Options
				if place.flushed == 0 {
					options = lsm.Options{MemtableBytes: 8 << 30, Tuning: lsm.Tuning{FlushBytes: 2<<30 - 1}}
				}
				h, flushed := onDisk(b, options), int(place.flushed*float64(width))
				h.fillWideRow("row", 0, flushed)
				h.flushAndWait()
				h.fillWideRow("row", flushed, width)

				slices := make([][]model.Columns, 1000)
				for i := range slices {
					from := rand.IntN(width - 100)
					slices[i] = []model.Columns{{Family: "a", Qualifiers: model.Range{Start: column(from), End: column(from + 100)}}}
				}
				h.timeRead(b, "slice of 100", 100, func() model.Read { return model.Read{Columns: slices[rand.IntN(len(slices))]} })
				h.timeRead(b, "newest 10", 10, func() model.Read { return model.Read{ReverseColumns: true, ColumnLimit: 10} })

				first := func() model.Read { return model.Read{ColumnLimit: 1} }
				trimmed := min(width/10, 100_000)
				h.write("row", model.DeleteColumns("a", model.Range{End: column(trimmed)}))
				h.timeRead(b, "first after a trim", 1, first)
				b.Run("append", func(b *testing.B) {
					for i := width; b.Loop(); i++ {
						h.write("row", model.Set("a", column(i), "a value of a column"))
					}
				})
				for i := range trimmed {
					h.write("row", model.DeleteColumn("a", column(trimmed+i)))
				}
				h.check(h.Compact(b.Context()))
				h.timeRead(b, "first after single deletes and a compaction", 1, first)
			})
		}
	}
}

func BenchmarkNewestVersion(b *testing.B) {
	for _, versions := range []int{1, 100_000} {
		h := onDisk(b, lsm.Options{})
		for range versions {
			h.write("row", model.Set("a", "q", "a value of a column"))
		}
		for _, place := range []string{"memtable", "disk"} {
			h.timeRead(b, fmt.Sprintf("%s/%d/row", place, versions), 1, func() model.Read { return model.Read{} })
			only := []model.Columns{model.Column("a", "q")}
			h.timeRead(b, fmt.Sprintf("%s/%d/column", place, versions), 1, func() model.Read { return model.Read{Columns: only} })
			h.flushAndWait()
		}
	}
}
