package simulation

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// disk is a node's file system from one loss of power to the next. The node may go on writing after the power has failed,
// but the next start sees none of that.
type disk struct {
	files *vfs.MemFS
	// armed makes the power fail at the next sync of the log, which is the moment at which the most is unsynced.
	armed atomic.Bool
	// keepsUnsynced says that what was written reaches the disk though it was not synced, as it may.
	keepsUnsynced bool
	remains       atomic.Pointer[vfs.MemFS] // once the power has failed
}

func (d *disk) fs() vfs.FS {
	return errorfs.Wrap(d.files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && d.armed.Load() && strings.HasSuffix(op.Path, ".log") {
			d.losePower()
		}
		return nil
	}))
}

func (d *disk) losePower() {
	if d.powered() {
		var loss vfs.CrashCloneCfg
		if d.keepsUnsynced { // all or none, since a share would be drawn in the order of a map
			loss = vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))}
		}
		d.remains.Store(d.files.CrashClone(loss))
	}
}

func (d *disk) powered() bool { return d.remains.Load() == nil }
