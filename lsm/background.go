package lsm

import (
	"context"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

// background is what a tree's flusher and compactor both work with.
type background struct {
	engine    *Engine
	hooks     Hooks
	work      *task.Group
	account   *account
	publisher *publisher
	advisor   *advisor
	idleness  *idleness
}

// input describes a family's layers, as of a manifest, to package compaction.
func (b *background) input(header *Manifest, f *model.Family, layers []family.Layer) *compaction.Input {
	tuning, clock := b.engine.tuning, header.deletionClock(header.Clock, &f.Rule)
	input := &compaction.Input{Layers: layers, Keys: header.Range, Clock: clock, Options: sstable.Options{
		Family: *f, FileBytes: int64(tuning.FileBytes), BlockBytes: tuning.BlockBytes, GroupRows: tuning.GroupRows,
		Format1: !b.engine.version.Allows(version.V2),
	}}
	input.Auto, input.Idle = f.Layout == model.LayoutAuto, b.idleness.idle()
	input.Options.Family.Layout = b.advisor.choose(f, layers).Layout
	if f.ID == historyID {
		keepHistory(input, header)
	}
	return input
}

// backoff spaces out the retries of background work.
type backoff struct{ delay time.Duration }

// wait returns after the next delay, or sooner when ctx ends or hurry receives.
func (b *backoff) wait(ctx context.Context, hurry <-chan struct{}) {
	b.delay = min(max(2*b.delay, 50*time.Millisecond), 10*time.Second)
	ctx, cancel := task.WithTimeout(ctx, b.delay)
	defer cancel()
	_ = task.Wait(ctx, hurry) // either way it is time to try again
}
