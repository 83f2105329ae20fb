package native

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/wire"
)

var (
	rowEncoders = sync.Pool{New: func() any { return new(codec.RowEncoder) }}
	errOverflow = errors.New("the rows are too large for a pipeline")
)

// get answers a read whose rows are expected to fit in one reply.
func (s *service) get(ctx context.Context, table string, body []byte) *wire.Reply {
	read, err := codec.DecodeRead(codec.String(body))
	if err != nil {
		return wire.Refusal(malformed(err))
	}
	encoder := rowEncoders.Get().(*codec.RowEncoder)
	defer rowEncoders.Put(encoder)
	stats, err := s.store.Read(ctx, table, read, func(row model.Row) error {
		size := row.Size()
		if encoder.Len()+size > wire.PipelineBodyBytes {
			return errOverflow
		}
		if encoder.Len() == 0 {
			encoder.Reset(make([]byte, 0, size+32)) // usually enough for a lone row's lengths and first timestamp
		}
		encoder.Add(row)
		return nil
	})
	rows := encoder.Take()
	switch {
	case errors.Is(err, errOverflow):
		return &wire.Reply{Overflow: true}
	case err != nil:
		return wire.Refusal(err)
	}
	return &wire.Reply{Body: rows, RowsSeen: stats.RowsSeen, CellsSeen: stats.CellsSeen, BytesRead: stats.BytesRead}
}

// scanBuffers are filled in turn: one while the other is being sent.
type scanBuffers [2][wire.BatchBytes + 1024]byte

var scanBufferPool = sync.Pool{New: func() any { return new(scanBuffers) }}

// scan packs the rows of one read into responses.
type scan struct {
	service    *service
	relay      flow.Relay[*wire.ReadResponse]
	encoder    codec.RowEncoder
	buffers    *scanBuffers
	passed     int
	oneInstant bool
	midRow     bool // the last Row added was Partial
}

func (s *service) Read(request *wire.ReadRequest, stream grpc.ServerStreamingServer[wire.ReadResponse]) error {
	read, err := codec.DecodeRead(codec.String(request.Read))
	if err != nil {
		return wire.ToStatus(malformed(err))
	}
	ctx, cancel := beforeDeadline(stream.Context())
	defer cancel()
	c := &scan{service: s, buffers: scanBufferPool.Get().(*scanBuffers), oneInstant: read.OneInstant}
	c.relay.Stream = stream
	c.encoder.Reset(c.buffers[0][:0])
	stats, err := s.store.Read(ctx, request.Table, read, c.add)

	// The rows before a failure are good, and a client that resumes need not read them again.
	last := &wire.ReadResponse{Rows: c.encoder.Take()}
	if err == nil {
		last.Stats = wire.FromReadStats(stats)
	}
	sendErr := c.relay.Finish(last)
	scanBufferPool.Put(c.buffers)
	return wire.ToStatus(cmp.Or(sendErr, err))
}

func (c *scan) add(row model.Row) error {
	if c.encoder.Len() > 0 && c.encoder.Len()+row.Size() > wire.BatchBytes {
		if err := c.flush(); err != nil {
			return err
		}
	}
	c.encoder.Add(row)
	progress := len(row.Cells) == 0 && !c.midRow
	c.midRow = row.Partial
	if c.encoder.Len() >= layer.HugeValueBytes { // the read's turn lasts until this returns, and should cover the copy too
		defer c.relay.Linger(&wire.ReadResponse{})
		return c.flush()
	}
	if progress { // the next row may be long in coming
		return c.flush()
	}
	return nil
}

func (c *scan) flush() error {
	patience := c.service.gate.Patience()
	if c.oneInstant || c.midRow {
		patience *= unresumablePatience
	}
	if err := c.relay.Pass(&wire.ReadResponse{Rows: c.encoder.Take()}, patience); err != nil {
		return err
	}
	c.passed++
	c.encoder.Reset(c.buffers[c.passed%2][:0])
	return nil
}
