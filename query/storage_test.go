package query_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/sqltest"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// history takes a node's tables through changes of their rows, and through changes of how those are stored.
type history struct {
	*sqltest.Generator
	t       *testing.T
	options node.Options
	node    *node.Node
}

func (h *history) open() {
	n, err := node.Open(h.options)
	must(h.t, err)
	h.node = n
}

// change leaves overwrites and deletes in the memtable and in files, above the rows that they hide.
func (h *history) change() {
	for _, table := range h.Tables {
		for range 1 + h.IntN(3) {
			if h.IntN(3) > 0 {
				must(h.t, h.node.Flush(h.t.Context(), table.Schema.Name))
			}
			if h.IntN(4) == 0 {
				must(h.t, h.node.DeleteRange(h.t.Context(), table.Schema.Name, table.DeleteRange(h.Rand)))
			}
			table.Write(h.t, h.node, table.Change(h.Rand, sqltest.Pick(h.Rand, 1, 4, 40)))
		}
	}
}

var storageSteps = []string{"flush", "compaction", "split", "restart", "change of layout"}

// step changes how the rows are stored, and none of them.
func (h *history) step(step string) {
	if step == "restart" {
		must(h.t, h.node.Close())
		h.open()
	}
	for _, table := range h.Tables {
		switch ctx, name := h.t.Context(), table.Schema.Name; step {
		case "flush":
			must(h.t, h.node.Flush(ctx, name))
		case "compaction":
			must(h.t, h.node.Compact(ctx, name))
		case "split":
			must(h.t, h.node.Split(ctx, name, table.Splits(h.Rand, 1)[0]))
		case "change of layout":
			var alteration model.Alteration
			for _, old := range table.Schema.Families {
				f := sqltest.RandomLayout(h.Rand, old.Name)
				alteration.Families = append(alteration.Families,
					model.FamilyChange{Name: f.Name, Layout: &f.Layout, BitmapIndexes: &f.BitmapIndexes, Projections: &f.Projections})
			}
			_, err := h.node.AlterTable(ctx, name, alteration)
			must(h.t, err)
		}
	}
}

// The model is a new node that has been given each row once, and holds them all in its memtable.
// Run it long with: go test ./query -run TestStorageChangesNoAnswer -sql.seed=0 -sql.seeds=100
func TestStorageChangesNoAnswer(t *testing.T) {
	sqltest.EachSeed(t, 2, func(t *testing.T, g *sqltest.Generator) {
		tuning := lsm.Tuning{GroupRows: sqltest.Pick(g.Rand, 0, 0, 64, 300)}
		h := &history{Generator: g, t: t, options: node.Options{Dir: "data", FS: vfs.NewMem(), Tuning: tuning}}
		h.open()
		defer func() { must(t, h.node.Close()) }()
		for _, table := range g.Tables {
			table.Create(t, h.node, nil)
		}
		for range 2 {
			h.change()
			fresh := nodetest.OpenWith(t, node.Options{Dir: "data", FS: vfs.NewMem()})
			for _, table := range g.Tables {
				table.Create(t, fresh, nil)
			}
			queries, answers := make([]sqltest.Query, 40), make([]sqltest.Answer, 40)
			for i := range queries {
				queries[i] = g.Query()
				answers[i] = queries[i].Ask(t.Context(), fresh.Query)
			}
			check := func(after string) {
				for i, q := range queries {
					if err := q.Identical(answers[i], q.Ask(t.Context(), h.node.Query)); err != nil {
						t.Fatalf("%v\nafter a %s: %v", q, after, err)
					}
				}
				for _, table := range g.Tables {
					table.CheckTypes(t, h.node)
				}
			}
			check("change of rows")
			for _, i := range g.Perm(len(storageSteps)) {
				h.step(storageSteps[i])
				check(storageSteps[i])
			}
		}
	})
}
