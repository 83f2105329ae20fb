package reference

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

// Read yields whole rows and no progress. Its statistics are those of a store that pushes nothing down.
func (s *Store) Read(_ context.Context, name string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	rows, stats, err := s.rows(name, read)
	if err != nil {
		return stats, err
	}
	for _, row := range rows {
		if err := yield(row); err != nil {
			return stats, err
		}
	}
	return stats, nil
}

func (s *Store) rows(name string, read model.Read) (rows []model.Row, stats model.ReadStats, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t, err := s.open(name, 0)
	if err != nil {
		return nil, stats, err
	}
	if err := read.Validate(&t.schema); err != nil {
		return nil, stats, err
	}
	if err := cmp.Or(filter.Validate(&read.Filter), filter.ValidateCondition(read.Where)); err != nil {
		return nil, stats, err
	}
	keys := slices.Sorted(maps.Keys(t.rows))
	if read.Reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		if !choosesRow(read, key) || (read.Limit > 0 && len(rows) == read.Limit) {
			continue
		}
		if read.Where != nil && !holds(read.Where, &t.schema, key, t.rows[key]) {
			continue
		}
		cells := chosenCells(read, t.rows[key])
		stats.Add(model.ReadStats{RowsSeen: int64(min(len(cells), 1)), CellsSeen: int64(len(cells))})
		if cells = Filter(read.Filter, key, cells, read.ReverseColumns); len(cells) > 0 {
			rows = append(rows, model.Row{Key: key, Cells: cells})
		}
	}
	return rows, stats, nil
}

func choosesRow(read model.Read, key string) bool {
	return (read.Keys == nil && read.Ranges == nil) || slices.Contains(read.Keys, key) ||
		slices.ContainsFunc(read.Ranges, func(r model.Range) bool { return r.Contains(key) })
}

// chosenCells returns what the read gives to its Filter.
func chosenCells(read model.Read, cells []model.Cell) []model.Cell {
	cells = where(cells, func(cell model.Cell) bool {
		chosen := len(read.Columns) == 0 || slices.ContainsFunc(read.Columns, func(c model.Columns) bool {
			return c.Family == cell.Family && c.Qualifiers.Contains(cell.Qualifier)
		})
		return chosen && read.Times.Contains(cell.Timestamp)
	})
	if read.Versions != model.AllVersions {
		cells = firstVersions(cells, max(read.Versions, 1))
	}
	if read.ReverseColumns {
		slices.SortFunc(cells, orderReversed)
	}
	if read.ColumnLimit > 0 {
		cells = firstColumns(cells, read.ColumnLimit)
	}
	return cells
}

// Reader is the reading half of a store, real or not.
type Reader interface {
	Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error)
}

// Collect gathers a read's result in a form that compares equal across stores: whole rows, and no progress.
func Collect(ctx context.Context, store Reader, table string, read model.Read) ([]model.Row, error) {
	var rows []model.Row
	var cells []model.Cell
	_, err := store.Read(ctx, table, read, func(row model.Row) error {
		if cells = append(cells, row.Cells...); !row.Partial && len(cells) > 0 {
			rows, cells = append(rows, model.Row{Key: row.Key, Cells: cells}), nil
		}
		return nil
	})
	return rows, err
}
