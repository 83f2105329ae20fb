package node

import (
	"cmp"
	"context"
	"errors"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

const salvageBatchBytes = 1 << 20

// tableCopy copies a table's cells around its damage. It takes one family at a time, so that damage to one costs nothing of the others.
// Rows that are unreadable in one file are left out altogether, since the other files may hold values that were replaced or deleted.
type tableCopy struct {
	to    model.Store
	table string

	writes []model.Write
	bytes  int
	cells  int64
	losses []Loss
}

func (c *tableCopy) copyTree(ctx context.Context, tree *lsm.Tree, schema *model.Table, keys model.Range) error {
	for _, family := range schema.Families {
		if held, err := tree.Schema().Family(family.Name); err == nil && held.ID == family.ID {
			if err := c.copyRange(ctx, tree, family.Name, keys); err != nil {
				return err
			}
		}
	}
	return c.flush(ctx)
}

func (c *tableCopy) copyRange(ctx context.Context, tree *lsm.Tree, family string, keys model.Range) error {
	for {
		var writeErr error
		read := model.Read{Ranges: []model.Range{keys}, Columns: []model.Columns{{Family: family}}, Versions: model.AllVersions}
		_, err := tree.Read(ctx, read, func(row model.Row) error {
			if keys.Start = row.Key; !row.Partial {
				keys.Start = model.After(row.Key)
			}
			writeErr = c.add(ctx, row)
			return writeErr
		})
		if err == nil || writeErr != nil || ctx.Err() != nil {
			return err
		}
		if keys.Empty() {
			return nil
		}
		lost := keys
		if damage, known := errors.AsType[*layer.Damage](err); known && damage.Rows.Overlaps(keys) {
			lost = keys.Intersect(damage.Rows)
		}
		if lost.Start > keys.Start { // a read may meet damage before it has delivered the rows that precede it
			if err := c.copyRange(ctx, tree, family, model.Range{Start: keys.Start, End: lost.Start}); err != nil {
				return err
			}
		}
		c.losses = append(c.losses, Loss{Table: c.table, Family: family, Keys: lost, Reason: err.Error()})
		if lost.End == keys.End {
			return nil
		}
		keys.Start = lost.End
	}
}

func (c *tableCopy) add(ctx context.Context, row model.Row) error {
	write := model.Write{Key: row.Key, Mutations: make([]model.Mutation, len(row.Cells))}
	for i, cell := range row.Cells {
		write.Mutations[i] = model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp)
	}
	c.writes, c.bytes, c.cells = append(c.writes, write), c.bytes+write.Size(), c.cells+int64(len(row.Cells))
	if c.bytes < salvageBatchBytes && len(c.writes) < 1000 {
		return nil
	}
	return c.flush(ctx)
}

func (c *tableCopy) flush(ctx context.Context) error {
	if len(c.writes) == 0 {
		return nil
	}
	results, err := c.to.Write(ctx, c.table, c.writes)
	for _, result := range results {
		err = cmp.Or(err, result.Err)
	}
	c.writes, c.bytes = c.writes[:0], 0
	return err
}
