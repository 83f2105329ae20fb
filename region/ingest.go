package region

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Ingest stores the rows of some blocks that lie in keys, which the region must cover. After an error, even a Refusal, some
// of them may have been stored. It is harmless to store them again.
func (r *Replica) Ingest(ctx context.Context, keys model.Range, blocks []model.Block) error {
	if err := r.Sync(ctx); err != nil { // before the work of building, which also needs the latest schema
		return err
	}
	return r.refuseIfMoved(r.tree.Load(ctx, loadLog{r}, keys, blocks))
}

// loadLog is a replica's lsm.Log.
type loadLog struct{ replica *Replica }

func (l loadLog) Now() int64 {
	now, _ := l.replica.host.clock.now()
	return now.UnixMicro()
}

func (l loadLog) Ingest(ctx context.Context, body []string) error {
	if err := l.replica.waitForMemory(ctx); err != nil {
		return err
	}
	size := entryHeaderBytes
	for _, part := range body {
		size += len(part)
	}
	d := &draft{data: appendEntryHeader(codec.Allocate(size)[:0], 0, 0)}
	for _, part := range body {
		d.data = append(d.data, part...)
	}
	_, err := l.replica.driver.propose(ctx, func(q *proposalQueue) *proposal {
		p := q.add(entryIngest, d)
		p.writes = 1
		return p
	})
	return err
}

func (l loadLog) Write(ctx context.Context, writes []model.Write) error {
	results := make([]model.WriteResult, len(writes))
	l.replica.Write(ctx, writes, results)
	for _, result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	return nil
}
