package sstable

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/sstable/phrase"
)

// A file is a sequence of frames and then a trailer. A frame is:
//
//	payload | packing (1 byte) | CRC-32C of both, seeded with the frame's offset (4 bytes, little-endian)
const frameSuffixBytes = 5

// maxPayloadBytes bounds what a frame may unpack to: the largest value with room to spare.
const maxPayloadBytes = 2 * model.MaxValueBytes

// packing says how a frame's payload is compressed.
type packing byte

const (
	packingNone packing = iota
	packingS2
	packingZstd
	packingPhrases // zstd, of what phrase.Substitute returned
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errChecksum  = errors.New("checksum mismatch")
	errMalformed = errors.New("malformed contents")
)

// handle locates a frame in its file.
type handle struct {
	offset, size int64
}

func (h handle) end() int64 { return h.offset + h.size }

func (h handle) append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(h.offset)), uint64(h.size))
}

// readHandle leaves checking the handle to Reader.readStored.
func readHandle(r *codec.Reader) handle { return handle{int64(r.Uvarint()), int64(r.Uvarint())} }

// frameWriter appends frames to a file. Its first failure sticks.
type frameWriter struct {
	file     io.Writer
	pending  []byte
	offset   int64  // of the next frame
	checksum uint32 // of all that has left pending
	err      error

	packed []byte
	// Data that did not compress is likely to go on that way, so attempts thin out until one succeeds.
	failures, skips int
}

const (
	writeBufferBytes = 256 << 10
	maxSkippedFrames = 16
)

// write stores a row block, compressed if that is asked for and saves an eighth.
func (w *frameWriter) write(payload []byte, compression model.Compression) handle {
	if compression == model.CompressionNone || compression == model.CompressionHigh {
		return w.writeChunk(payload, compression)
	}
	return w.store(w.pack(payload))
}

// writeChunk is write for a part of a group. Those are large enough for zstd to unpack as quickly as S2 would.
func (w *frameWriter) writeChunk(payload []byte, compression model.Compression) handle {
	return w.store(w.packChunk(payload, compression, false))
}

// packChunk returns what to store for a payload, which is good until the next call.
func (w *frameWriter) packChunk(payload []byte, compression model.Compression, quick bool) ([]byte, packing) {
	if compression == model.CompressionNone {
		return payload, packingNone
	}
	source, how := payload, packingZstd
	if compression == model.CompressionHigh {
		if substituted, ok := phrase.Substitute(payload); ok {
			source, how = substituted, packingPhrases
		}
	}
	if w.packed = packZstd(w.packed[:0], source, compression, quick); len(w.packed) >= len(payload)-len(payload)/16 {
		return payload, packingNone
	}
	return w.packed, how
}

// writeHuge is write for a block that is a huge value and then a rest. It holds no copy of the value, packed
// or not, so it packs a piece at a time, and judges by the value's middle whether S2 is worth it.
func (w *frameWriter) writeHuge(value, rest []byte, compression model.Compression) handle {
	frame := w.open()
	switch {
	case compression == model.CompressionHigh:
		if err := streamZstd(&frame, value, rest); w.err == nil {
			w.err = err
		}
		return frame.close(packingZstd)
	case compression == model.CompressionNone || !w.shrinks(value[len(value)/2:][:writeBufferBytes]):
		frame.append(value)
		frame.append(rest)
		return frame.close(packingNone)
	}
	// S2 blocks join into one when their lengths, which lead them, are replaced by the sum.
	frame.append(binary.AppendUvarint(nil, uint64(len(value)+len(rest))))
	for _, piece := range append(slices.Collect(slices.Chunk(value, 4*writeBufferBytes)), rest) {
		w.packed = s2.Encode(w.packed[:cap(w.packed)], piece)
		_, lengthBytes := binary.Uvarint(w.packed)
		frame.append(w.packed[lengthBytes:])
	}
	return frame.close(packingS2)
}

func (w *frameWriter) store(payload []byte, how packing) handle {
	frame := w.open()
	frame.append(payload)
	return frame.close(how)
}

// openFrame is a frame whose payload is being written. A file has one at a time.
type openFrame struct {
	frames   *frameWriter
	size     int64
	checksum uint32
}

func (w *frameWriter) open() openFrame { return openFrame{frames: w, checksum: uint32(w.offset)} }

func (f *openFrame) append(data []byte) {
	w := f.frames
	f.size, f.checksum = f.size+int64(len(data)), crc32.Update(f.checksum, castagnoli, data)
	for piece := range slices.Chunk(data, writeBufferBytes) {
		if w.pending = append(w.pending, piece...); len(w.pending) >= writeBufferBytes {
			w.flush()
		}
	}
}

// Write is append, as an io.Writer.
func (f *openFrame) Write(data []byte) (int, error) {
	f.append(data)
	return len(data), f.frames.err
}

func (f *openFrame) close(how packing) handle {
	w := f.frames
	w.pending = append(w.pending, byte(how))
	w.pending = binary.LittleEndian.AppendUint32(w.pending, crc32.Update(f.checksum, castagnoli, w.pending[len(w.pending)-1:]))
	at := handle{w.offset, f.size + frameSuffixBytes}
	w.offset = at.end()
	return at
}

func (w *frameWriter) pack(payload []byte) ([]byte, packing) {
	if w.skips > 0 && len(payload) <= writeBufferBytes { // a large value is unlike the blocks before it
		w.skips--
		return payload, packingNone
	}
	if !w.shrinks(payload) {
		w.failures++
		w.skips = min(w.failures/2, maxSkippedFrames)
		return payload, packingNone
	}
	w.failures = 0
	return w.packed, packingS2
}

// shrinks packs data with S2, and reports whether that saves an eighth.
func (w *frameWriter) shrinks(data []byte) bool {
	w.packed = s2.Encode(w.packed[:cap(w.packed)], data)
	return len(w.packed) <= len(data)-len(data)/8
}

func (w *frameWriter) flush() {
	if w.err == nil {
		w.checksum = crc32.Update(w.checksum, castagnoli, w.pending) // first, since a vfs.File may change the buffer
		_, w.err = w.file.Write(w.pending)
	}
	w.pending = w.pending[:0]
}

// unpackedBytes returns the length that a frame claims for its payload, before it is checked. Each packing begins with that.
func unpackedBytes(frame []byte) int {
	if len(frame) < frameSuffixBytes || packing(frame[len(frame)-frameSuffixBytes]) == packingNone {
		return len(frame)
	}
	size, _ := binary.Uvarint(frame)
	return int(min(size, maxPayloadBytes))
}

// unframe checks a frame that was stored at offset and returns its payload, which is part of frame unless it was packed.
// It may unpack into spare.
func unframe(frame []byte, offset int64, spare []byte) (payload []byte, packed bool, err error) {
	if len(frame) < frameSuffixBytes {
		return nil, false, errMalformed
	}
	checked := len(frame) - 4
	if crc32.Update(uint32(offset), castagnoli, frame[:checked]) != binary.LittleEndian.Uint32(frame[checked:]) {
		return nil, false, errChecksum
	}
	payload = frame[:checked-1]
	switch packing(frame[checked-1]) {
	case packingNone:
		return payload, false, nil
	case packingS2:
		size, err := s2.DecodedLen(payload)
		if err != nil || size > maxPayloadBytes {
			return nil, false, errMalformed
		}
		if size > len(spare) {
			spare = codec.Allocate(size)
		}
		payload, err = s2.Decode(spare, payload)
		return payload, true, err
	case packingPhrases:
		if payload, err = unpackZstd(payload); err == nil {
			payload, err = phrase.Expand(payload, maxPayloadBytes)
		}
		return payload, true, err
	case packingZstd:
		payload, err = unpackZstd(payload)
		return payload, true, err
	}
	return nil, false, errMalformed
}
