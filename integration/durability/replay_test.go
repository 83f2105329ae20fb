package durability

import (
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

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
