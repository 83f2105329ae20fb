package node

import (
	"context"
	"reflect"

	"github.com/tartandb/tartan/model"
)

// Columns implements model.Store.
func (n *Node) Columns(ctx context.Context, table string) ([]model.ColumnType, error) {
	return n.queries.Columns(ctx, n.QueryRegions(), table)
}

// StateTypes implements model.Store.
func (n *Node) StateTypes(ctx context.Context, table string, columns []model.ColumnType) error {
	return n.catalog.learn(ctx, table, func(record *tableRecord) (model.LearnedTypes, error) {
		return record.Learned.Stating(&record.Schema, columns)
	})
}

// StatedTypes implements model.Store.
func (n *Node) StatedTypes(ctx context.Context, table string) ([]model.ColumnType, error) {
	record, err := n.catalog.table(ctx, table)
	if err != nil {
		return nil, err
	}
	return record.Learned.Stated(&record.Schema), nil
}

func (q queryRegions) Describe(ctx context.Context, table string) (*model.Table, model.LearnedTypes, error) {
	record, err := q.catalog.table(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	return &record.Schema, record.Learned, nil
}

func (q queryRegions) Learn(ctx context.Context, table *model.Table, news model.LearnedTypes) error {
	return q.catalog.learn(ctx, table.Name, func(record *tableRecord) (model.LearnedTypes, error) {
		if record.Schema.ID != table.ID {
			return nil, noTable(table.Name)
		}
		return news, nil
	})
}

// learn adds to a table's learned types the news that is worked out from its record. It writes only if that changes them.
func (c *catalog) learn(ctx context.Context, name string, news func(*tableRecord) (model.LearnedTypes, error)) error {
	for {
		record, err := c.table(ctx, name)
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
		if swapped, err := c.swap(ctx, name, record, &next); swapped || err != nil {
			return err
		}
	}
}
