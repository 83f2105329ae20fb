package memtable

import (
	"runtime"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Spilled is a copy of a snapshot on disk. It stays reachable for as long as anything may read through it, so its maker can
// leave the files to runtime.AddCleanup.
type Spilled struct {
	// Open returns new readers of the copy.
	Open func() (layer.Cursor, layer.Tombstones, error)
}

// Spill lets go of the snapshot's memory. Its cursors go on in the copy from where they are. Its table must no longer change.
func (s *Snapshot) Spill(copied *Spilled) {
	s.spilled.Store(copied)
	s.chunks.Store(nil)
	s.tombstones.Store(nil)
}

// ascend visits the cells from key on, as chunks.
func (s *Spilled) ascend(key layer.Key, visit func(item) bool) error {
	defer runtime.KeepAlive(s)
	cursor, _, err := s.Open()
	if err != nil {
		return err
	}
	var taken []model.Cell
	var cells []Cell
	for head := cursor.Seek(key); head != nil; {
		row := head.Row
		if taken, head = cursor.Take(taken[:0], nil, chunkCells); head == nil && cursor.Err() != nil {
			break // and not pass the cells off as the end of their row
		}
		for _, cell := range taken {
			cells = append(cells, Cell{cell.Qualifier, cell.Timestamp, cell.Value})
		}
		for rest := cells; len(rest) > 0; {
			n := pieceOf(rest, chunkCells)
			end := layer.Key{Row: row, Qualifier: rest[n-1].Qualifier, Timestamp: rest[n-1].Timestamp}.Next()
			if n == len(rest) && (head == nil || head.Row != row) {
				end = layer.RowEnd(row)
			}
			if !visit(itemOf(newChunk(end, rest[:n]))) {
				return nil
			}
			rest = rest[n:]
		}
		cells = cells[:0]
	}
	return cursor.Err()
}

func (s *Spilled) before(key layer.Key) (layer.Key, bool, error) {
	defer runtime.KeepAlive(s)
	cursor, _, err := s.Open()
	if err != nil {
		return layer.Key{}, false, err
	}
	before, found := cursor.Before(key, 0)
	return before, found, cursor.Err()
}

func (s *Spilled) tombstoneAfter(key layer.Key) (layer.Span, bool, error) {
	defer runtime.KeepAlive(s)
	_, tombstones, err := s.Open()
	if err != nil {
		return layer.Span{}, false, err
	}
	return tombstones.After(key)
}
