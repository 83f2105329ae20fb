package durability

import (
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/node"
)

func TestADataDirectoryIsCreatedBelowAReadOnlyMount(t *testing.T) {
	const volume = "/image/volume" // a disk, mounted inside a squashfs
	memory := vfs.NewMem()
	must(t, memory.MkdirAll(volume, 0o700))
	n := nodetest.OpenWith(t, node.Options{Dir: volume + "/new/data", FS: errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync && !strings.HasPrefix(op.Path, volume) {
			return syscall.EINVAL
		}
		return nil
	}))})
	_, err := n.CreateTable(t.Context(), twoFamilies("t"), nil)
	must(t, err)
}
