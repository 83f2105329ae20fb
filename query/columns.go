package query

import (
	"context"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
)

// Columns lists the columns of a table whose types are declared or recorded, by family and name.
func (e *Engine) Columns(ctx context.Context, regions Regions, table string) ([]model.ColumnType, error) {
	schema, learned, err := regions.Describe(ctx, table)
	if err != nil {
		return nil, err
	}
	var columns []model.ColumnType
	for _, family := range schema.Families {
		byName := map[string]model.ColumnType{}
		for name, column := range learned[family.ID].Columns {
			byName[name] = model.ColumnType{Family: family.Name, Name: name, Type: column.Type}
		}
		for name, declared := range family.Columns {
			byName[name] = model.ColumnType{Family: family.Name, Name: name, Type: declared, Declared: true}
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			columns = append(columns, byName[name])
		}
	}
	return columns, nil
}
