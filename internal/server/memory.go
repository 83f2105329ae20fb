package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/task"
)

const (
	// Far below the limit, the heap may grow to five times what is live before it is collected.
	relaxedGCPercent = 400
	// programBytes is about how much of the executable is resident. It counts against the setting, but not the runtime's limit.
	programBytes = 32 << 20
	// overshootBytes is about how far the buffers of a bulk load carry the heap past the runtime's limit during a collection.
	overshootBytes = 32 << 20
	// runtimeBytes is about what the runtime counts against its limit beside the heap and the stacks.
	runtimeBytes      = 12 << 20
	memoryCheckPeriod = 250 * time.Millisecond
)

// tuneRuntime fits the Go runtime to a server, until the returned function is called.
func tuneRuntime(memoryBytes int64) (restore func()) {
	restoreMemory, restoreThreads := LimitMemory(memoryBytes), sched.AddThreads()
	return func() {
		restoreThreads()
		restoreMemory()
	}
}

// LimitMemory makes the garbage collector keep the process near a size, until the returned function is called. The
// variables GOMEMLIMIT and GOGC overrule it.
func LimitMemory(bytes int64) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return func() {}
	}
	oldPercent, oldLimit := debug.SetGCPercent(relaxedGCPercent), debug.SetMemoryLimit(softLimit(bytes, 0, 0))
	following := task.NewGroup(context.Background())
	following.Every(memoryCheckPeriod, followLiveHeap(bytes))
	return func() {
		following.Close()
		debug.SetGCPercent(oldPercent)
		debug.SetMemoryLimit(oldLimit)
	}
}

// followLiveHeap returns a chore that keeps the runtime's limit at softLimit.
func followLiveHeap(bytes int64) func(context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	limit := softLimit(bytes, 0, 0)
	return func(context.Context) {
		metrics.Read(samples)
		if next := softLimit(bytes, int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}

// softLimit gives way while what is live nearly fills the setting, as during one very large request. Holding to it
// then would free nothing, and spend half of the processor on trying. It leaves only a tenth for garbage, so that many
// large groupings at once stay within 1.25 times the setting.
func softLimit(setting, live, stacks int64) int64 {
	return max(setting-programBytes-min(setting/8, overshootBytes), live+live/10+stacks+runtimeBytes)
}
