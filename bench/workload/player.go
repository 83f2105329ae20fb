package workload

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/model"
)

// Player runs scripts on a store, and checks the size of every answer.
type Player interface {
	// Once takes every step one time, and returns the seconds that it took.
	Once(ctx context.Context, script Script) (float64, error)
	// Rate returns calls a second, by the method of harness.Run.Rate. A caller that ends its steps starts again.
	Rate(ctx context.Context, script Script) (float64, error)
}

// Once is that of Player.
func (t Timer) Once(ctx context.Context, script Script) (float64, error) {
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for _, steps := range script {
		group.Go(func() (err error) {
			c := t.newCaller(steps)
			for c.left = c.steps; c.left != "" && err == nil; {
				err = c.call(ctx)
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(start).Seconds(), err
}

// Rate is that of Player.
func (t Timer) Rate(ctx context.Context, script Script) (float64, error) {
	return t.Run.Rate(ctx, len(script), func(caller int) harness.Call { return t.newCaller(script[caller]).call })
}

// caller takes one caller's steps, without allocating.
type caller struct {
	rows        *Rows
	table       driver.Table
	steps, left string
	reader      Reader
	writes      []model.Write
}

func (t Timer) newCaller(steps []byte) *caller {
	return &caller{rows: t.Rows, table: t.Table, steps: driver.TextOf(steps)}
}

func (c *caller) call(ctx context.Context) error {
	if c.left == "" {
		c.left = c.steps
	}
	var step Step
	for batched := 0; ; batched++ {
		if c.left = step.take(c.left); batched == len(c.writes) {
			c.writes = append(c.writes, model.Write{})
		}
		switch step.Action {
		case Get:
			return c.get(ctx, step.Key)
		case Scan:
			return c.scan(ctx, step)
		case Add, Put:
			if c.rows.fill(&c.writes[batched], step.Key, step.N); step.Action == Put {
				return c.table.Write(ctx, c.writes[:batched+1])
			}
		case ReadUpdate:
			if err := c.get(ctx, step.Key); err != nil {
				return err
			}
			fallthrough
		case Update:
			field, write := step.N%c.rows.Fields, &c.writes[0]
			write.Key, write.Mutations = step.Key, append(write.Mutations[:0], model.Set(Family, c.rows.qualifiers[field], c.rows.Value(step.N, field)))
			return c.table.Write(ctx, c.writes[:1])
		}
	}
}

func (c *caller) get(ctx context.Context, key string) error {
	read := &c.reader.Read
	read.Keys, read.Ranges, read.Limit = append(read.Keys[:0], key), read.Ranges[:0], 0
	return c.reader.Expect(ctx, c.table, c.rows.Counted(1))
}

func (c *caller) scan(ctx context.Context, step Step) error {
	read, tally := &c.reader.Read, &c.reader.tally
	read.Keys, read.Ranges, read.Limit = read.Keys[:0], append(read.Ranges[:0], model.Range{Start: step.Key, End: step.End}), 0
	if step.End != "" {
		return c.reader.Expect(ctx, c.table, c.rows.Counted(step.N))
	}
	read.Limit, *tally = step.N, driver.Tally{}
	if err := c.table.Read(ctx, read, tally); err != nil {
		return err
	}
	if tally.Rows < 1 || tally.Rows > step.N {
		return fmt.Errorf("wrong answer: %d rows, want 1 to %d", tally.Rows, step.N)
	}
	return tally.Check(c.rows.Counted(tally.Rows))
}
