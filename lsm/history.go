package lsm

// This file records what entries do to a table that has a history.
//
// The records are the cells of a hidden family, so flushes, snapshots and replays carry them like any other data. Their row is
// the clock and their qualifier is the key, which makes the family grow only at its end and expire only at its start:
//
//	row (clock)   qualifier   value
//	500           alice       set info:n = 2 at 500      an entry that incremented alice and deleted bob
//	500           bob         delete the row
//	730           c           delete the rows [c, f)
//
// A region's clock only rises, and each half of a split goes on from it. So "the changes to these keys after this time" has one
// answer, whichever region holds the keys by now, and a reader needs to know nothing of splits and merges. Both halves of a split
// get all the files, from which compaction then drops the other half's records.

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// historyID is the id of the family of records. Its files are not bounded by the tree's keys.
const historyID = math.MaxUint32

var historyFamily = model.Family{ID: historyID, Name: model.HistoryUsage, Layout: model.LayoutRow, Compression: model.CompressionFast}

// History says which changes a tree can give.
type History struct {
	Floor   int64 `json:"floor,omitempty"`   // every change after it is kept
	Oldest  int64 `json:"oldest,omitempty"`  // the time of the first record that there was
	Newest  int64 `json:"newest,omitempty"`  // the time of the last record
	Rewound int64 `json:"rewound,omitempty"` // the time to which the clock was last set back
}

// HistoryStep is the unit in which a history of some length expires. A record is kept for between one and two steps more than
// that length, so a reader's position may lag by a step.
func HistoryStep(length time.Duration) time.Duration { return length / 16 }

// expire raises the floor. It does so only past records, so a position is not too old unless some change after it has gone.
func (h *History) expire(clock int64, table *model.Table) {
	length := table.History
	if length == 0 || h.Newest <= h.Floor {
		return
	}
	step := HistoryStep(length).Microseconds()
	if floor := clock - length.Microseconds() - step; floor-floor%step >= h.Oldest {
		h.Floor = max(h.Floor, min(floor-floor%step, h.Newest, cmp.Or(table.HistoryFloor, h.Newest)))
	}
}

// check is an error unless every change after a time is kept. A reader says which is the last rewind that it knows of.
func (h *History) check(table *model.Table, after, rewound int64) error {
	switch {
	case table.History == 0:
		return table.CheckHistory()
	case h.Rewound > rewound:
		return model.ErrFailedPrecondition.Errorf("the clock of table %q was set back at %s, which ended its history; start again from a copy",
			table.Name, model.FormatTime(h.Rewound))
	case after < h.Floor:
		return model.ErrFailedPrecondition.Errorf("the stream's position, %s, is too old: table %q has only the changes after %s; start again from a copy",
			model.FormatTime(after), table.Name, model.FormatTime(h.Floor))
	}
	return nil
}

// MergedHistory returns the History of a tree that has the records of two, the layers of one above those of the other.
func MergedHistory(a, b *Manifest) History {
	x, y := &a.History, &b.History
	merged := History{
		Floor: max(x.Floor, y.Floor), Oldest: min(cmp.Or(x.Oldest, y.Oldest), cmp.Or(y.Oldest, x.Oldest)),
		Newest: max(x.Newest, y.Newest), Rewound: max(x.Rewound, y.Rewound),
	}
	for _, f := range slices.Concat(a.Families, b.Families) {
		for _, l := range f.Layers {
			// The tombstone of a rewind that has not been compacted yet could hide the other tree's records.
			if f.ID == historyID && slices.ContainsFunc(l.Files, func(file family.FileMeta) bool { return file.Tombstones > 0 }) {
				merged.Floor = max(a.Clock, b.Clock)
			}
		}
	}
	return merged
}

// record is a change as a history stores it.
type record struct {
	time int64
	key  string // of the row, or the start of the range
	kind model.ChangeKind
	body string
}

func (r *record) size() int { return len(r.key) + len(r.body) + 128 }

func (r *record) decode(decoder *codec.ChangeDecoder) (model.Change, error) {
	change := model.Change{Kind: r.kind, Timestamp: r.time}
	if r.kind == model.ChangeRow {
		change.Key = r.key
	}
	err := decoder.DecodeBody(&change, r.body)
	return change, err
}

// A write can be larger than a cell may be, so a record's body is cut into pieces, which are the versions of its column. A
// piece's timestamp holds the record's kind, and below that the number of pieces that follow.
const (
	recordPieceBytes = memtable.SharedValueBytes / 2
	pieceBits        = 16
)

func pieceOf(cell *model.Cell) (kind model.ChangeKind, last bool) {
	return model.ChangeKind(cell.Timestamp >> pieceBits), cell.Timestamp%(1<<pieceBits) == 0
}

func historyRow(time int64) string { return encodeInt64(time) }

// recorder gathers the records of one entry.
type recorder struct {
	records []record
	cells   []memtable.Cell
	buffer  []byte // that the last bodies are in; only its spare capacity is ever written
}

const recorderBufferBytes = 64 << 10

// record notes a change at the present clock. The table must have a history.
func (d *draft) record(change *model.Change) {
	r, size := &d.recorder, 0
	for i := range change.Mutations {
		size += change.Mutations[i].Size() + 8
	}
	if cap(r.buffer) < size {
		r.buffer = make([]byte, 0, max(size, min(4*size, recorderBufferBytes)))
	}
	body := codec.AppendChangeBody(r.buffer, change)
	if r.buffer = body[len(body):]; len(body) > recorderBufferBytes {
		r.buffer = nil
	}
	r.records = append(r.records, record{d.clock, cmp.Or(change.Key, change.Keys.Start), change.Kind, codec.String(body)})
}

// recordSchema is called once the draft has a new schema in place of an old one.
func (d *draft) recordSchema(old *model.Table) {
	if old.History == 0 || d.schema.History == 0 {
		if old.History != d.schema.History {
			d.history.Floor = d.clock
		}
		return
	}
	if old.HistoryFloor != d.schema.HistoryFloor && old.Equal(*d.schema) && old.LastFamilyID == d.schema.LastFamilyID {
		return // of no interest to a reader
	}
	change := model.Change{Kind: model.ChangeSchema, Keys: d.keys, Schema: d.schema}
	for _, f := range old.Families {
		if kept, err := d.schema.Family(f.Name); err != nil || kept.ID != f.ID {
			change.Dropped = append(change.Dropped, f.Name)
		}
	}
	d.record(&change)
}

// restartHistory is called once the clock has been set back. The times that follow would not be in order with the records so far.
func (d *draft) restartHistory() (bytes int64) {
	d.history = History{Floor: d.clock, Rewound: d.clock}
	return d.erase(d.historyStack(), layer.Rows(model.Range{}))
}

func (d *draft) historyStack() int { return len(d.stacks) - 2 }

// storeRecords ends an entry. It puts its records in the memtable, and returns them in order, with the memory that they took.
// The caller clears them.
func (d *draft) storeRecords() (records []record, bytes int64) {
	r := &d.recorder
	records, r.records = r.records, r.records[:0]
	d.history.expire(d.clock, d.schema)
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.time, b.time), strings.Compare(a.key, b.key)) })
	for i := range records {
		next := &records[i]
		for body := next.body; body != ""; {
			piece := body[:min(len(body), recordPieceBytes)]
			body = body[len(piece):]
			following := (len(body) + recordPieceBytes - 1) / recordPieceBytes
			r.cells = append(r.cells, memtable.Cell{Qualifier: next.key, Timestamp: int64(next.kind)<<pieceBits + int64(following), Value: piece})
		}
		if i+1 == len(records) || records[i+1].time != next.time {
			bytes += d.tables[d.historyStack()].Put(historyRow(next.time), r.cells, &historyFamily.Rule)
			clear(r.cells)
			r.cells, d.history.Oldest, d.history.Newest = r.cells[:0], cmp.Or(d.history.Oldest, next.time), next.time
		}
	}
	return records, bytes
}

// keepHistory makes a flush or a compaction of records drop those that have expired, and those of other regions' rows.
func keepHistory(input *compaction.Input, header *Manifest) {
	keys := header.Range
	input.Keys = model.Range{Start: historyRow(header.History.Floor + 1)}
	input.Drops = func(cell model.Cell) bool {
		kind, _ := pieceOf(&cell)
		return kind == model.ChangeRow && !keys.Contains(cell.Qualifier)
	}
}

// halfOfHistory returns the layers of records for one half of a split, with every file marked to be rewritten.
func halfOfHistory(layers []family.Layer) (half []family.Layer) {
	for _, l := range layers {
		var files []*family.File
		for _, file := range l.Run.Files {
			part := *file
			part.OwnBytes, part.Shape = file.OwnBytes/2+1, 0
			files = append(files, &part)
		}
		half = append(half, family.RunOf(files)...)
	}
	return half
}

// historyBytes returns the space that the records take on disk.
func (s *fileSet) historyBytes() (bytes int64) {
	for _, l := range s.layers[historyID] {
		bytes += l.Run.Bytes()
	}
	return bytes
}
