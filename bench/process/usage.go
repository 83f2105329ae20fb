package process

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
)

// CPUSeconds is the processor time that a process has used.
func CPUSeconds(pid int) (float64, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTime(), err
}

// PeakMemory is the most resident bytes that a process has had.
func PeakMemory(pid int) (float64, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.VmHWM), err
}

// Self is this process's id.
var Self = os.Getpid()

// Settled waits until a process has all but stopped using the processor, and returns when it last did. It judges every
// engine's background work by one rule, without asking the engine.
func Settled(ctx context.Context, pid int) (time.Time, error) {
	const (
		step    = 50 * time.Millisecond
		quiet   = 500 * time.Millisecond
		working = 0.015 // seconds of processor time in a step: more than one tick of the kernel's clock
	)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	lastBusy := time.Now()
	before, err := CPUSeconds(pid)
	for err == nil && time.Since(lastBusy) < quiet {
		select {
		case <-ctx.Done():
			return lastBusy, fmt.Errorf("waiting for process %d to fall idle: %w", pid, ctx.Err())
		case <-ticker.C:
		}
		var used float64
		if used, err = CPUSeconds(pid); used-before > working {
			lastBusy = time.Now()
		}
		before = used
	}
	return lastBusy, err
}
