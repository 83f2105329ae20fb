package client_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
)

// BenchmarkRemote has the client and the server in one process, for profiling. Rows are ten fields of 100 bytes.
func BenchmarkRemote(b *testing.B) {
	const rows = 20_000
	ctx, table := b.Context(), newTable(b, dial(b, serve(b, nodetest.Open(b)).addr))
	all := keys(0, rows)
	var fields []client.Mutation
	for i := range 10 {
		fields = append(fields, client.Set("f", fmt.Sprint("field", i), strings.Repeat("v", 100)).At(1))
	}
	load := func(count int) {
		w := table.NewBulkWriter(ctx)
		for i := range count {
			check(b, w.Add(all[i%rows], fields...))
		}
		check(b, w.Close())
	}
	load(rows)
	scan := func(keys client.Range, limit int) (err error) {
		for _, err = range table.Scan(ctx, keys, client.Limit(limit)) {
		}
		return err
	}
	for _, c := range []struct {
		name string
		call func(key string) error
	}{
		{"get", func(key string) error { return errOf(table.Get(ctx, key)) }},
		{"scan100", func(key string) error { return scan(client.Range{Start: key}, 100) }},
		{"scan20000", func(string) error { return scan(client.Range{}, 0) }},
		{"put", func(key string) error { return table.Apply(ctx, key, fields...) }},
	} {
		b.Run(c.name+"/callers=1", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				check(b, c.call(all[rand.N(rows)]))
			}
		})
		b.Run(c.name+"/callers=32", func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(32 / runtime.GOMAXPROCS(0))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := c.call(all[rand.N(rows)]); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
	b.Run("bulk", func(b *testing.B) {
		b.ReportAllocs()
		load(b.N)
	})
}
