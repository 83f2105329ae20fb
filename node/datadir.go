package node

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	mathrand "math/rand/v2"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/region/raftlog"
)

// formatVersion covers the layout of the directory and everything in its log store. See docs/formats/log.md.
const formatVersion = 1

// The names in a data directory, and those of the node's own values in the log store.
const (
	lockFile    = "LOCK"
	witnessFile = "WITNESS"
	logDir      = "log"
	sstableDir  = "sstables"

	identityValue = "identity"
	membersValue  = "members"
)

// identity is who a data directory is.
type identity struct {
	Format  int           `json:"format"`
	Node    region.NodeID `json:"node"`
	Boot    uint64        `json:"boot"`
	Cluster string        `json:"cluster"`          // empty until the node has founded or joined one
	Joined  bool          `json:"joined,omitempty"` // rather than founded it
	// Recovered is set by Recover until the node has brought the catalog in step with its replicas.
	Recovered bool `json:"recovered,omitempty"`
	// Founding is set on the first node of a cluster until it has created the catalog.
	Founding bool `json:"founding,omitempty"`
}

func newClusterID() string { return rand.Text()[:16] }

// dataDir is a locked data directory with its log store open.
type dataDir struct {
	path     string
	lock     io.Closer
	store    *raftlog.Store
	disk     *diskGuard
	identity identity
	members  []gossip.Member // the other nodes, as last known
}

func openDataDir(options *Options) (_ *dataDir, err error) {
	files := options.FS
	d := &dataDir{path: options.Dir}
	if err := makeDirs(files, d.path); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	if d.lock, err = files.Lock(files.PathJoin(d.path, lockFile)); err != nil {
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("data directory: %w", err)
		}
		return nil, model.ErrFailedPrecondition.Errorf("data directory %s is in use by another Tartan process (%w)", d.path, err)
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
	if err != nil {
		return nil, err
	}
	if err := errors.Join(loadValue(d.store, identityValue, &d.identity), loadValue(d.store, membersValue, &d.members)); err != nil {
		return nil, err
	}
	switch {
	case d.identity.Format > formatVersion:
		return nil, model.ErrFailedPrecondition.Errorf("data directory %s has format %d, and this Tartan reads up to %d; use a newer one",
			d.path, d.identity.Format, formatVersion)
	case d.identity.Format == 0 && len(sstables) > 0:
		return nil, model.ErrCorrupt.Errorf("%s is empty, though %s holds data; nothing was deleted",
			files.PathJoin(d.path, logDir), files.PathJoin(d.path, sstableDir))
	case d.identity.Format == 0:
		d.identity = identity{Format: formatVersion, Node: region.NodeID(1 + mathrand.Uint64N(1<<64-1))}
	}
	return d, nil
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

func loadValue[T any](store *raftlog.Store, name string, value *T) error {
	data := store.NodeValue(name)
	if data == nil {
		return nil
	}
	return json.Unmarshal(data, value)
}

func stageValue[T identity | []gossip.Member](batch *raftlog.Batch, name string, value T) {
	data, _ := json.Marshal(value) // these types always encode
	batch.SetNodeValue(name, data)
}

func saveValue[T identity | []gossip.Member](store *raftlog.Store, name string, value T) error {
	batch := store.NewBatch()
	stageValue(batch, name, value)
	return batch.Commit()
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
