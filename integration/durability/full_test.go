package durability

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// smallDisk is a file system of limited size.
type smallDisk struct {
	vfs.FS
	memory *vfs.MemFS
	size   int64
	taken  atomic.Int64 // by other programs
}

func newSmallDisk(size int64) *smallDisk {
	d := &smallDisk{memory: vfs.NewMem(), size: size}
	d.FS = errorfs.Wrap(d.memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite && d.free() == 0 {
			return syscall.ENOSPC
		}
		return nil
	}))
	return d
}

func (d *smallDisk) free() int64 {
	free := d.size - d.taken.Load()
	for _, name := range listFiles(d.memory) {
		if info, err := d.memory.Stat(name); err == nil {
			free -= info.Size()
		}
	}
	return max(free, 0)
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: uint64(d.size), AvailBytes: uint64(d.free())}, nil
}

func listFiles(fs vfs.FS) (files []string) {
	for _, dir := range []string{dataDir, dataDir + "/log", dataDir + "/sstables"} {
		names, _ := fs.List(dir)
		for _, name := range names {
			if info, err := fs.Stat(dir + "/" + name); err == nil && !info.IsDir() {
				files = append(files, dir+"/"+name)
			}
		}
	}
	slices.Sort(files)
	return files
}

func putNoise(ctx context.Context, store model.Store, table string, i int) error {
	value := make([]byte, 64<<10)
	_, _ = rand.Read(value)
	return write(ctx, store, table, model.Write{Key: fmt.Sprint(i), Mutations: []model.Mutation{model.Set("a", "q", string(value))}})
}

func TestAFullDiskRefusesWritesAndRecovers(t *testing.T) {
	disk := newSmallDisk(48 << 20)
	n := nodetest.OpenWith(t, node.Options{Dir: dataDir, FS: disk, MemoryBytes: 16 << 20})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, name := range []string{"kept", "bulky"} {
		_, err := n.CreateTable(ctx, twoFamilies(name), nil)
		must(t, err)
	}
	must(t, write(ctx, n, "kept", nthWrite("k", 1)))

	disk.taken.Store(8 << 20)
	written, err := 0, error(nil)
	for ; err == nil; written++ {
		err = putNoise(ctx, n, "bulky", written)
	}
	if !errors.Is(err, model.ErrDiskFull) || written < 100 {
		t.Fatalf("write %d failed with %v", written, err)
	}
	stats, err := n.Read(ctx, "bulky", model.Read{}, func(model.Row) error { return nil })
	if err != nil || stats.RowsSeen != int64(written-1) {
		t.Fatalf("read %d of %d rows from a full disk: %v", stats.RowsSeen, written-1, err)
	}

	disk.taken.Store(0)
	proctest.Eventually(t, func() error { return putNoise(ctx, n, "bulky", written) })
	for err = nil; err == nil; written++ {
		err = putNoise(ctx, n, "bulky", written)
	}
	must(t, n.DropTable(ctx, "bulky"))
	proctest.Eventually(t, func() error { return write(ctx, n, "kept", nthWrite("k", 2)) })
	if counts, err := readCounts(ctx, n, "kept"); err != nil || counts["k"] != 2 {
		t.Fatalf("the other table has %v: %v", counts, err)
	}
}
