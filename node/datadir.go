package node

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// The names in a data directory.
const (
	lockFile    = "LOCK"
	witnessFile = "WITNESS"
	logDir      = "log"
	sstableDir  = "sstables"
	spillDir    = "spill"
)

// dataDir is a locked data directory with its log store open.
type dataDir struct {
	path     string
	lock     io.Closer
	store    *raftlog.Store
	disk     *diskGuard
	identity *membership.IdentityStore
}

func openDataDir(options *Options) (_ *dataDir, err error) {
	files := options.FS
	d := &dataDir{path: options.Dir}
	if err := makeDirs(files, d.path); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	if d.lock, err = lockDir(files, d.path); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.close())
		}
	}()
	sstables, err := files.List(files.PathJoin(d.path, sstableDir))
	if err != nil {
		return nil, err
	}
	d.disk = newDiskGuard(files, d.path, options.ReserveBytes)
	d.store, err = raftlog.Open(raftlog.Options{
		FS: files, Dir: files.PathJoin(d.path, logDir), WitnessPath: files.PathJoin(d.path, witnessFile),
		SegmentBytes: max(256<<10, min(options.logSegmentBytes(), d.disk.reserve/16)), CacheBytes: options.logCacheBytes(),
		Logger: options.Logger,
	})
	if errors.Is(err, model.ErrCorrupt) {
		return nil, fmt.Errorf("%w; `tartan salvage` can copy out the rest", err)
	}
	if err != nil {
		return nil, err
	}
	if d.identity, err = membership.OpenIdentity(d.store, options.Versions); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", d.path, err)
	}
	if d.identity.Fresh() && len(sstables) > 0 {
		return nil, model.ErrCorrupt.Errorf("%s is empty, though %s holds data; nothing was deleted",
			files.PathJoin(d.path, logDir), files.PathJoin(d.path, sstableDir))
	}
	return d, nil
}

// lockDir is ErrFailedPrecondition if another process has the directory.
func lockDir(files vfs.FS, path string) (io.Closer, error) {
	lock, err := files.Lock(files.PathJoin(path, lockFile))
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return nil, fmt.Errorf("data directory: %w", err)
	case err != nil:
		return nil, model.ErrFailedPrecondition.Errorf("data directory %s is in use by another Tartan process (%w)", path, err)
	}
	return lock, nil
}

// makeDirs creates the directory and its two subdirectories so that they outlive a power loss.
func makeDirs(files vfs.FS, path string) error {
	if _, err := files.Stat(files.PathJoin(path, witnessFile)); err != nil { // after a first start, a missing log is damage
		if err := disk.MakeDir(files, files.PathJoin(path, logDir)); err != nil {
			return err
		}
	}
	return disk.MakeDir(files, files.PathJoin(path, sstableDir))
}

func (d *dataDir) close() error {
	var err error
	if d.store != nil {
		err = d.store.Close()
	}
	return errors.Join(err, d.lock.Close())
}

// privateFS creates files that only their owner can read.
type privateFS struct{ vfs.FS }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := p.FS.Create(name, category)
	return makePrivate(name, file, err)
}

func (p privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := p.FS.OpenReadWrite(name, category, options...)
	return makePrivate(name, file, err)
}

func (p privateFS) Lock(name string) (io.Closer, error) {
	lock, err := p.FS.Lock(name)
	return makePrivate(name, lock, err)
}

func makePrivate[T io.Closer](name string, file T, err error) (T, error) {
	if err == nil {
		_ = os.Chmod(name, 0o600) // some file systems have no modes
	}
	return file, err
}
