package raftlog

import (
	"encoding/binary"
	"hash/crc32"
)

// kind says what a record does, and what its numbers mean.
type kind byte

// These change a region's log.
const (
	kindEntry   kind = 'e' // index, term, Raft's type. It replaces the log from its index on
	kindMoved   kind = 'v' // the same, copied from an old segment. It replaces nothing
	kindCut     kind = 'x' // index: the entries from there on are removed
	kindDestroy kind = 'd' // removes the entries and every value but the tombstone
)

// These are values. Each replaces the last with its key.
const (
	kindFloor     kind = 'f' // index, term. It also removes the entries through there
	kindHardState kind = 'h' // term, vote, commit index
	kindCommit    kind = 'c' // index
	kindManifest  kind = 'm'
	kindTombstone kind = 't' // member id
	kindNode      kind = 'n'
	kindOldest    kind = 'o' // the first frame that the store still needs
)

type key struct {
	kind   kind
	region uint64
	name   string // of a node's value; for an entry, see mend.go
}

// record is one change to the store.
type record struct {
	key
	numbers [3]uint64
	data    []byte
}

// A stored record is a head, the name and the data. See docs/formats/log.md.
const recordHeadBytes = 1 + 1 + 4 + 4*8

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendHead appends all but the data.
func (r *record) appendHead(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, byte(r.kind), byte(len(r.name))), uint32(len(r.data)))
	return append(appendNumbers(appendNumbers(dst, r.region), r.numbers[:]...), r.name...)
}

// recordBytes returns the size of the stored record that has this head.
func recordBytes(head []byte) int64 {
	return recordHeadBytes + int64(head[1]) + int64(binary.BigEndian.Uint32(head[2:]))
}

// parseRecord decodes a whole stored record. The result's data is part of it.
func parseRecord(stored []byte) record {
	dataStart := recordHeadBytes + int(stored[1])
	r := record{data: stored[dataStart:]}
	r.key = key{kind(stored[0]), binary.BigEndian.Uint64(stored[6:]), string(stored[recordHeadBytes:dataStart])}
	for i := range r.numbers {
		r.numbers[i] = binary.BigEndian.Uint64(stored[14+8*i:])
	}
	return r
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst
}

// place is where a record is stored. The zero place is nowhere.
type place struct {
	segment  *segment
	offset   int64
	size     uint32
	checksum uint32
}

type placedRecord struct {
	record
	at place
}
