package sstable

import (
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Frames have a checksum already, so zstd's own is left out.
var (
	fastEncoder  = zstdEncoder(runtime.GOMAXPROCS(0), zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithWindowSize(1<<20))
	quickEncoder = zstdEncoder(runtime.GOMAXPROCS(0), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
		zstd.WithAllLitEntropyCompression(true))
	// The state of one such encoder is tens of megabytes, so there are few.
	highEncoder = zstdEncoder(2, highOptions...)
	highOptions = []zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(4 << 20)}

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(maxPayloadBytes))
	})
)

func zstdEncoder(concurrency int, options ...zstd.EOption) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		encoder, err := zstd.NewWriter(nil, append(options, zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(concurrency))...)
		if err != nil {
			panic(err) // the options are constants
		}
		return encoder
	})
}

// packsQuickly reports whether a short search for matches packs a vector about as well as a longer one, which takes twice the
// time. Packed integers have few matches, and a sorted dictionary has them close by. Plain text would lose a twentieth.
func packsQuickly(v *column.Vector) bool { return v.Plain == nil }

// packZstd appends the payload's length and then a zstd frame.
func packZstd(dst, payload []byte, compression model.Compression, quick bool) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(payload)))
	if compression == model.CompressionHigh {
		return highEncoder().EncodeAll(payload, dst)
	}
	if quick {
		return quickEncoder().EncodeAll(payload, dst)
	}
	return fastEncoder().EncodeAll(payload, dst)
}

// streamZstd is packZstd with high compression for a payload in two parts. It passes on the bytes as it makes them.
func streamZstd(dst io.Writer, first, second []byte) error {
	size, encoder := len(first)+len(second), zstdEncoder(1, highOptions...)()
	_, headErr := dst.Write(binary.AppendUvarint(nil, uint64(size)))
	encoder.ResetContentSize(dst, int64(size))
	_, firstErr := encoder.Write(first)
	_, secondErr := encoder.Write(second)
	return cmp.Or(headErr, firstErr, secondErr, encoder.Close())
}

// zstdSize returns the length that packZstd recorded, and the frame after it.
func zstdSize(packed []byte) (size int, frame []byte, err error) {
	declared, n := binary.Uvarint(packed)
	if n <= 0 || declared > maxPayloadBytes {
		return 0, nil, errMalformed
	}
	return int(declared), packed[n:], nil
}

func unpackZstd(packed []byte) ([]byte, error) {
	// The decoder copies in whole words, and takes its fast path only with room to spare.
	const spareBytes = 16
	size, frame, err := zstdSize(packed)
	if err != nil {
		return nil, err
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	payload, err := decoder.DecodeAll(frame, codec.Allocate(size + spareBytes)[:0])
	if err == nil && len(payload) != size {
		return nil, errMalformed
	}
	return payload, err
}
