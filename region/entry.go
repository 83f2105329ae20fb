package region

import (
	"encoding/binary"
	"encoding/json"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
)

// An entry's data is a kind, the proposer's clock and a body. See docs/formats/log.md.
type entryKind byte

const (
	entryWrites  entryKind = 1 // the body is writes in the batch encoding; with none, the entry only moves the clock
	entryCommand entryKind = 2 // the body is a command in JSON

	entryHeaderBytes = 1 + 8
)

// A command is anything in the log other than writes. Exactly one field is set.
type command struct {
	DeleteRange *model.Range  `json:"delete_range,omitempty"`
	Schema      *model.Table  `json:"schema,omitempty"`
	Split       *splitCommand `json:"split,omitempty"`
	Change      *Change       `json:"change,omitempty"` // travels as the context of Raft's ConfChange
	Checkpoint  bool          `json:"checkpoint,omitempty"`
}

func appendEntryHeader(dst []byte, kind entryKind, time int64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, byte(kind)), uint64(time))
}

func parseEntry(data []byte) (kind entryKind, time int64, body []byte, err error) {
	if len(data) < entryHeaderBytes {
		return 0, 0, nil, model.ErrCorrupt.Errorf("it has only %d bytes", len(data))
	}
	kind = entryKind(data[0])
	if kind != entryWrites && kind != entryCommand {
		return 0, 0, nil, model.ErrCorrupt.Errorf("its kind %d is unknown", kind)
	}
	return kind, int64(binary.BigEndian.Uint64(data[1:])), data[entryHeaderBytes:], nil
}

func holdsWrites(entry *raftpb.Entry) bool {
	return entry.GetType() == raftpb.EntryNormal && len(entry.Data) > entryHeaderBytes && entryKind(entry.Data[0]) == entryWrites
}

// mustJSON encodes one of this package's own types, which cannot fail.
func mustJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
