package client

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
)

// Apply changes one row, all or none, and returns once the change is durable.
func (t *Table) Apply(ctx context.Context, key string, mutations ...Mutation) error {
	_, err := t.Write(ctx, Write{Key: key, Mutations: mutations})
	return err
}

// applyAny is Apply that takes an empty list too.
func (t *Table) applyAny(ctx context.Context, key string, mutations []Mutation) error {
	if len(mutations) == 0 {
		return nil
	}
	return t.Apply(ctx, key, mutations...)
}

// ApplyIf is Apply if the row meets the condition at that instant. It reports whether it did.
func (t *Table) ApplyIf(ctx context.Context, key string, condition *Condition, mutations ...Mutation) (applied bool, err error) {
	result, err := t.Write(ctx, Write{Key: key, If: condition, Mutations: mutations})
	return result.Matched, err
}

// Increment adds to a counter kept as decimal text, and returns its new value. A missing counter starts from zero.
func (t *Table) Increment(ctx context.Context, key, family, qualifier string, delta int64) (int64, error) {
	result, err := t.Write(ctx, Write{Key: key, Mutations: []Mutation{Increment(family, qualifier, delta)}})
	if err != nil {
		return 0, err
	}
	value, _ := Row{Cells: result.Cells}.Value(family, qualifier)
	return strconv.ParseInt(value, 10, 64)
}

// Delete removes a row. Removing one that does not exist is not an error.
func (t *Table) Delete(ctx context.Context, key string) error { return t.Apply(ctx, key, DeleteRow()) }

// DeleteRange removes the rows in keys, atomically in each region. It refuses the range of all keys, which is what an
// empty prefix or a forgotten field gives: that takes DeleteAll. Both need the admin scope, and a protected table refuses them.
func (t *Table) DeleteRange(ctx context.Context, keys Range) error {
	if keys == (Range{}) {
		return ErrInvalid.Errorf("the range holds every key; to empty table %q, call DeleteAll", t.name)
	}
	return t.store.DeleteRange(ctx, t.name, keys)
}

// DeleteAll removes every row, and keeps the table.
func (t *Table) DeleteAll(ctx context.Context) error {
	return t.store.DeleteRange(ctx, t.name, Range{})
}

// Write is the general form of a change to one row, with a condition, an else branch and a token.
func (t *Table) Write(ctx context.Context, write Write) (WriteResult, error) {
	results, err := t.WriteBatch(ctx, []Write{write})
	if err != nil {
		return WriteResult{Err: err}, err
	}
	return results[0], results[0].Err
}

// WriteBatch changes many rows in one call. Each row succeeds or fails alone, so check every result's Err; an error from
// WriteBatch itself means that nothing was written. For more rows than fit in memory or in a request, use a BulkWriter.
func (t *Table) WriteBatch(ctx context.Context, writes []Write) ([]WriteResult, error) {
	if t.tokens {
		writes = slices.Clone(writes)
		for i := range writes {
			if writes[i].Token == "" {
				writes[i].Token = rand.Text()
			}
		}
	}
	return t.store.Write(ctx, t.name, writes)
}

// WithTokens returns a handle that gives each write a random Write.Token. When a connection breaks under such a write,
// the client sends it again instead of returning ErrOutcomeUnknown, and it still applies only once. The row stores each
// token for 15 minutes.
func (t *Table) WithTokens() *Table {
	return &Table{store: t.store, counters: t.counters, name: t.name, tokens: true}
}
