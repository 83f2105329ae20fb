package result

import (
	"errors"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
)

// ErrEnough says that LIMIT has been reached, so the work that feeds a result can stop.
var ErrEnough = errors.New("the result is complete")

// The most that one batch holds, unless it is a single row.
const (
	batchFields = 8 << 10
	batchBytes  = 256 << 10
)

// Delivery applies OFFSET and LIMIT to encoded rows that come in order, and yields them in batches.
type Delivery struct {
	names      []string
	skip, left int64
	yield      func(model.QueryBatch) error
	fields     []model.Value // of the rows that wait
	bytes      int
	started    bool
}

// NewDelivery returns the delivery of a plan's result.
func NewDelivery(p *plan.Plan, yield func(model.QueryBatch) error) *Delivery {
	return &Delivery{names: p.Names, skip: p.Offset, left: p.Limit, yield: yield}
}

// Add takes any number of whole rows. It returns ErrEnough once no more are wanted.
func (d *Delivery) Add(rows string) error {
	for r := codec.NewReader(rows); r.Len() > 0 && d.left > 0; {
		start, before := len(d.fields), r.Len()
		d.fields = slices.Grow(d.fields, len(d.names))[:start+len(d.names)]
		failure := readRow(r, d.fields[start:])
		switch {
		case r.Err() != nil || len(d.names) == 0:
			return model.ErrInternal.Errorf("another node sent a %w", errMalformed)
		case d.skip > 0:
			d.skip, d.fields = d.skip-1, d.fields[:start]
			continue
		case failure != nil:
			return failure
		}
		d.left, d.bytes = d.left-1, d.bytes+before-r.Len()
		if len(d.fields) >= batchFields || d.bytes >= batchBytes {
			if err := d.Flush(); err != nil {
				return err
			}
		}
	}
	if d.left == 0 {
		return ErrEnough
	}
	return nil
}

// Flush yields the rows that wait, if there are any.
func (d *Delivery) Flush() error {
	if len(d.fields) == 0 {
		return nil
	}
	rows := slices.AppendSeq(make([][]model.Value, 0, len(d.fields)/len(d.names)), slices.Chunk(d.fields, len(d.names)))
	room := 0 // a batch of one row may well be the last
	if len(rows) > 1 {
		room = len(d.fields) + len(d.fields)/8
	}
	d.fields, d.bytes, d.started = make([]model.Value, 0, room), 0, true
	return d.yield(model.QueryBatch{Columns: d.names, Rows: rows})
}

// Finish yields the rows that wait, or the names alone if there never was a row.
func (d *Delivery) Finish() error {
	if !d.started && len(d.fields) == 0 {
		return d.yield(model.QueryBatch{Columns: d.names})
	}
	return d.Flush()
}
