package driver

import (
	"context"
	"errors"
	"runtime/debug"
)

// Engine is a Store that runs in this process.
type Engine interface {
	Store
	// Flush writes a table's recent writes to its SSTables.
	Flush(ctx context.Context, table string) error
}

// Opener opens an Engine on a directory, within a budget of memory.
type Opener func(dir string, memoryBytes int64) (Engine, error)

// With opens the engine for the length of use, on a heap that holds nothing of an earlier one.
func (open Opener) With(dir string, memoryBytes int64, use func(Engine) error) error {
	debug.FreeOSMemory()
	engine, err := open(dir, memoryBytes)
	if err != nil {
		return err
	}
	return errors.Join(use(engine), engine.Close())
}
