package durability

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// The first release wrote this directory, and was killed before it flushed. It had acknowledged two claims of a cell in the
// future, a binary increment of the text 10000000, and two different writes with one token.
func TestALogReplaysByTheRulesThatItWasWrittenUnder(t *testing.T) {
	n := nodetest.OpenWith(t, node.Options{Dir: filepath.Join(unpack(t, "testdata/rules/version-1.zip"), "data")})
	var got []string
	_, err := n.Read(t.Context(), "t", model.Read{}, func(row model.Row) error {
		for _, cell := range row.Cells {
			got = append(got, row.Key+" "+cell.Qualifier+"="+cell.Value)
		}
		return nil
	})
	must(t, err)
	if want := []string{"counter n=1000000:", "future s=open", "future wins=2", "token q=first"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	must(t, write(t.Context(), n, "t", model.Write{Key: "future", Mutations: []model.Mutation{model.Set("f", "s", "closed")}}))
	_, err = n.Read(t.Context(), "t", model.Read{Keys: []string{"future"}}, func(row model.Row) error {
		if value, _ := row.Value("f", "s"); value != "closed" {
			t.Errorf("the first put after the upgrade left %q", value)
		}
		return nil
	})
	must(t, err)
}

func TestTheFirstReadAfterAStartKeepsToAnAgeRuleThatIsOnlyInTheLog(t *testing.T) {
	disk := vfs.NewCrashableMem()
	n := nodetest.OpenWith(t, node.Options{Dir: dataDir, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.Contains(op.Path, "sstables/") {
			return errorfs.ErrInjected // so that no manifest has the rule
		}
		return nil
	}))})
	_, err := n.CreateTable(t.Context(), twoFamilies("t"), nil)
	must(t, err)
	writes := make([]model.Write, 10_000) // enough that the read arrives during their replay
	for i := range writes {
		writes[i] = nthWrite(rowKey(i), 1)
	}
	_, err = n.Write(t.Context(), "t", writes)
	must(t, err)
	_, err = n.AlterTable(t.Context(), "t", model.Alteration{Families: []model.FamilyChange{{Name: "a", Rule: &model.Rule{TTL: time.Hour}}}})
	must(t, err)

	later := func() time.Time { return time.Now().Add(2 * time.Hour) }
	n = nodetest.OpenWith(t, node.Options{Dir: dataDir, FS: disk.CrashClone(vfs.CrashCloneCfg{}), Now: later})
	stats, err := n.Read(t.Context(), "t", model.Read{Columns: []model.Columns{{Family: "a"}}}, func(model.Row) error { return nil })
	if err != nil || stats.RowsSeen > 0 {
		t.Errorf("read %d expired rows: %v", stats.RowsSeen, err)
	}
}
