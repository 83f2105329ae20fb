package query_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

func TestFamilyPerColumnReadsOnlyItsShare(t *testing.T) {
	const columns, rows = 20, 3000
	n := nodetest.Open(t)
	fill := func(table model.Table) answer {
		random := rand.New(rand.NewPCG(1, 2))
		load(t, n, table, rows, func(int) (cells []model.Mutation) {
			for c := range columns {
				cells = append(cells, model.Set(table.Families[c%len(table.Families)].Name, fmt.Sprint("c", c), fmt.Sprint(random.Int64N(1e12))))
			}
			return cells
		})
		return ask(t, n, "SELECT sum(c7 % 1000) FROM "+table.Name)
	}
	together := fill(model.Table{Name: "together", Families: []model.Family{{Name: "f", Layout: model.LayoutRow}}})
	for layout, share := range map[model.Layout]int64{model.LayoutRow: columns / 4, model.LayoutColumn: columns} {
		table := model.Table{Name: "apart_" + string(layout)}
		for c := range columns {
			table.Families = append(table.Families, model.Family{Name: fmt.Sprint("f", c), Layout: layout})
		}
		apart := fill(table)
		if read := apart.stats.BytesRead; apart.String() != together.String() || read == 0 || read*share > together.stats.BytesRead {
			t.Errorf("%s families: got %v from %d bytes, and one family gives %v from %d", layout, apart, read, together, together.stats.BytesRead)
		}
	}
}
