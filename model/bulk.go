package model

import (
	"context"
	"slices"
)

// Bulk loads many rows at once.
type Bulk interface {
	// Ingest stores blocks of rows in turn, and returns once they are durable. It has the effect of writing their rows, but
	// mostly goes straight to SSTables. It is quickest for megabytes at a time, in blocks whose keys ascend.
	//
	// Each row is stored whole or not at all. After an error, any of the rows may have been stored. A store may repeat a
	// part of the call after a failover, which gives a cell at the server's time a second version with the same value.
	Ingest(ctx context.Context, table string, blocks []Block) error
}

// Block is some rows in order of key, encoded as docs/formats/batch.md describes. A client.Loader makes them.
type Block struct {
	First, Last string // keys
	Columnar    bool   // Data is columns; otherwise it is a batch of writes, each of which passes CheckRepeatable
	Data        string
}

// Range returns the smallest range that holds the block's rows.
func (b *Block) Range() Range { return Range{Start: b.First, End: After(b.Last)} }

// CheckRepeatable refuses a write that does more than set and delete, since a bulk load may apply it twice.
func (w *Write) CheckRepeatable() error {
	computes := func(m Mutation) bool {
		return m.Kind != MutationSet && m.Kind != MutationDeleteRow && m.Kind != MutationDeleteColumns && m.Kind != MutationDeleteVersions
	}
	if w.If != nil || w.Token != "" || slices.ContainsFunc(w.Mutations, computes) {
		return ErrInvalid.Errorf("a bulk load can only set and delete, with no condition or token")
	}
	return nil
}
