package raftlog

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A frame is the records of one batch: a header, the records, a checksum, and zeroes to the end of a block. So no write
// touches a block that holds an earlier frame, and each frame is synced before the next is written.
const (
	blockBytes       = 4096
	frameHeaderBytes = 8 + 8 + 4 // the segment's marker, the frame's number, the count of records
)

const (
	bufferBytes = 1 << 20
	// A frame under smallFrameBytes that grows its file writes zeroes ahead, so that the next ones only overwrite.
	smallFrameBytes = 128 << 10
	zeroesAhead     = 1 << 20
)

func wholeBlocks(bytes int64) int64 { return (bytes + blockBytes - 1) &^ (blockBytes - 1) }

// frameChecksum covers a frame's header, and its records through their own checksums.
func frameChecksum(header []byte, records []placedRecord) uint32 {
	for i := range records {
		header = binary.BigEndian.AppendUint32(header, records[i].at.checksum)
	}
	return crc32.Checksum(header, castagnoli)
}

// appender writes frames to the newest segment. After an error it must not be used.
type appender struct {
	segment *segment // nil until the store has one
	file    vfs.File
	end     int64  // of the segment's frames
	next    uint64 // the next frame's number; all before it are durable

	buffer       []byte // aligned to a block, as writes past the page cache must be
	bufferOffset int64  // in the file
	head, header []byte
	err          error
}

// moveTo makes the next frames go to a segment, from an offset.
func (a *appender) moveTo(s *segment, file vfs.File, end int64) error {
	err := a.close()
	a.segment, a.file, a.end = s, file, end
	return err
}

// appendFrame makes the records durable, and fills in their places.
func (a *appender) appendFrame(records []placedRecord) error {
	if a.buffer == nil {
		memory := make([]byte, bufferBytes+blockBytes)
		a.buffer = memory[-uintptr(unsafe.Pointer(&memory[0]))%blockBytes:][:0:bufferBytes]
	}
	start := a.end
	a.bufferOffset = start
	a.header = binary.BigEndian.AppendUint32(appendNumbers(a.header[:0], a.segment.marker, a.next), uint32(len(records)))
	a.write(a.header)
	for i := range records {
		r := &records[i]
		a.head = r.appendHead(a.head[:0])
		r.at = place{a.segment, a.offset(), uint32(len(a.head) + len(r.data)), 0}
		a.write(a.head)
		a.write(r.data)
		r.at.checksum = crc32.Update(crc32.Checksum(a.head, castagnoli), castagnoli, r.data)
		if r.kind == kindMoved { // a damaged entry stays so
			r.at.checksum ^= r.damage()
		}
	}
	a.write(binary.BigEndian.AppendUint32(a.head[:0], frameChecksum(a.header, records)))

	a.end = wholeBlocks(a.offset())
	padded := a.end
	if a.end > a.segment.size && a.end-start < smallFrameBytes {
		padded += min(4*a.end, zeroesAhead)
	}
	a.padTo(padded)
	a.flush()
	a.segment.size = max(a.segment.size, padded)
	if err := cmp.Or(a.err, a.file.SyncData()); err != nil {
		return err
	}
	a.next++
	return nil
}

func (a *appender) offset() int64 { return a.bufferOffset + int64(len(a.buffer)) }

// extend returns the next bytes of the buffer, as many as are wanted and fit.
func (a *appender) extend(wanted int) []byte {
	if len(a.buffer) == cap(a.buffer) {
		a.flush()
	}
	start := len(a.buffer)
	a.buffer = a.buffer[:min(start+wanted, cap(a.buffer))]
	return a.buffer[start:]
}

func (a *appender) write(data []byte) {
	for len(data) > 0 {
		data = data[copy(a.extend(len(data)), data):]
	}
}

func (a *appender) padTo(offset int64) {
	for a.offset() < offset {
		clear(a.extend(int(offset - a.offset())))
	}
}

func (a *appender) flush() {
	if a.err == nil {
		_, a.err = a.file.WriteAt(a.buffer, a.bufferOffset)
	}
	a.bufferOffset, a.buffer = a.offset(), a.buffer[:0]
}

func (a *appender) close() error {
	if a.file == nil {
		return nil
	}
	return a.file.Close()
}
