package server

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// Far below the limit, the heap may grow to five times what is live before it is collected.
	relaxedGCPercent = 400
	// programBytes is about how much of the executable is resident. It counts against the setting, but not the runtime's limit.
	programBytes = 32 << 20
	// runtimeBytes is about what the runtime counts against its limit beside the heap and the stacks.
	runtimeBytes      = 12 << 20
	memoryCheckPeriod = 250 * time.Millisecond
)

// LimitMemory makes the garbage collector keep the process near a size, until the returned function is called. The
// variables GOMEMLIMIT and GOGC overrule it.
func LimitMemory(bytes int64) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return func() {}
	}
	oldPercent, oldLimit := debug.SetGCPercent(relaxedGCPercent), debug.SetMemoryLimit(softLimit(bytes, 0, 0))
	stop := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() { followLiveHeap(bytes, stop) })
	return func() {
		close(stop)
		following.Wait()
		debug.SetGCPercent(oldPercent)
		debug.SetMemoryLimit(oldLimit)
	}
}

func followLiveHeap(bytes int64, stop <-chan struct{}) {
	ticker := time.NewTicker(memoryCheckPeriod)
	defer ticker.Stop()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for limit := softLimit(bytes, 0, 0); ; {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		if next := softLimit(bytes, int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}

// softLimit gives way while what is live nearly fills the setting, as during one very large request. Holding to it
// then would free nothing, and spend half of the processor on trying.
func softLimit(setting, live, stacks int64) int64 {
	return max(setting-programBytes, live+live/5+stacks+runtimeBytes)
}
