package bigtable

import (
	"sync"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"

	"github.com/tartandb/tartan/model"
)

const (
	// batchBytes is the most in one ReadRows message, unless a single row is larger: the Go client fails on a row that
	// is split across messages. For any larger message, gRPC clears a 1 MiB buffer at each end.
	batchBytes = 32 << 10
	// keptBufferBytes is the largest buffer that outlives its read.
	keptBufferBytes = 1 << 20
)

// rowStream sends a read's rows to the client, in batches of whole rows.
type rowStream struct {
	stream      bigtablepb.Bigtable_ReadRowsServer
	response    bigtablepb.ReadRowsResponse // carries each batch, already encoded
	chunks      chunkEncoder
	whole       int // bytes of chunks that belong to finished rows
	rows, cells int64

	// The last cell of a piece waits, since only the next piece tells whether it ends the row.
	waiting    model.Cell
	hasWaiting bool
	rowBytes   int
}

var rowStreams = sync.Pool{New: func() any { return new(rowStream) }}

func newRowStream(stream bigtablepb.Bigtable_ReadRowsServer) *rowStream {
	s := rowStreams.Get().(*rowStream)
	s.stream = stream
	return s
}

func (s *rowStream) release() {
	if buffer := s.chunks.encoded; cap(buffer) <= keptBufferBytes {
		*s = rowStream{chunks: chunkEncoder{encoded: buffer[:0]}}
		rowStreams.Put(s)
	}
}

// add takes a row, a piece of one, or a report of progress.
func (s *rowStream) add(row model.Row) error {
	if len(row.Cells) == 0 && !s.hasWaiting {
		if row.Partial {
			return nil
		}
		return s.reportProgress(row.Key)
	}
	for i := range row.Cells {
		if s.rowBytes += row.Cells[i].Size(); s.rowBytes > model.MaxRowBytes {
			return model.ErrFailedPrecondition.Errorf("row %s is over the limit of %d bytes for one read; use a filter to read it in parts",
				model.Quote(row.Key), model.MaxRowBytes)
		}
	}
	s.cells += int64(len(row.Cells))
	last := &s.waiting
	if n := len(row.Cells); n > 0 {
		if s.hasWaiting {
			s.chunks.add(row.Key, &s.waiting, false)
		}
		for i := range n - 1 {
			s.chunks.add(row.Key, &row.Cells[i], false)
		}
		last = &row.Cells[n-1]
	}
	if row.Partial {
		s.waiting, s.hasWaiting = *last, true
		return nil
	}
	s.chunks.add(row.Key, last, true)
	return s.finishRow()
}

func (s *rowStream) finishRow() error {
	s.rows++
	s.hasWaiting, s.rowBytes = false, 0
	if len(s.chunks.encoded) > batchBytes {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if s.whole = len(s.chunks.encoded); s.whole > batchBytes {
		return s.flush()
	}
	return nil
}

// flush sends the finished rows.
func (s *rowStream) flush() error {
	if s.whole == 0 {
		return nil
	}
	encoded := s.chunks.encoded
	// A message's unknown fields are written out as they are, and Send has copied them when it returns.
	s.response.ProtoReflect().SetUnknown(encoded[:s.whole])
	err := s.stream.Send(&s.response)
	s.chunks.encoded, s.whole = encoded[:copy(encoded, encoded[s.whole:])], 0
	return err
}

func (s *rowStream) reportProgress(key string) error {
	if err := s.flush(); err != nil || !acceptsLastScannedKey(s.stream.Context()) {
		return err
	}
	return s.stream.Send(&bigtablepb.ReadRowsResponse{LastScannedRowKey: []byte(key)})
}
