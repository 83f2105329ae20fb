package transfer

import (
	"context"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

const blankBatchKeys = 2000

// blankCell is a cell for which a record has an empty field.
type blankCell struct {
	key string
	place
}

// checkBlanks stops if a record has an empty field where the table has a value, since that may mean "clear" or "leave". It
// reads only the rows and columns that have empty fields.
func (j *importJob) checkBlanks(ctx context.Context) error {
	if j.options.Blanks != "" || !j.tally.blanks {
		return nil
	}
	decode := flatDecoder(j.places, "", true)
	blanks, columns := map[blankCell]int64{}, map[model.Columns]bool{}
	var keys []string
	check := func() error {
		if len(keys) == 0 {
			return nil
		}
		read := model.Read{Keys: keys, Columns: slices.Collect(maps.Keys(columns)), Filter: model.Filter{Kind: model.FilterStripValue}}
		_, err := j.store.Read(ctx, j.name, read, func(row model.Row) error {
			for _, cell := range row.Cells {
				column := place{cell.Family, cell.Qualifier}
				if position, found := blanks[blankCell{row.Key, column}]; found {
					return model.ErrFailedPrecondition.Errorf("%s: %s is empty, and row %s has a value for it; "+
						"pass --blanks clear to delete such values, or --blanks keep to leave them",
						j.inputs.where(position), model.Quote(column.String()), model.Quote(row.Key))
				}
			}
			return nil
		})
		keys = nil
		clear(blanks)
		clear(columns)
		return err
	}
	var mutations []model.Mutation
	err := j.eachKept(ctx, func(entry *spool.Entry) error {
		before := len(blanks)
		mutations = decode(mutations[:0], entry)
		for i := range mutations {
			if m := &mutations[i]; m.Kind == model.MutationDeleteColumns && hasFamily(j.table, m.Family) {
				blanks[blankCell{entry.Key, place{m.Family, m.Qualifier}}], columns[model.Column(m.Family, m.Qualifier)] = entry.Line, true
			}
		}
		if len(blanks) > before {
			keys = append(keys, entry.Key)
		}
		if len(keys) < blankBatchKeys && len(blanks) < model.MaxMutations {
			return nil
		}
		return check()
	})
	if err != nil {
		return err
	}
	return check()
}
