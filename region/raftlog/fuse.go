package raftlog

import (
	"fmt"
	"log/slog"
	"sync"
)

// A fuse turns Pebble's fatal errors into ordinary ones. Pebble expects the process to end after some failed writes: it
// calls Fatalf or panics, also on its own goroutines. A library must not end its program, so the fuse instead freezes
// Pebble where it stands, which leaves on the disk just what a crash at that moment would.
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

// freeze blows the fuse and never returns.
func (f *fuse) freeze(cause error) {
	_ = f.blow(cause)
	select {}
}

// guard runs a call into Pebble that writes. It abandons the call if the fuse blows.
func (f *fuse) guard(call func() error) error {
	if err := f.err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				_ = f.blow(fmt.Errorf("%v", cause))
			}
		}()
		done <- call()
	}()
	select {
	case err := <-done:
		return err
	case <-f.blown:
		return f.cause
	}
}

// Infof, Errorf and Fatalf make the fuse Pebble's logger.
func (f *fuse) Infof(format string, args ...any) { f.logger.Debug(fmt.Sprintf(format, args...)) }

func (f *fuse) Errorf(format string, args ...any) {
	if f.err() == nil {
		f.logger.Error("log store", "error", fmt.Sprintf(format, args...))
	}
}

func (f *fuse) Fatalf(format string, args ...any) { f.freeze(fmt.Errorf(format, args...)) }
