package modeltest

import (
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
)

const cloneName = "clone"

// instant is the table as the oracle had it at some time.
type instant struct {
	at     int64
	schema model.Table
	rows   []model.Row
}

// clones holds what a history's clones should be equal to.
type clones struct {
	past []instant // those that the table's history reaches
	made *instant  // that of the clone which exists, or nil
}

func (h *history) present() instant {
	rows, err := reference.Collect(h.t.Context(), h.oracle, tableName, model.Read{Versions: model.AllVersions})
	h.must(err)
	return instant{at: h.now.Load() + tick.Microseconds()/4, schema: h.schema, rows: rows}
}

// remember is called after each step.
func (h *history) remember() {
	if h.schema.History != 0 {
		h.clones.past = append(h.clones.past, h.present())
	}
}

// clone replaces the last clone, which must have outlasted all that its source did since, by one of the present or the past.
func (h *history) clone() {
	store, can := h.store.(model.Store)
	if !can {
		return
	}
	if h.compareClone(); h.clones.made != nil {
		h.must(store.PurgeTable(h.t.Context(), cloneName))
	}
	want, options := h.present(), model.CloneOptions{}
	if len(h.clones.past) > 0 && uniform(h.t, 5) > 0 {
		want = h.clones.past[uniform(h.t, len(h.clones.past))]
		options.At = want.at
	}
	h.t.Logf("clone at %d as of %d", h.now.Load(), options.At)
	clone, err := store.CloneTable(h.t.Context(), tableName, cloneName, options)
	h.must(err)
	sameFamily := func(a, b model.Family) bool { return a.ID == b.ID && a.Name == b.Name && a.Rule.Equal(b.Rule) }
	if !slices.EqualFunc(clone.Table.Families, want.schema.Families, sameFamily) || (options.At != 0 && clone.Time != options.At) {
		h.t.Fatalf("the clone is %+v, want the families %+v", clone, want.schema.Families)
	}
	h.clones.made = &want
	h.compareClone()
}

// compareClone requires the clone to have the rows of its instant, but for the versions that have grown too old since.
func (h *history) compareClone() {
	made, ctx := h.clones.made, h.t.Context()
	if made == nil {
		return
	}
	oracle, schema := reference.New(nil), model.Table{Name: cloneName}
	for _, family := range made.schema.Families {
		schema.Families = append(schema.Families, model.Family{Name: family.Name, Rule: family.Rule})
	}
	_, err := oracle.CreateTable(ctx, schema, nil)
	h.must(err)
	for _, row := range made.rows {
		write := model.Write{Key: row.Key}
		for _, cell := range row.Cells {
			write.Mutations = append(write.Mutations, model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp))
		}
		results, err := oracle.Write(ctx, cloneName, []model.Write{write})
		h.must(err)
		h.must(results[0].Err)
	}
	oracle.Pin(h.now.Load())
	want, err := reference.Collect(ctx, oracle, cloneName, model.Read{Versions: model.AllVersions})
	h.must(err)
	got, err := reference.Collect(ctx, h.store, cloneName, model.Read{Versions: model.AllVersions})
	if h.must(err); !equalRows(want, got) {
		h.t.Fatalf("the clone as of %d differs (-want +got):\n%s", made.at, cmp.Diff(want, got))
	}
}
