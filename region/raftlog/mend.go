package raftlog

import (
	"encoding/binary"
	"hash/crc32"
)

// Most of the log is entries that have been flushed, and damage to one of those should cost nothing. But a frame has one checksum,
// which cannot say that only an entry's data is wrong. So an entry's name is the checksum of its data alone.
//
// A CRC is linear: changing the data changes the record's checksum and the data's by the same bits. So the name gives back the
// checksum that the record had when it was written. If the frame is whole with that, then all its heads and values are sound, and
// it can be applied. The damaged entry keeps its place in the log, and only reading it fails.

func entryName(data []byte) string {
	return string(binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, castagnoli)))
}

// damage returns the bits by which the record's checksum differs from the one that it was written with, as far as its name tells.
// Version 1 gave entries no name.
func (r *record) damage() uint32 {
	if (r.kind != kindEntry && r.kind != kindMoved) || len(r.name) != crc32.Size {
		return 0
	}
	return crc32.Checksum(r.data, castagnoli) ^ binary.BigEndian.Uint32([]byte(r.name))
}
