package lsm

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tartandb/tartan/model/layer"
)

// hugeRoom is the memory that reads share for huge values. One that is larger than all of it has it alone.
type hugeRoom struct {
	bytes int64
	free  *semaphore.Weighted
}

// longestTurn is when a turn ends by itself. Its caller is slow to take the row, and may even be waiting for another read.
const longestTurn = 3 * time.Second

// turn is one read's part of a hugeRoom. It is taken before a row's first huge value is fetched or yielded, and is held until
// the row has been yielded, so a read never waits while it holds one. With no room, it never waits.
type turn struct {
	room   *hugeRoom
	held   int64
	expiry *time.Timer
}

func (t *turn) take(ctx context.Context, bytes int) error {
	if bytes < layer.HugeValueBytes || t.room == nil || t.held > 0 {
		return nil
	}
	part, free := min(int64(bytes), t.room.bytes), t.room.free
	err := free.Acquire(ctx, part)
	if err == nil {
		t.held, t.expiry = part, time.AfterFunc(longestTurn, func() { free.Release(part) })
	}
	return err
}

func (t *turn) release() {
	if t.held > 0 && t.expiry.Stop() {
		t.room.free.Release(t.held)
	}
	t.held = 0
}
