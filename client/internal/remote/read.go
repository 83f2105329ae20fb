package remote

import (
	"context"
	"sync"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/resume"
	"github.com/tartandb/tartan/wire"
)

// smallReadRows is the most rows that a read may ask for and still try a pipeline.
const smallReadRows = 32

var rowDecoders = sync.Pool{New: func() any { return new(codec.RowDecoder) }}

// Read resumes after a failure between rows, unless the read is OneInstant. A failure between the pieces of a row is an
// error, since the rest of that row would be from another instant.
func (s *Store) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return s.ReadRestartingRows(ctx, table, read, yield, nil)
}

// ReadRestartingRows is Read for a caller that can take back the pieces of an unfinished row. After a failure between
// pieces it calls restart, and then yields that row from its beginning.
func (s *Store) ReadRestartingRows(ctx context.Context, table string, read model.Read, yield func(model.Row) error, restart func()) (model.ReadStats, error) {
	decoder := rowDecoders.Get().(*codec.RowDecoder)
	defer rowDecoders.Put(decoder)
	// With no columns, validation needs no schema. It comes first because Normalized drops a range that is upside down.
	if err := (&model.Read{Keys: read.Keys, Ranges: read.Ranges}).Validate(nil); err != nil {
		return model.ReadStats{}, err
	}
	read, chosen := read.Normalized()
	if !chosen {
		read.Ranges = []model.Range{{Start: "\x00", End: "\x00"}} // the server still checks the table and the columns
	}
	if isSmall(&read) {
		reply, err := s.get(ctx, table, &read)
		if err != nil {
			return model.ReadStats{}, err
		}
		if !reply.Overflow {
			stats := model.ReadStats{RowsSeen: reply.RowsSeen, CellsSeen: reply.CellsSeen, BytesRead: reply.BytesRead}
			return stats, decoder.Decode(codec.String(reply.Body), yield)
		}
	}
	c := scan{store: s, table: table, decoder: decoder, rest: resume.NewScan(read, yield, restart)}
	err := c.run(ctx)
	return c.stats, err
}

// isSmall reports whether a Normalized read is likely to be quick and to fit in one reply.
func isSmall(read *model.Read) bool {
	if len(read.Keys) > 0 {
		return len(read.Keys) <= smallReadRows
	}
	return read.Limit > 0 && read.Limit <= smallReadRows && read.Filter.Kind == model.FilterPassAll && read.Where == nil &&
		!read.Progress
}

func (s *Store) get(ctx context.Context, table string, read *model.Read) (reply *wire.Reply, err error) {
	body := codec.AppendRead(make([]byte, 0, 64), read)
	if len(body) > wire.PipelineBodyBytes {
		return &wire.Reply{Overflow: true}, nil
	}
	err = s.retry(ctx, func() error {
		e := s.cluster.node(s.cluster.leaders(table).at(resume.Start(read)).leader)
		reply, _, err = e.reads.call(ctx, table, body)
		return e.outcome(ctx, reply, err)
	})
	return reply, err
}
