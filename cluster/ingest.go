package cluster

import (
	"context"
	"sync/atomic"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// ingests takes a bulk load's blocks to the leaders of their regions.
type ingests struct {
	operations *operations
	directory  *gossip.Directory
	splitBytes int64
	splitting  atomic.Bool
}

// Ingest implements model.Store.
func (g *ingests) Ingest(ctx context.Context, name string, blocks []model.Block) error {
	record, err := g.operations.tables.GetFinished(ctx, name) // a cached schema might be that of a table since renamed
	if err != nil || len(blocks) == 0 {
		return err
	}
	table := &record.Schema
	if err := table.CheckWritable(); err != nil {
		return err
	}
	keys := blocks[0].Range()
	for _, b := range blocks {
		if err := model.ValidateKey(b.First); err != nil {
			return err
		}
		if b.Last < b.First {
			return model.ErrInvalid.Errorf("a block of rows ends before it begins")
		}
		keys = model.Range{Start: min(keys.Start, b.First), End: max(keys.End, b.Range().End)}
	}
	g.splitIfFull(ctx, table, keys.Start)
	return g.operations.router.Command(ctx, table, peer.Command{Op: peer.OpIngest, Range: keys, Blocks: blocks}, nil)
}

// splitIfFull starts a new region at a key if a new table's last one is nearly due to split. A load in order of key thus leaves
// regions that share no file, where halving them later would have some files rewritten.
func (g *ingests) splitIfFull(ctx context.Context, table *model.Table, key string) {
	hint, known := g.directory.Find(table.ID, region.SeekKey{Key: key})
	if known && table.Unfinished != "" && hint.Range.End == "" && hint.Bytes >= g.splitBytes*3/4 && !g.splitting.Swap(true) {
		defer g.splitting.Store(false)
		_ = g.operations.split(ctx, table, key) // or else upkeep halves the region
	}
}

// ingest is a leader's part of Ingest.
func (l *local) ingest(ctx context.Context, replica *region.Replica, command *peer.Command) error {
	size := 0
	for _, block := range command.Blocks {
		size += len(block.Data)
	}
	if err := l.admit(2 * size); err != nil { // once in the log, and once as files
		return replica.DeferIfFull(err)
	}
	return replica.Ingest(ctx, command.Range, command.Blocks)
}
