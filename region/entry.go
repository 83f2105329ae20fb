package region

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
)

// entryKind is the first byte of an entry's data. The proposer's clock and a body follow. See docs/formats/log.md.
//
// The numbers are stored, so they never change. A new command takes the next one, and a line in since.
type entryKind byte

const (
	entryWritesV1 entryKind = 1 // writes in the batch encoding, applied by the rules of version 1
	entryCommand  entryKind = 2 // a command in JSON
	entryWrites   entryKind = 3 // writes in the batch encoding; with none, the entry only moves the clock
	entryRewind   entryKind = 4 // no body; sets the region's clock back to the proposer's
	entryCut      entryKind = 7 // a cutCommand in JSON
	entryIngest   entryKind = 5 // SSTables, as lsm.Tree.Load makes them

	// The body of these is a descriptor in JSON. See MergeStep.
	entryFreeze  entryKind = 10
	entryMerge   entryKind = 11
	entryThaw    entryKind = 12
	entryCallOff entryKind = 13

	entryHeaderBytes = 1 + 8
)

// since returns the first cluster version whose nodes all know the kind, or 0 if this binary does not.
func (k entryKind) since() version.Cluster {
	switch k {
	case entryWritesV1, entryCommand:
		return version.V1
	case entryWrites, entryCut, entryIngest, entryRewind:
		return version.V2
	case entryFreeze, entryMerge, entryThaw, entryCallOff:
		return version.V2
	}
	return 0
}

func (k entryKind) isWrites() bool { return k == entryWrites || k == entryWritesV1 || k == entryIngest }

// writesKind returns the newest kind for writes that a cluster allows.
func writesKind(gate *version.Gate) entryKind {
	if gate.Allows(entryWrites.since()) {
		return entryWrites
	}
	return entryWritesV1
}

// errTooOld is an entry that a newer binary proposed. It has passed the log's checksums, so it is not damage.
var errTooOld = model.ErrFailedPrecondition.Errorf(
	"this node is too old for its cluster; its data is intact, so start it again with a newer release of Tartan")

// A command is the body of an entryCommand. Exactly one field is set. These five are all that version 1 knows, so a new
// command is a new entryKind, never another field.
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
	if kind.since() == 0 {
		return 0, 0, nil, fmt.Errorf("its kind %d is unknown, so %w", kind, errTooOld)
	}
	return kind, int64(binary.BigEndian.Uint64(data[1:])), data[entryHeaderBytes:], nil
}

func holdsWrites(entry *raftpb.Entry) bool {
	return entry.GetType() == raftpb.EntryNormal && len(entry.Data) > entryHeaderBytes && entryKind(entry.Data[0]).isWrites()
}

// mustJSON encodes one of this package's own types, which cannot fail.
func mustJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
