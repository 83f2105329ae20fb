package region

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// checkpointLifetime is how long a replica pins a checkpoint that nobody asks about.
const checkpointLifetime = time.Minute

// Checkpoint makes every replica pin its data at one index of the log, which it returns, so that Digest can compare them.
func (r *Replica) Checkpoint(ctx context.Context) (uint64, error) {
	p, err := r.propose(ctx, command{Checkpoint: true})
	if err != nil {
		return 0, err
	}
	return p.at.Index, nil
}

func (r *Replica) applyCheckpoint(index uint64) error {
	r.tree.Skip(index)
	view, err := r.tree.View(r.Descriptor().Range)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkpoints[index] = view
	time.AfterFunc(checkpointLifetime, func() {
		if view := r.takeCheckpoint(index); view != nil {
			view.Close()
		}
	})
	return nil
}

func (r *Replica) takeCheckpoint(index uint64) *lsm.View {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := r.checkpoints[index]
	delete(r.checkpoints, index)
	return view
}

func (r *Replica) closeCheckpoints() {
	r.mu.Lock()
	views := r.checkpoints
	r.checkpoints = nil
	r.mu.Unlock()
	for _, view := range views {
		view.Close()
	}
}

// Digest hashes every visible version in a checkpoint. It does not depend on how this replica has flushed or compacted.
// A checkpoint can be asked about once.
func (r *Replica) Digest(ctx context.Context, index uint64) ([]byte, error) {
	if err := r.await(ctx, func() (bool, error) { return r.group.applied.Index >= index, nil }); err != nil {
		return nil, err
	}
	view := r.takeCheckpoint(index)
	if view == nil {
		return nil, r.refuse("has no checkpoint at this index")
	}
	defer view.Close()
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
