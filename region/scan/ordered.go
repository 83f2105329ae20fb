package scan

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable/column"
)

// readOrdered yields all the rows in a range, in order.
func (r *reader) readOrdered(keys model.Range) error {
	pieces, yield := r.drivingPieces(keys), r.yield
	if len(pieces) == 0 && !r.request.Reverse {
		return r.readLoose(keys)
	}
	var batches []*Batch
	r.yield = func(b *Batch) error {
		batches = append(batches, b)
		return nil
	}
	for _, p := range pieces {
		if err := r.readPiece(p, clip(r.ranges, keys)); err != nil {
			return err
		}
	}
	err := r.readLoose(keys)
	if err == nil && len(pieces) > 0 && len(batches) > 1 {
		batches, err = r.interleave(batches)
	}
	if r.request.Reverse {
		slices.Reverse(batches)
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		err = yield(batches[i])
	}
	return err
}

// pick is a row of another batch.
type pick struct {
	key   string
	batch *Batch
	row   int
}

// interleave returns batches that hold the live rows of others in order of key.
func (r *reader) interleave(batches []*Batch) (ordered []*Batch, err error) {
	var picks []pick
	for _, b := range batches {
		if err := b.narrow(everyColumn); err != nil {
			return nil, err
		}
		if b.Live.Empty() {
			continue
		}
		keys, err := b.Keys()
		if err != nil {
			return nil, err
		}
		for row := range b.Live.All() {
			picks = append(picks, pick{keys.Plain.At(row), b, row})
		}
	}
	slices.SortFunc(picks, func(a, b pick) int { return strings.Compare(a.key, b.key) })
	for some := range slices.Chunk(picks, maxMergedRows) {
		ordered = append(ordered, r.newBatch(len(some), column.FullBitmap(len(some)), pickedSource(some)))
	}
	return ordered, nil
}

type pickedSource []pick

func (s pickedSource) vector(col int) (*column.Vector, error) {
	picked := newPickedValues(len(s))
	for row, p := range s {
		v, err := p.batch.Vector(col)
		if err != nil {
			return nil, err
		}
		picked.offer(row, v, p.row)
	}
	return picked.build(), nil
}

func (s pickedSource) keys() (*column.Vector, error) {
	keys := make([]string, len(s))
	for row, p := range s {
		keys[row] = p.key
	}
	return column.Sorted(column.NewStrings(keys)), nil
}

func (s pickedSource) stats(int) *column.Stats { return nil }
