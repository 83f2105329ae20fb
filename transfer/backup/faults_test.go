package backup

import (
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
)

func createWithHistory(t *testing.T, store model.Store, rule model.Rule) {
	must(store.CreateTable(t.Context(), model.Table{Name: "t", History: time.Hour, Families: []model.Family{{Name: "f", Rule: rule}}}, nil))
}

func TestAReplayedDeleteUncoversWhatTheRealOneDid(t *testing.T) {
	earlier := func() time.Time { return time.Now().Add(-2 * time.Hour) }
	source, target, dir, ctx := nodetest.OpenWith(t, node.Options{Now: earlier}), nodetest.Open(t), t.TempDir(), t.Context()
	then := earlier().UnixMicro()
	createWithHistory(t, source, model.Rule{AllOf: []model.Rule{{MaxVersions: 1}, {TTL: time.Hour}}})
	apply(t, source, "t", "k", model.Set("f", "q", "0").At(then-2), model.Set("f", "q", "1").At(then-1), model.Set("f", "q", "2").At(then))
	must(Add(ctx, source, dir, nil, First, nil))
	apply(t, source, "t", "k", model.DeleteVersion("f", "q", then))
	declaration := model.FamilyChange{Name: "f", Columns: map[string]datatype.Type{"q": datatype.Integer}}
	schema := must(source.AlterTable(ctx, "t", model.Alteration{Families: []model.FamilyChange{declaration}}))
	if kind := must(Add(ctx, source, dir, nil, Incremental, nil)).Tables[0].Kind(); kind != KindChanges {
		t.Fatalf("the increment is of %s", kind)
	}
	must(Restore(ctx, target, dir, RestoreOptions{}))
	if rows := contents(t, target, "t"); len(rows) != 1 || len(rows[0].Cells) != 1 || rows[0].Cells[0].Value != "1" {
		t.Errorf("restored %v", rows)
	}
	if got := must(target.DescribeTable(ctx, "t")); !got.Equal(schema) {
		t.Errorf("got the schema %+v, want %+v", got, schema)
	}
}
