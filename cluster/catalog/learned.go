package catalog

import (
	"context"
	"reflect"

	"github.com/tartandb/tartan/model"
)

// StateTypes implements model.Store.
func (s *Schemas) StateTypes(ctx context.Context, table string, columns []model.ColumnType) error {
	return s.tables.learn(ctx, table, func(record *Record) (model.LearnedTypes, error) {
		return record.Learned.Stating(&record.Schema, columns)
	})
}

// StatedTypes implements model.Store.
func (s *Schemas) StatedTypes(ctx context.Context, table string) ([]model.ColumnType, error) {
	record, err := s.tables.Get(ctx, table)
	if err != nil {
		return nil, err
	}
	return record.Learned.Stated(&record.Schema), nil
}

// Learn records the types that a query has found in a table's values.
func (t *Tables) Learn(ctx context.Context, table *model.Table, news model.LearnedTypes) error {
	return t.learn(ctx, table.Name, func(record *Record) (model.LearnedTypes, error) {
		if record.Schema.ID != table.ID {
			return nil, noTable(table.Name)
		}
		return news, nil
	})
}

// learn adds to a table's learned types the news that is worked out from its record. It writes only if that changes them.
func (t *Tables) learn(ctx context.Context, name string, news func(*Record) (model.LearnedTypes, error)) error {
	for {
		record, err := t.Get(ctx, name)
		if err != nil {
			return err
		}
		added, err := news(record)
		if err != nil {
			return err
		}
		next := *record
		if next.Learned = record.Learned.With(added).Within(&record.Schema); reflect.DeepEqual(next.Learned, record.Learned) {
			return nil
		}
		if swapped, err := t.Swap(ctx, name, record, &next); swapped || err != nil {
			return err
		}
	}
}
