package durability

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/node"
)

var (
	crashes    = flag.Int("crashes", 100, "how many times the power fails")
	diskErrors = flag.Int("disk-errors", 30, "how many times the disk returns errors")
)

// livesPerDisk is how many crashes one directory goes through before the test starts on an empty one.
const livesPerDisk = 20

// machine runs one node after another on a disk that loses power.
type machine struct {
	random   *rand.Rand
	disk     *vfs.MemFS
	wrap     func(vfs.FS) vfs.FS
	workload workload
	promised promises
	closing  sync.WaitGroup
}

func newMachine(stream uint64, wrap func(vfs.FS) vfs.FS) *machine {
	m := &machine{random: rand.New(rand.NewPCG(*seed, stream)), disk: vfs.NewCrashableMem(), wrap: wrap}
	if stream/livesPerDisk%2 == 1 { // the others take bulk loads as finished files
		m.workload.history = time.Hour
	}
	return m
}

func intact(fs vfs.FS) vfs.FS { return fs }

// life recovers a node, checks it, and works it until the power fails at a random change to the disk. That may be during
// the recovery itself. With failing, some of the disk's operations before that return errors.
func (m *machine) life(ctx context.Context, failing bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	working, stop := context.WithCancel(ctx)
	defer stop()

	disk, runSeed := m.disk, m.random.Uint64()
	clone := vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 0, 30, 80}[m.random.IntN(4)], RNG: rand.New(rand.NewPCG(runSeed, 0))}
	var checked, erred atomic.Bool
	promised := m.promised
	crash := sync.OnceFunc(func() {
		if checked.Load() {
			m.promised = m.workload.promisesSoFar()
		}
		m.disk = disk.CrashClone(clone)
		stop()
	})
	var changes, operations atomic.Int64
	crashAt, failFrom := 1+m.random.Int64N(700), 1+m.random.Int64N(900)
	failTo := failFrom + []int64{0, 0, 3, 30}[m.random.IntN(4)]
	fs := errorfs.Wrap(m.wrap(disk), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && changes.Add(1) == crashAt && !failing {
			crash()
		}
		if n := operations.Add(1); failing && n >= failFrom && n <= failTo && op.Kind != errorfs.OpFileClose {
			erred.Store(true)
			time.AfterFunc(30*time.Millisecond, crash) // time to acknowledge what it should not
			return errorfs.ErrInjected
		}
		return nil
	}))

	n, err := node.Open(tinyOptions(fs))
	if err == nil {
		defer m.closing.Go(func() { _ = n.Close() }) // its disk is no longer the machine's
		attempted := m.workload.attempted
		err = m.workload.check(ctx, n, promised)
		if checked.Store(err == nil); working.Err() != nil || err != nil { // what it read may not be on the disk that survives
			m.workload.attempted = attempted
		}
	}
	if err == nil && working.Err() == nil {
		var failure atomic.Pointer[error]
		m.workload.run(working, n, runSeed, func(err error) {
			if working.Err() == nil {
				failure.Store(&err)
			}
		})
		if first := failure.Load(); first != nil {
			err = *first
		}
	}
	crash()
	var wrong *wrongAnswer
	if erred.Load() && !errors.As(err, &wrong) {
		return nil
	}
	return errors.Join(err, ctx.Err())
}

func (m *machine) lives(ctx context.Context, count int, failing bool) error {
	defer m.closing.Wait()
	for i := range count {
		// Every other life of a failing disk is a sound one, which must recover whatever the errors did.
		if err := m.life(ctx, failing && i%2 == 0); err != nil {
			return fmt.Errorf("life %d: %w", i, err)
		}
	}
	return nil
}

func TestPowerLossKeepsEveryAcknowledgedWrite(t *testing.T) {
	for done := 0; done < *crashes; done += livesPerDisk {
		must(t, newMachine(uint64(done), intact).lives(t.Context(), livesPerDisk, false))
	}
}

func TestDiskErrorsLoseNothing(t *testing.T) {
	for done := 0; done < *diskErrors; done += livesPerDisk / 2 {
		must(t, newMachine(uint64(done), intact).lives(t.Context(), livesPerDisk, true))
	}
}

func TestAMissingSyncIsNoticed(t *testing.T) {
	for name, skips := range map[string]func(string) bool{
		"the log":              func(name string) bool { return path.Ext(name) == ".log" },
		"the log's folder":     func(name string) bool { return path.Base(name) == "log" },
		"an SSTable":           func(name string) bool { return strings.Contains(name, "sstables/") },
		"the SSTables' folder": func(name string) bool { return path.Base(name) == "sstables" },
	} {
		m := newMachine(0, func(fs vfs.FS) vfs.FS { return unsyncedFS{FS: fs, skips: skips} })
		err := m.lives(t.Context(), 200, false)
		if err == nil {
			t.Errorf("200 crashes passed with no sync of %s", name)
		}
		t.Logf("with no sync of %s: %v", name, err)
	}
}

// unsyncedFS only pretends to sync some files.
type unsyncedFS struct {
	vfs.FS
	skips func(name string) bool
}

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error     { return nil }
func (unsyncedFile) SyncData() error { return nil }

func (u unsyncedFS) wrap(name string, file vfs.File, err error) (vfs.File, error) {
	if err == nil && u.skips(name) {
		file = unsyncedFile{file}
	}
	return file, err
}

func (u unsyncedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := u.FS.Create(name, category)
	return u.wrap(name, file, err)
}

func (u unsyncedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := u.FS.OpenReadWrite(name, category, options...)
	return u.wrap(name, file, err)
}

func (u unsyncedFS) OpenDir(name string) (vfs.File, error) {
	file, err := u.FS.OpenDir(name)
	return u.wrap(name, file, err)
}
