package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Exists reports whether dir is a data directory, or cannot be examined. Open would start a database in any other.
func Exists(dir string) bool {
	return slices.ContainsFunc([]string{witnessFile, sstableDir}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// stoppedOptions are those for working on the directory of a node that is not running, which must exist.
func stoppedOptions(dir string) (Options, error) {
	if !Exists(dir) {
		return Options{}, model.ErrNotFound.Errorf("%s is not a Tartan data directory", dir)
	}
	return Options{Dir: dir, MemoryBytes: 128 << 20}.withDefaults()
}

// Verify checks every checksum in a stopped node's directory, and reports all the damage that it finds.
func Verify(ctx context.Context, dir string) error {
	options, err := stoppedOptions(dir)
	if err != nil {
		return err
	}
	n, err := load(options)
	if err != nil {
		return err
	}
	var errs []error // loading has checked the log store
	for _, replica := range n.host.Replicas() {
		errs = append(errs, replica.Tree().Verify(ctx))
	}
	return errors.Join(append(errs, n.Close())...)
}

// Recover makes a stopped node a new cluster of one, as the only voter of every region that it holds. It is the last
// resort after a majority is lost for good: writes that this node had not received are gone. The new cluster has a new
// id, so the former members cannot rejoin with their old data.
func Recover(dir string) (err error) {
	options, err := stoppedOptions(dir)
	if err != nil {
		return err
	}
	d, err := openDataDir(&options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if !slices.Contains(d.store.Regions(), catalog.RegionID) {
		return model.ErrFailedPrecondition.Errorf("%s holds no replica of the catalog; recover from another node, or from a backup", dir)
	}
	batch := d.store.NewBatch()
	if err := region.Usurp(d.store, batch, d.identity.Node); err != nil {
		return err
	}
	d.identity.Cluster, d.identity.Joined, d.identity.Recovered = newClusterID(), false, true
	stageValue(batch, identityValue, d.identity)
	stageValue(batch, membersValue, []gossip.Member{})
	return batch.Commit()
}
