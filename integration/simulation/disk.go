package simulation

import (
	"bytes"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// disk is a node's file system from one loss of power to the next. The node may go on writing after the power has failed,
// but the next start sees none of that.
type disk struct {
	files *vfs.MemFS
	// armed makes the power fail between the log's next write and its sync. Only the writes of simulated threads count.
	// When the engine's own goroutines compact does not follow from the seed, and so neither does how the log is cut into files.
	armed atomic.Bool
	wrote atomic.Bool // to the log, since it was armed
	// keepsUnsynced says that what was written reaches the disk though it was not synced, as it may.
	keepsUnsynced bool
	remains       atomic.Pointer[vfs.MemFS] // once the power has failed
}

func (d *disk) fs() vfs.FS {
	return errorfs.Wrap(d.files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch {
		case !d.armed.Load() || !strings.HasSuffix(op.Path, ".log"):
		case op.Kind == errorfs.OpFileWriteAt:
			d.wrote.Store(onSimulatedThread())
		case op.Kind == errorfs.OpFileSyncData && d.wrote.Load():
			d.losePower()
		}
		return nil
	}))
}

// onSimulatedThread asks the stack, since Go has no other way to tell goroutines apart.
func onSimulatedThread() bool { return bytes.Contains(debug.Stack(), []byte("(*loop).guard")) }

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
