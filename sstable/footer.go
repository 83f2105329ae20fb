package sstable

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// FormatVersion is the newest version that this package reads and writes. Version 2 only adds encodings of chunks, so
// one reader serves both.
const FormatVersion = 2

// The last frame is the footer, and after it comes the trailer, in little-endian:
//
//	size of the footer's frame (4 bytes) | format version (4) | magic (8) | CRC-32C of those (4)
const (
	magic        = "TartanSS"
	trailerBytes = 20
)

// sectionID names a part of a file. The values are stored.
type sectionID uint64

const (
	sectionRows        sectionID = iota + 1 // the root index of the cells in row blocks
	sectionTombstones                       // the root index of the tombstones
	sectionBloom                            // the handles of the Bloom filter's partitions
	sectionGroups                           // the directory of groups
	sectionProjections                      // each projection's columns, and the handle of its directory
	sectionQualifiers                       // every qualifier in the file, if they are few
)

// footer holds the root of each section that the file has. It is stored as pairs of an id and a length-prefixed root.
type footer map[sectionID]string

// finish ends the file.
func (f footer) finish(frames *frameWriter, version uint32) {
	var payload []byte
	for _, id := range slices.Sorted(maps.Keys(f)) {
		payload = codec.AppendText(binary.AppendUvarint(payload, uint64(id)), f[id])
	}
	at := frames.write(payload, model.CompressionNone)
	trailer := binary.LittleEndian.AppendUint32(nil, uint32(at.size))
	trailer = append(binary.LittleEndian.AppendUint32(trailer, version), magic...)
	trailer = binary.LittleEndian.AppendUint32(trailer, crc32.Checksum(trailer, castagnoli))
	frames.pending = append(frames.pending, trailer...)
	frames.offset += trailerBytes
	frames.flush()
}

func (r *Reader) readFooter() (footer, error) {
	at := handle{r.size - trailerBytes, trailerBytes}
	trailer, err := r.readStored(at, nil)
	if err != nil {
		return nil, err
	}
	if string(trailer[8:16]) != magic || crc32.Checksum(trailer[:16], castagnoli) != binary.LittleEndian.Uint32(trailer[16:]) {
		return nil, r.damaged(at, errChecksum)
	}
	if version := binary.LittleEndian.Uint32(trailer[4:]); version > FormatVersion {
		return nil, model.ErrFailedPrecondition.Errorf("%s has format version %d, but this Tartan reads up to %d; upgrade it",
			r.name, version, FormatVersion)
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	at = handle{at.offset - size, size}
	payload, err := r.readFrame(at)
	if err != nil {
		return nil, err
	}
	sections := footer{}
	for fields := codec.NewReader(codec.String(payload)); fields.Len() > 0; {
		id := sectionID(fields.Uvarint())
		if sections[id] = fields.Text(); fields.Err() != nil {
			return nil, r.damaged(at, errMalformed)
		}
	}
	return sections, nil
}
