package bigtable

import (
	"bytes"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
)

const (
	// batchBytes is the most in one ReadRows message, unless a single row is larger. For any larger message, gRPC clears
	// a 1 MiB buffer at each end.
	batchBytes = 32 << 10
	// wideRowBytes is the size past which a row needs room at the gate, and goes in several messages if the client allows.
	wideRowBytes = 1 << 20
	// keptBufferBytes is the largest buffer that is used again.
	keptBufferBytes = 4 * batchBytes
)

// rowStream sends a read's rows to the client, in batches of whole rows.
type rowStream struct {
	gate        *admission.Gate
	relay       flow.Relay[mem.BufferSlice]
	chunks      chunkEncoder
	whole       int // bytes of chunks that belong to finished rows
	rows, cells int64

	// The last cell of a piece waits, since only the next piece tells whether it ends the row.
	waiting    model.Cell
	hasWaiting bool

	// A row that outgrows a batch is gathered in parts, so that it is never copied whole.
	parts     mem.BufferSlice
	partBytes int
	room      admission.Reservation
}

var rowStreams = sync.Pool{New: func() any { return new(rowStream) }}

func newRowStream(stream grpc.ServerStream, gate *admission.Gate) *rowStream {
	s := rowStreams.Get().(*rowStream)
	s.relay.Stream, s.gate = stream, gate
	return s
}

func (s *rowStream) release() {
	s.dropRow()
	_ = s.relay.Finish() // only a panic leaves it running
	*s = rowStream{chunks: chunkEncoder{encoded: s.chunks.encoded[:0]}}
	rowStreams.Put(s)
}

// add takes a row, a piece of one, or a report of progress.
func (s *rowStream) add(row model.Row) error {
	if len(row.Cells) == 0 && !s.hasWaiting {
		if row.Partial {
			return nil
		}
		return s.reportProgress(row.Key)
	}
	s.cells += int64(len(row.Cells))
	var last *model.Cell
	if s.hasWaiting {
		last = &s.waiting
	}
	for i := range row.Cells {
		if last != nil {
			if err := s.addCell(row.Key, last, false); err != nil {
				return err
			}
		}
		last = &row.Cells[i]
	}
	if row.Partial {
		s.waiting, s.hasWaiting = *last, true
		return nil
	}
	if err := s.addCell(row.Key, last, true); err != nil {
		return err
	}
	return s.finishRow()
}

func (s *rowStream) addCell(key string, cell *model.Cell, commit bool) error {
	if len(s.chunks.encoded)-s.whole+len(cell.Value) > batchBytes {
		if err := s.makeRoom(key, len(cell.Value)); err != nil {
			return err
		}
		if len(cell.Value) > chunkValueBytes && acceptsSplitRows(s.relay.Stream.Context()) {
			s.chunks.addInPieces(key, cell, commit)
			return nil
		}
	}
	s.chunks.add(key, cell, commit)
	return nil
}

// makeRoom sets aside what there is of a row that outgrows a batch, before it takes a value of this size. The limit
// spares a row of one cell, so a filter can reach any.
func (s *rowStream) makeRoom(key string, size int) error {
	if err := s.flush(); err != nil {
		return err
	}
	s.setAside()
	size += s.partBytes
	if limit := min(2*s.gate.MaxBytes(), model.MaxRowBytes); s.partBytes > 0 && int64(size) > limit {
		return rowTooLarge(key, limit)
	}
	if size > wideRowBytes {
		return s.gate.Grow(s.relay.Stream.Context(), &s.room, int64(size))
	}
	return nil
}

func (s *rowStream) setAside() {
	part := s.chunks.encoded
	if cap(part) > keptBufferBytes {
		s.chunks.encoded = nil
	} else {
		s.chunks.encoded, part = part[:0], bytes.Clone(part)
	}
	if len(part) > 0 {
		s.parts, s.partBytes = append(s.parts, mem.SliceBuffer(part)), s.partBytes+len(part)
	}
}

func (s *rowStream) dropRow() {
	s.room.Release()
	s.parts, s.partBytes = nil, 0
}

func (s *rowStream) finishRow() error {
	s.rows++
	s.waiting, s.hasWaiting = model.Cell{}, false
	if len(s.parts) == 0 && len(s.chunks.encoded)-s.whole <= batchBytes {
		var err error
		if len(s.chunks.encoded) > batchBytes {
			err = s.flush()
		}
		if err == nil {
			s.whole = len(s.chunks.encoded)
		}
		return err
	}
	defer s.dropRow()
	if err := s.flush(); err != nil {
		return err
	}
	switch s.setAside(); {
	case s.partBytes <= wideRowBytes:
		return s.relay.Pass(s.parts, s.gate.Patience())
	case acceptsSplitRows(s.relay.Stream.Context()):
		return flow.SendLarge(&s.relay, s.gate, cutIntoMessages(s.parts)...)
	}
	return flow.SendLarge(&s.relay, s.gate, s.parts)
}

// takeWhole returns the finished rows as a message.
func (s *rowStream) takeWhole() mem.BufferSlice {
	encoded := s.chunks.encoded
	message := mem.BufferSlice{mem.Copy(encoded[:s.whole], mem.DefaultBufferPool())}
	s.chunks.encoded, s.whole = encoded[:copy(encoded, encoded[s.whole:])], 0
	return message
}

// flush sends the finished rows.
func (s *rowStream) flush() error {
	if s.whole == 0 {
		return nil
	}
	return s.relay.Pass(s.takeWhole(), s.gate.Patience())
}

// finish sends the finished rows once the read has ended. It waits as long as the client does, with little in hand.
func (s *rowStream) finish() error {
	if s.dropRow(); s.whole == 0 {
		return s.relay.Finish()
	}
	return s.relay.Finish(s.takeWhole())
}

func (s *rowStream) reportProgress(key string) error {
	if err := s.flush(); err != nil || !acceptsLastScannedKey(s.relay.Stream.Context()) {
		return err
	}
	return s.relay.Pass(mem.BufferSlice{mem.SliceBuffer(appendText(nil, tagLastKey, key))}, s.gate.Patience())
}
