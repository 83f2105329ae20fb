package node

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/membership"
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

// CheckNotInside refuses a path for output that is, or is within, one of a data directory's own files and folders. A node
// deletes or misreads what it finds there, and cannot do without what would be replaced.
func CheckNotInside(path string) error {
	within, err := filepath.Abs(path)
	for ; err == nil && within != filepath.Dir(within); within = filepath.Dir(within) {
		if target, err := filepath.EvalSymlinks(within); err == nil {
			within = target
		}
		dir, name := filepath.Split(within)
		if _, err := os.Stat(dir + witnessFile); err == nil && slices.Contains([]string{lockFile, witnessFile, logDir, sstableDir, spillDir}, name) {
			return model.ErrInvalid.Errorf("%s is among the database's own files in %s; write somewhere else", path, dir)
		}
	}
	return err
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
	errs := []error{n.dir.store.Damage()} // loading has checked the log store
	for _, replica := range n.host.Replicas() {
		errs = append(errs, replica.Tree().Verify(ctx, io.Discard))
	}
	return errors.Join(append(errs, n.Close())...)
}

// whileStopped works on the directory of a node that is not running.
func whileStopped(dir string, work func(*dataDir, *Options) error) error {
	options, err := stoppedOptions(dir)
	if err != nil {
		return err
	}
	d, err := openDataDir(&options)
	if err != nil {
		return err
	}
	return errors.Join(work(d, &options), d.close())
}

// Recover makes a stopped node a new cluster of one, as the only voter of every region that it holds. It is the last
// resort after a majority is lost for good: writes that this node had not received are gone. The new cluster has a new
// id, so the former members cannot rejoin with their old data. It refuses while any of them may be running.
func Recover(dir string) error {
	return whileStopped(dir, func(d *dataDir, options *Options) error {
		if running := membership.RunningPeers(context.Background(), d.identity.Get(), options.Dial); len(running) > 0 {
			return model.ErrFailedPrecondition.Errorf(
				"nodes of this cluster are still running at %s, and recovering would split it in two. If a majority is up, just start this node. "+
					"If not, stop every node first. If those addresses now belong to something else, pass --force", strings.Join(running, ", "))
		}
		return secede(d, options)
	})
}

// ForceRecover is Recover without the look for former members.
func ForceRecover(dir string) error { return whileStopped(dir, secede) }

func secede(d *dataDir, _ *Options) error {
	if !slices.Contains(d.store.Regions(), catalog.RegionID) {
		return model.ErrFailedPrecondition.Errorf("%s holds no replica of the catalog; recover from another node, or from a backup", d.path)
	}
	batch := d.store.NewBatch()
	if err := region.ForceSoleVoter(d.store, batch, d.identity.Get().Node); err != nil {
		return err
	}
	return d.identity.UpdateWith(batch, (*membership.Identity).Secede)
}

// Trust lets the replicas of a stopped node take part again, after it found its directory older than its peers remembered.
// Writes that only this node and lost ones had acknowledged may then be lost.
func Trust(dir string) error {
	return whileStopped(dir, func(d *dataDir, _ *Options) error {
		if len(d.identity.Get().Outdated) == 0 {
			return model.ErrFailedPrecondition.Errorf("%s has no replica that was found to be outdated", dir)
		}
		return d.identity.Update(func(id *membership.Identity) { id.Outdated = nil })
	})
}
