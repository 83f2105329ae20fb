package raftlog

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// A fuse turns Pebble's fatal errors into ordinary ones. Pebble expects the process to end after a failed write: it calls
// Fatalf or panics. A library must not end its program, so the fuse instead refuses every later write to the disk, which
// leaves there just what a crash at that moment would.
type fuse struct {
	logger *slog.Logger
	once   sync.Once
	blown  chan struct{}
	cause  error // set before blown is closed
}

func newFuse(logger *slog.Logger) *fuse { return &fuse{logger: logger, blown: make(chan struct{})} }

func (f *fuse) blow(cause error) error {
	f.once.Do(func() {
		f.cause = fmt.Errorf("the log store failed, so this node must restart: %w", cause)
		close(f.blown)
	})
	return f.cause
}

func (f *fuse) err() error {
	select {
	case <-f.blown:
		return f.cause
	default:
		return nil
	}
}

// guard runs a call into Pebble, unless the fuse has blown.
func (f *fuse) guard(call func() error) (err error) {
	if err := f.err(); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = f.blow(fmt.Errorf("%v", cause))
		} else if blown := f.err(); blown != nil {
			err = blown
		}
	}()
	return call()
}

// protect returns a file system that takes no writes once the fuse has blown.
func (f *fuse) protect(fs vfs.FS) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		err := f.err()
		if err == nil || op.Kind.ReadOrWrite() == errorfs.OpIsRead || op.Kind == errorfs.OpFileClose {
			return nil
		}
		if op.Kind == errorfs.OpCreate {
			time.Sleep(100 * time.Millisecond) // Pebble retries a failed flush at once, for ever
		}
		return err
	}))
}

// Infof, Errorf and Fatalf make the fuse Pebble's logger.
func (f *fuse) Infof(format string, args ...any) { f.logger.Debug(fmt.Sprintf(format, args...)) }

func (f *fuse) Errorf(format string, args ...any) {
	if f.err() == nil {
		f.logger.Error("log store", "error", fmt.Sprintf(format, args...))
	}
}

func (f *fuse) Fatalf(format string, args ...any) { _ = f.blow(fmt.Errorf(format, args...)) }
