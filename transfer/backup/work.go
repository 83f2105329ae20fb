package backup

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

const (
	// parallelFiles is the most files that are worked on at once, if there is the memory. The scheduler bounds the cores.
	parallelFiles = 4
	// The memory for one file: its batches on their way, and the part of an upload or the calls of a Loader.
	copyingBytes = 24 << 20
	loadingBytes = 72 << 20
)

// shareMemory takes the memory from that of the node, if it is in this process.
func (s *series) shareMemory(store model.Store) {
	if node, embedded := store.(interface{ WorkMemory() *sched.Memory }); embedded {
		s.memory = node.WorkMemory()
	}
}

// eachFile does the work for several files at a time, and stops at the first failure. It counts their memory and does not reserve it,
// since the node may need a reservation to serve that very work.
func (s *series) eachFile(ctx context.Context, files []File, bytes int64, work func(context.Context, *File) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(min(max(s.memory.Limit()/2/bytes, 1), parallelFiles)))
	for i := range files {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			s.memory.Add(bytes)
			defer s.memory.Add(-bytes)
			return work(ctx, &files[i])
		})
	}
	return group.Wait()
}

// dropTimeout bounds the clearing up after work that may have been interrupted.
const dropTimeout = 10 * time.Second

// temporary returns a name for a hidden table, which lasts until release is called or this process dies.
func temporary(ctx context.Context, store model.Store, owner string) (name string, release func()) {
	name = model.TemporaryName(owner)
	stop := model.KeepTemporary(ctx, store, name)
	return name, func() {
		stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTimeout)
		defer cancel()
		_ = store.DropTable(ctx, name) // it may have been renamed or never made, and otherwise its lease ends soon
	}
}

// meter reports the rows that several goroutines have handled.
type meter struct {
	progress transfer.Progress
	phase    transfer.Phase
	total    int64

	mu   sync.Mutex
	done int64
}

// ticker returns a function that one goroutine calls for each row.
func (m *meter) ticker() func() {
	const step = 1024
	rows := 0
	return func() {
		if rows++; rows%step == 0 && m.progress != nil {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.done += step
			m.progress(m.phase, m.done, m.total)
		}
	}
}
