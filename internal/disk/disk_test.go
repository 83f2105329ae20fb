package disk

import (
	"errors"
	"math"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// The first call is cut short at each of its steps in turn, as if its process were killed. The power fails after the second.
func TestMakeDirFinishesWhatAKilledProcessBegan(t *testing.T) {
	for steps, killed := 0, true; killed; steps++ {
		memory, left := vfs.NewCrashableMem(), steps
		killed = MakeDir(errorfs.Wrap(memory, errorfs.InjectorFunc(func(errorfs.Op) error {
			if left--; left < 0 {
				return errorfs.ErrInjected
			}
			return nil
		})), "/a/b/c/") != nil
		if err := MakeDir(memory, "/a/b/c/"); err != nil {
			t.Fatal(err)
		}
		if _, err := memory.CrashClone(vfs.CrashCloneCfg{}).Stat("/a/b/c"); err != nil {
			t.Fatalf("killed after %d steps: %v", steps, err)
		}
	}
}

func TestMakeDirReportsAFailedSyncButNotAReadOnlyParent(t *testing.T) {
	for failure, want := range map[error]error{syscall.EINVAL: nil, syscall.EROFS: nil, syscall.EACCES: nil, syscall.EIO: syscall.EIO} {
		memory := vfs.NewMem()
		if err := memory.MkdirAll("/image/volume", 0o700); err != nil {
			t.Fatal(err)
		}
		err := MakeDir(errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSync && op.Path == "/image" {
				return failure
			}
			return nil
		})), "/image/volume/data")
		if !errors.Is(err, want) {
			t.Errorf("when the parent's sync gives %v: got %v, want %v", failure, err, want)
		}
	}
}

func TestMeasure(t *testing.T) {
	if space := Measure(vfs.Default, t.TempDir()); space.Free > space.Total || space.Total == 0 || space.Total == math.MaxInt64 {
		t.Errorf("a real disk has %+v", space)
	}
	if space := Measure(vfs.NewMem(), "/"); space.Free != math.MaxInt64 {
		t.Errorf("a file system that cannot tell has %+v", space)
	}
}
