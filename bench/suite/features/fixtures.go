package features

import (
	"context"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

const family = workload.Family

// fixture is a table that is loaded and flushed once for each size, and that features share.
type fixture struct {
	name   string
	rows   func(size int) *workload.Rows
	schema func(*trial) model.Table
	fill   func(*trial, context.Context, driver.Table) error
}

var (
	tall     = &fixture{"tall", smallRows, plainSchema, fillRows}     // so many rows, which no feature changes
	changing = &fixture{"changing", smallRows, plainSchema, fillRows} // the same, for features that write
	columnar = &fixture{"columnar", smallRows, columnSchema, fillRows}
	emptied  = &fixture{"emptied", smallRows, plainSchema, fillThenDelete} // all but the last row deleted, one by one
	wide     = &fixture{"wide", singleCells, plainSchema, fillWide}        // one row of so many columns
	history  = &fixture{"history", singleCells, plainSchema, fillVersions} // one cell of so many versions
	large    = &fixture{"large", largeValues, newestSchema, fillRows}      // a few values of so many bytes
	spread   = &fixture{"spread", fewCells, spreadSchema, fillSpread}      // rows with a cell in each of so many families
)

func textRows(count, fields, fieldBytes int) *workload.Rows {
	return workload.NewRows(count, workload.Shape{Fields: fields, FieldBytes: fieldBytes, Text: true})
}

func smallRows(size int) *workload.Rows   { return textRows(size, 3, 24) }
func singleCells(size int) *workload.Rows { return textRows(size, 1, 24) }
func largeValues(size int) *workload.Rows { return textRows(16, 1, size) }
func fewCells(int) *workload.Rows         { return singleCells(200) }

func plainSchema(t *trial) model.Table {
	return model.Table{Name: t.name, Families: []model.Family{{Name: family}}}
}

func newestSchema(t *trial) model.Table { return workload.Schema(t.name) }

func columnSchema(t *trial) model.Table {
	return model.Table{Name: t.name, Families: []model.Family{{Name: family, Layout: model.LayoutColumn}}}
}

func spreadFamily(i int) string { return fmt.Sprint(family, i) }

func spreadSchema(t *trial) model.Table {
	schema := model.Table{Name: t.name}
	for i := range t.size {
		schema.Families = append(schema.Families, model.Family{Name: spreadFamily(i)})
	}
	return schema
}

func fillRows(t *trial, ctx context.Context, table driver.Table) error {
	return t.rows.Load(ctx, table, t.rows.Shuffled())
}

func fillWide(t *trial, ctx context.Context, table driver.Table) error {
	return t.rows.LoadWide(ctx, table)
}

func fillThenDelete(t *trial, ctx context.Context, table driver.Table) error {
	if err := fillRows(t, ctx, table); err != nil {
		return err
	}
	if err := t.site.admin.Flush(ctx, t.name); err != nil {
		return err
	}
	return writeEach(ctx, table, t.size-1, func(i int) model.Write {
		return model.Write{Key: t.rows.Key(i), Mutations: []model.Mutation{model.DeleteRow()}}
	})
}

const (
	historyKey    = "row"
	historyColumn = "state"
)

func fillVersions(t *trial, ctx context.Context, table driver.Table) error {
	return writeEach(ctx, table, t.size, func(i int) model.Write {
		version := model.Set(family, historyColumn, t.rows.Value(i, 0)).At(int64(i+1) * 1000)
		return model.Write{Key: historyKey, Mutations: []model.Mutation{version}}
	})
}

func fillSpread(t *trial, ctx context.Context, table driver.Table) error {
	return writeEach(ctx, table, t.rows.Count, t.spreadRow)
}

func (t *trial) spreadRow(i int) model.Write {
	write := model.Write{Key: t.rows.Key(i)}
	for number := range t.size {
		write.Mutations = append(write.Mutations, model.Set(spreadFamily(number), "q", t.rows.Value(i, number)))
	}
	return write
}

func writeEach(ctx context.Context, table driver.Table, count int, write func(i int) model.Write) error {
	for batch := range slices.Chunk(writes(count, write), 500) {
		if err := table.Write(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func writes(count int, write func(i int) model.Write) []model.Write {
	list := make([]model.Write, count)
	for i := range list {
		list[i] = write(i)
	}
	return list
}

func (t *trial) row(i int) (write model.Write) {
	t.rows.Fill(&write, i)
	return write
}
