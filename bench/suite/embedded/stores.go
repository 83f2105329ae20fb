package embedded

import (
	"context"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer/rocks"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

// MemoryBytes is each side's usual budget: for the rivals, 256 MiB of blocks beside two memtables of 64 MiB.
const MemoryBytes = 384 << 20

// Store is an open embedded database with one table.
type Store interface {
	workload.Player
	// Compact merges all the table's files.
	Compact(ctx context.Context) error
	// PID is the process that does the store's work.
	PID() int
}

// Opener opens a Store for some rows in dir, within a budget of memory, for the length of use.
type Opener func(ctx context.Context, run *harness.Run, dir string, rows *workload.Rows, memoryBytes int64, use func(Store) error) error

// RocksDB is an Opener.
func RocksDB(ctx context.Context, run *harness.Run, dir string, rows *workload.Rows, memoryBytes int64, use func(Store) error) error {
	return rocks.With(ctx, run, dir, rows, memoryBytes, func(db *rocks.DB) error { return use(db) })
}

// InProcess opens one of the engines that are written in Go.
func InProcess(open driver.Opener) Opener {
	return func(ctx context.Context, run *harness.Run, dir string, rows *workload.Rows, memoryBytes int64, use func(Store) error) error {
		stored, err := harness.DiskBytes(dir)
		if err != nil {
			return err
		}
		return open.With(dir, memoryBytes, func(engine driver.Engine) error {
			if stored == 0 {
				if err := engine.CreateTable(ctx, workload.Schema(workload.TableName)); err != nil {
					return err
				}
			}
			return use(goStore{workload.Timer{Run: run, Rows: rows, Table: engine.Table(workload.TableName)}, engine})
		})
	}
}

type goStore struct {
	workload.Timer
	engine driver.Engine
}

func (s goStore) Compact(ctx context.Context) error { return s.engine.Compact(ctx, workload.TableName) }

func (goStore) PID() int { return process.Self }
