package driver

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
)

// Engine is a Store that runs in this process.
type Engine interface {
	Store
	// Compact merges all of a table's writes into one run of SSTables.
	Compact(ctx context.Context, table string) error
}

// Opener opens an Engine on a directory, within a budget of memory.
type Opener func(dir string, memoryBytes int64) (Engine, error)

// With opens the engine for the length of use, on a heap that holds nothing of an earlier one. The budget also
// limits the heap's growth, or an engine that caches there would have as much again for its garbage.
func (open Opener) With(dir string, memoryBytes int64, use func(Engine) error) error {
	runtime.GC() // what a sync.Pool holds takes two collections
	debug.FreeOSMemory()
	var before runtime.MemStats
	runtime.ReadMemStats(&before)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(before.Sys-before.HeapReleased) + memoryBytes))
	engine, err := open(dir, memoryBytes)
	if err != nil {
		return err
	}
	return errors.Join(use(engine), engine.Close())
}
