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
	// runtimeBytes is about what the runtime counts against its limit beside the heap: stacks and its own tables.
	runtimeBytes      = 32 << 20
	memoryCheckPeriod = 500 * time.Millisecond
)

// limitMemory makes the garbage collector keep the process near a size, until the returned function is called. The
// variables GOMEMLIMIT and GOGC overrule it.
func limitMemory(bytes int64) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return func() {}
	}
	oldPercent, oldLimit := debug.SetGCPercent(relaxedGCPercent), debug.SetMemoryLimit(bytes)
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
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for limit := bytes; ; {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		metrics.Read(live)
		if next := softLimit(bytes, int64(live[0].Value.Uint64())); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}

// softLimit gives way while what is live nearly fills the setting, as during one very large request. Holding to it
// then would free nothing, and spend half of the processor on trying.
func softLimit(setting, live int64) int64 { return max(setting, live+live/5+runtimeBytes) }
