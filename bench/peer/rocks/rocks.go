// Package rocks drives RocksDB from a C++ program in a process of its own, so that it pays nothing for Go.
package rocks

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

//go:embed player/main.cc
var source []byte

// Name is the rival's name in figures.
const Name = "RocksDB"

// ErrMissing skips a suite that needs RocksDB.
const ErrMissing = harness.Skipped("-rocksdb does not name an installation of RocksDB")

// DB is an open database. It is a workload.Player, for one goroutine.
type DB struct {
	run     *harness.Run
	scratch string
	command *exec.Cmd
	in      io.WriteCloser
	out     io.Reader
}

// With opens the database in dir, for rows of this shape and within a budget of memory, for the length of use.
func With(ctx context.Context, run *harness.Run, dir string, rows *workload.Rows, memoryBytes int64, use func(*DB) error) error {
	program, err := build(ctx, run)
	if err != nil {
		return err
	}
	db := &DB{run: run}
	if db.scratch, err = run.Scratch(); err != nil {
		return err
	}
	values, compression := filepath.Join(db.scratch, "values"), "none"
	if rows.Words {
		compression = "lz4"
	}
	db.command = exec.CommandContext(ctx, program, dir, values, fmt.Sprint(memoryBytes), fmt.Sprint(rows.Fields), fmt.Sprint(rows.FieldBytes), compression)
	db.command.Stderr = os.Stderr
	var inErr, outErr error
	db.in, inErr = db.command.StdinPipe()
	db.out, outErr = db.command.StdoutPipe()
	if err := cmp.Or(inErr, outErr, os.WriteFile(values, []byte(rows.Noise), 0o600)); err != nil {
		return err
	}
	if err := db.command.Start(); err != nil {
		return err
	}
	return errors.Join(use(db), db.in.Close(), db.command.Wait())
}

func build(ctx context.Context, run *harness.Run) (string, error) {
	program, lib := filepath.Join(run.Programs.BuildDir, "rocks"), filepath.Join(run.RocksDB, "lib")
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.WriteFile(program+".cc", source, 0o600); err != nil {
		return "", err
	}
	_, err := process.Output(ctx, "c++", "-std=c++20", "-O2", "-DNDEBUG", "-pthread", "-o", program, program+".cc",
		"-I", filepath.Join(run.RocksDB, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-lrocksdb")
	return program, err
}

// PID is the id of the database's process.
func (db *DB) PID() int { return db.command.Process.Pid }

func (db *DB) ask(command string) (answer float64, err error) {
	if _, err = fmt.Fprintln(db.in, command); err == nil {
		_, err = fmt.Fscanln(db.out, &answer)
	}
	return answer, err
}

func (db *DB) give(script workload.Script) error {
	lines := []string{fmt.Sprint("script ", len(script))}
	for caller, steps := range script {
		lines = append(lines, filepath.Join(db.scratch, fmt.Sprint(caller)))
		if err := os.WriteFile(lines[caller+1], steps, 0o600); err != nil {
			return err
		}
	}
	_, err := db.ask(strings.Join(lines, "\n"))
	return err
}

// Once is that of workload.Player.
func (db *DB) Once(ctx context.Context, script workload.Script) (float64, error) {
	if err := db.give(script); err != nil {
		return 0, err
	}
	return harness.Timed(ctx, func(context.Context) error {
		_, err := db.ask("once")
		return err
	})
}

// Rate is that of workload.Player.
func (db *DB) Rate(_ context.Context, script workload.Script) (float64, error) {
	if err := db.give(script); err != nil {
		return 0, err
	}
	return harness.WarmMedian(func() (float64, error) { return db.ask(fmt.Sprint("round ", db.run.Round.Milliseconds())) })
}

// Compact merges all the data into one level.
func (db *DB) Compact(context.Context) error {
	_, err := db.ask("compact")
	return err
}
