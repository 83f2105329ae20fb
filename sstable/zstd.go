package sstable

import (
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Frames have a checksum already, so zstd's own is left out.
var (
	fastOptions  = []zstd.EOption{zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithWindowSize(1 << 20)}
	quickOptions = []zstd.EOption{
		zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1 << 20), zstd.WithAllLitEntropyCompression(true),
	}
	highOptions = []zstd.EOption{zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(4 << 20)}

	fastEncoder  = sharedEncoder(runtime.GOMAXPROCS(0), fastOptions)
	quickEncoder = sharedEncoder(runtime.GOMAXPROCS(0), quickOptions)
	// The state of one such encoder is tens of megabytes, so there are few.
	highEncoder = sharedEncoder(2, highOptions)

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(maxPayloadBytes))
	})
)

func newEncoder(concurrency int, options []zstd.EOption) *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, append(slices.Clip(options), zstd.WithEncoderConcurrency(concurrency))...)
	if err != nil {
		panic(err) // the options are constants
	}
	return encoder
}

func sharedEncoder(concurrency int, options []zstd.EOption) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder { return newEncoder(concurrency, options) })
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

// streamZstd is packZstd for a payload in two parts, and passes on the bytes as it makes them.
func streamZstd(dst io.Writer, compression model.Compression, first, second []byte) error {
	options := quickOptions
	if compression == model.CompressionHigh {
		options = highOptions
	}
	size, encoder := len(first)+len(second), newEncoder(1, options)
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
