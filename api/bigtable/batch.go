package bigtable

import (
	"context"
	"errors"
	"slices"
	"sync"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"

	"github.com/tartandb/tartan/model"
)

// batch is the writes of one request. Their mutations are slices of one array, whose capacity is fixed at the start.
type batch struct {
	writes    []model.Write
	mutations []model.Mutation
	// generated points at the timestamps that a client library chose and that are not whole milliseconds.
	generated []generatedTimestamp
}

type generatedTimestamp struct {
	write     int
	timestamp *int64
}

// newBatch checks the limit that the store would, because it allocates by the count.
func newBatch(mutations int) (*batch, error) {
	if mutations > model.MaxMutations {
		return nil, invalid("request of %d mutations is over the limit of %d", mutations, model.MaxMutations)
	}
	b := batches.Get().(*batch)
	b.mutations = slices.Grow(b.mutations, mutations)
	return b, nil
}

// Batches are reused because a mutation takes about as much memory as a usual cell.
var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.writes)
	clear(b.mutations)
	*b = batch{writes: b.writes[:0], mutations: b.mutations[:0]}
	batches.Put(b)
}

// noteOrigin takes note of who chose the timestamp of the last mutation, whose write will be appended next.
func (b *batch) noteOrigin(origin bigtablepb.Mutation_TimestampOrigin) {
	switch m := &b.mutations[len(b.mutations)-1]; {
	case m.Timestamp <= 0 || origin == bigtablepb.Mutation_USER_SPECIFIED:
	case m.Timestamp%1000 == 0 && m.Kind == model.MutationSet: // most libraries do not say that they chose it
		*m = m.Rounded()
	case m.Timestamp%1000 != 0 && origin == bigtablepb.Mutation_CLIENT_AUTO_GENERATED:
		b.generated = append(b.generated, generatedTimestamp{len(b.writes), &m.Timestamp})
	}
}

// addAll translates and adds mutations, and returns them.
func (b *batch) addAll(mutations []*bigtablepb.Mutation) ([]model.Mutation, error) {
	first := len(b.mutations)
	for _, mutation := range mutations {
		m, err := mutationOf(mutation)
		if err != nil {
			return nil, err
		}
		b.mutations = append(b.mutations, m)
		b.noteOrigin(mutation.GetTimestampOrigin())
	}
	return b.mutations[first:], nil
}

// apply truncates generated timestamps only once the store has refused them. Asking first for the table's granularity
// would cost a trip to the catalog, and remembering it would be wrong once the table is dropped and created again.
func (b *batch) apply(ctx context.Context, store model.Store, table string) ([]model.WriteResult, error) {
	results, err := store.Write(ctx, table, b.writes)
	if err != nil {
		return nil, err
	}
	var positions []int
	var again []model.Write
	for _, g := range b.generated {
		if !errors.Is(results[g.write].Err, model.ErrInvalid) {
			continue
		}
		*g.timestamp -= *g.timestamp % 1000
		if len(positions) == 0 || positions[len(positions)-1] != g.write {
			positions, again = append(positions, g.write), append(again, b.writes[g.write])
		}
	}
	if len(again) == 0 {
		return results, nil
	}
	retried, err := store.Write(ctx, table, again)
	for i, position := range positions {
		if results[position].Err = err; err == nil {
			results[position] = retried[i]
		}
	}
	return results, nil
}

// applyOne adds the batch's only write and applies it. Its error is a status.
func (b *batch) applyOne(ctx context.Context, store model.Store, table string, write model.Write) (model.WriteResult, error) {
	b.writes = append(b.writes, write)
	results, err := b.apply(ctx, store, table)
	if err != nil {
		return model.WriteResult{}, statusError(err)
	}
	return results[0], statusError(results[0].Err)
}
