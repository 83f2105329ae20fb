package workload

import (
	"context"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/model"
)

// WideKey is the key of the row that LoadWide writes.
const WideKey = "wide"

// LoadWide writes the whole table as the columns of one row, a batch after another: each key becomes a qualifier that
// holds its row's first field.
func (r *Rows) LoadWide(ctx context.Context, table driver.Table) error {
	const batchColumns = 10_000
	for first := 0; first < r.Count; first += batchColumns {
		if err := table.Write(ctx, []model.Write{r.Wide(first, min(batchColumns, r.Count-first))}); err != nil {
			return err
		}
	}
	return nil
}

// Wide returns the write of a run of the wide row's columns.
func (r *Rows) Wide(first, columns int) model.Write {
	write := model.Write{Key: WideKey, Mutations: make([]model.Mutation, columns)}
	for i := range write.Mutations {
		write.Mutations[i] = model.Set(Family, r.Key(first+i), r.Value(first+i, 0))
	}
	return write
}

// sliceWideRow measures the seconds to read 100 columns from a random place in the middle half of the wide row.
func sliceWideRow(t Timer, ctx context.Context) (float64, error) {
	const columns = 100
	reader := Reader{Read: model.Read{
		Keys: []string{WideKey}, Columns: []model.Columns{{Family: Family}}, ColumnLimit: columns,
	}}
	random := Random(0)
	aim := func() (first int) {
		first = t.Rows.Count/4 + random.IntN(t.Rows.Count/2)
		reader.Read.Columns[0].Qualifiers.Start = t.Rows.Key(first)
		return first
	}
	want := driver.Tally{Exact: true}
	want.AddWrite(t.Rows.Wide(aim(), columns))
	if err := reader.Expect(ctx, t.Table, want); err != nil {
		return 0, err
	}
	want = driver.Tally{Rows: 1, Cells: want.Cells, Bytes: want.Bytes}
	rate, err := t.Run.Rate(ctx, 1, func(int) harness.Call {
		return func(ctx context.Context) error {
			aim()
			return reader.Expect(ctx, t.Table, want)
		}
	})
	return 1 / rate, err
}
