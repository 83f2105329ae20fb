package bound

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

// largeValues writes the largest values through each node in turn, so that most writes are forwarded, and reads them back likewise.
// There are enough for the table to split, and each row is written twice, so that files are merged meanwhile.
type largeValues struct {
	writers, readers int    // at once
	refrain          string // is in every 64 bytes of a value, which is otherwise noise
}

func (l largeValues) run(s *site, ctx context.Context) error {
	if _, err := s.db.AwaitReplicas(ctx, workload.TableName, len(s.nodes)); err != nil {
		return err
	}
	var tables []*client.Table
	for _, node := range s.nodes {
		db, err := client.Dial(ctx, node.GRPC, client.WithoutDiscovery())
		if err != nil {
			return err
		}
		defer db.Close()
		tables = append(tables, db.Table(workload.TableName))
	}
	const rows = 10
	value := l.value()
	each := func(calls, callers int, call func(table *client.Table, key string) error) error {
		var group errgroup.Group
		group.SetLimit(callers)
		for i := range calls {
			group.Go(func() error { return call(tables[i%len(tables)], s.rows.Key(i%rows)) })
		}
		return group.Wait()
	}
	err := each(2*rows, l.writers, func(table *client.Table, key string) error {
		return table.Apply(ctx, key, client.Set(workload.Family, "large", value))
	})
	if err != nil {
		return err
	}
	return each(rows, l.readers, func(table *client.Table, key string) error {
		row, err := table.Get(ctx, key)
		if err == nil && (len(row.Cells) != 1 || row.Cells[0].Value != value) {
			err = fmt.Errorf("the value of %s came back changed", key)
		}
		return err
	})
}

func (l largeValues) value() string {
	value := make([]byte, model.MaxValueBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value) // it never fails
	for piece := range slices.Chunk(value, 64) {
		copy(piece, l.refrain)
	}
	return string(value)
}
