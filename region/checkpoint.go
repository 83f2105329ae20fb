package region

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// checkpointLifetime is how long a replica pins a checkpoint that nobody asks about.
const checkpointLifetime = time.Minute

// checkpoints holds a replica's data as it was at some indexes of the log, so that replicas can be compared.
type checkpoints struct {
	tasks *task.Group // when it stops, the views are let go

	mu    sync.Mutex
	views map[uint64]*lsm.View // by index
}

// add takes over a view.
func (c *checkpoints) add(index uint64, view *lsm.View) {
	c.mu.Lock()
	if c.views == nil {
		c.views = map[uint64]*lsm.View{}
	}
	c.views[index] = view
	c.mu.Unlock()
	expire := func() {
		_ = task.Sleep(c.tasks.Context(), checkpointLifetime)
		if view := c.take(index); view != nil {
			view.Close()
		}
	}
	if !c.tasks.Go(expire) {
		expire()
	}
}

// take hands over the view at an index, or returns nil.
func (c *checkpoints) take(index uint64) *lsm.View {
	c.mu.Lock()
	defer c.mu.Unlock()
	view := c.views[index]
	delete(c.views, index)
	return view
}

// digest hashes every visible version in a view. It does not depend on how the replica has flushed or compacted.
func digest(ctx context.Context, view *lsm.View) ([]byte, error) {
	hash := sha256.New()
	var record []byte
	read := model.Read{Ranges: []model.Range{view.Range()}, Versions: model.AllVersions}
	_, err := view.Read(ctx, read, func(row model.Row) error {
		for i := range row.Cells {
			cell := &row.Cells[i]
			record = binary.AppendVarint(record[:0], cell.Timestamp)
			for _, text := range [...]string{row.Key, cell.Family, cell.Qualifier, cell.Value} {
				record = codec.AppendText(record, text)
			}
			hash.Write(record)
		}
		return nil
	})
	return hash.Sum(nil), err
}
