package node

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/model"
)

const (
	maxDefaultReserve = 1 << 30
	diskCheckInterval = 100 * time.Millisecond
)

// diskGuard keeps the log store from meeting a full disk, which it cannot survive. Writes of rows are refused when free
// space falls to the reserve, and SSTables may use half of what is left. The other half lets the log go on, so that
// reads, elections and dropping a table still work.
type diskGuard struct {
	fs      vfs.FS
	path    string
	reserve int64

	allowance atomic.Int64 // bytes that may be written before the next look at the disk
	mu        sync.Mutex
	free      int64
	checked   time.Time
}

func newDiskGuard(fs vfs.FS, path string, reserve int64) *diskGuard {
	g := &diskGuard{fs: fs, path: path, reserve: reserve}
	if reserve == 0 {
		g.reserve = min(maxDefaultReserve, disk.Measure(fs, path).Total/5)
	}
	return g
}

func (g *diskGuard) space() disk.Space { return disk.Measure(g.fs, g.path) }
func (g *diskGuard) measure() int64    { return g.space().Free }

// expire makes the next write look at the disk, which others also fill.
func (g *diskGuard) expire() { g.allowance.Store(0) }

// admit returns ErrDiskFull if writing size bytes of rows would cut into the reserve.
func (g *diskGuard) admit(size int) error {
	if g.allowance.Add(-int64(size)) >= 0 {
		return nil
	}
	free := g.measure()
	spare := free - g.reserve - int64(size)
	if spare < 0 {
		return model.ErrDiskFull.Errorf("the disk of %s has %d MiB free, and writes stop at %d MiB; free some space, or drop a table with --purge",
			g.path, free>>20, g.reserve>>20)
	}
	g.allowance.Store(min(spare/8, 64<<20)) // a row is written several times over
	return nil
}

// tight reports whether free space is near the reserve.
func (g *diskGuard) tight() bool { return g.measure() < 4*g.reserve }

// hasRoom reports whether this node should take more entries from other leaders, or more SSTable bytes.
func (g *diskGuard) hasRoom() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free < 4*g.reserve || time.Since(g.checked) > diskCheckInterval {
		g.free, g.checked = g.measure(), time.Now()
	}
	return g.free > g.reserve/2
}

// sstableFS returns the file system as the storage engine should see it: full, while the log's share is all that is left.
func (g *diskGuard) sstableFS() vfs.FS { return g.fullUnless(g.hasRoom) }

// spillFS returns it as queries should. They stop well short of the reserve, so that they never stop the writes of rows.
func (g *diskGuard) spillFS() vfs.FS {
	return g.fullUnless(func() bool { return g.measure() > 2*g.reserve })
}

func (g *diskGuard) fullUnless(hasRoom func() bool) vfs.FS {
	return errorfs.Wrap(g.fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite && !hasRoom() {
			return syscall.ENOSPC
		}
		return nil
	}))
}
