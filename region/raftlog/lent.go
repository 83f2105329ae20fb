package raftlog

import (
	"maps"
	"unsafe"
	"weak"

	"go.etcd.io/raft/v3/raftpb"
)

// lentBytes is the size from which an entry is worth finding again.
const lentBytes = 4 << 20

// lentEntries finds the huge entries that have left a log's cache but are still in memory, in a memtable or on their way to a
// follower. Reading one back for each member that lags would take its size again each time. It keeps none of them alive.
type lentEntries map[uint64]lentEntry // by index

type lentEntry struct {
	term uint64
	data weak.Pointer[byte]
	size int
}

func (l *lentEntries) note(entry *raftpb.Entry) {
	if len(entry.Data) < lentBytes || entry.GetType() != raftpb.EntryNormal {
		return
	}
	if *l == nil {
		*l = lentEntries{}
	}
	(*l)[entry.GetIndex()] = lentEntry{entry.GetTerm(), weak.Make(&entry.Data[0]), len(entry.Data)}
}

// find returns nil unless the entry is in memory.
func (l lentEntries) find(index uint64) *raftpb.Entry {
	lent := l[index]
	data := lent.data.Value()
	if data == nil {
		return nil
	}
	return &raftpb.Entry{Index: new(index), Term: new(lent.term), Type: raftpb.EntryNormal.Enum(), Data: unsafe.Slice(data, lent.size)}
}

func (l lentEntries) forgetThrough(last uint64) {
	maps.DeleteFunc(l, func(index uint64, _ lentEntry) bool { return index <= last })
}
