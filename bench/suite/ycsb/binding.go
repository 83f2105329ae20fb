package ycsb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// binding is go-ycsb's ycsb.DB for one caller. It checks that every record read is whole. It returns no fields, since
// the generator does not look at them.
type binding struct {
	table     driver.Table
	batchRows int
	pending   []model.Write
	read      model.Read
	tally     driver.Tally
}

func (b *binding) Read(ctx context.Context, _, key string, _ []string) (map[string][]byte, error) {
	b.read = model.Read{Keys: append(b.read.Keys[:0], key)}
	return nil, b.readRecords(ctx, 1)
}

func (b *binding) Scan(ctx context.Context, _, start string, count int, _ []string) ([]map[string][]byte, error) {
	b.read = model.Read{Ranges: append(b.read.Ranges[:0], model.Range{Start: start}), Limit: count}
	return nil, b.readRecords(ctx, count)
}

func (b *binding) readRecords(ctx context.Context, most int) error {
	b.tally = driver.Tally{}
	if err := b.table.Read(ctx, &b.read, &b.tally); err != nil {
		return err
	}
	if b.tally.Rows < 1 || b.tally.Rows > most {
		return fmt.Errorf("wrong answer: %d records, want 1 to %d", b.tally.Rows, most)
	}
	return b.tally.Check(workload.Usual.Counted(b.tally.Rows))
}

func (b *binding) Insert(ctx context.Context, _, key string, values map[string][]byte) error {
	write := model.Write{Key: key, Mutations: make([]model.Mutation, 0, len(values))}
	for _, field := range slices.Sorted(maps.Keys(values)) {
		write.Mutations = append(write.Mutations, model.Set(workload.Family, field, string(values[field])))
	}
	if b.pending = append(b.pending, write); len(b.pending) < b.batchRows {
		return nil
	}
	return b.send(ctx)
}

func (b *binding) send(ctx context.Context) error {
	writes := b.pending
	if b.pending = writes[:0]; len(writes) == 0 {
		return nil
	}
	return b.table.Write(ctx, writes)
}

func (b *binding) Update(ctx context.Context, table, key string, values map[string][]byte) error {
	return b.Insert(ctx, table, key, values)
}

// No core workload deletes, and a binding holds nothing to set up or release.

func (*binding) Delete(context.Context, string, string) error             { return errors.ErrUnsupported }
func (*binding) InitThread(ctx context.Context, _, _ int) context.Context { return ctx }
func (*binding) CleanupThread(context.Context)                            {}
func (*binding) Close() error                                             { return nil }
