// Package packing lists the kinds of compression that a whole file can have.
package packing

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
	"github.com/ulikunitz/xz"
	"rsc.io/binaryregexp"
)

// Codec is a kind of compression.
type Codec struct {
	Name      string
	Extension string
	Magic     *binaryregexp.Regexp // matches the start of a file
	NewReader func(io.Reader) (io.Reader, error)
	NewWriter func(io.Writer) (io.WriteCloser, error) // nil if it can only be read
}

// The codecs.
var (
	Gzip = &Codec{
		"gzip", ".gz", binaryregexp.MustCompile(`^\x1f\x8b`),
		func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		func(w io.Writer) (io.WriteCloser, error) { return pgzip.NewWriter(w), nil },
	}
	Zstd = &Codec{
		"zstd", ".zst", binaryregexp.MustCompile(`^(\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)`), // a frame, or one to skip
		// With a concurrency of 1 it starts no goroutine, and so needs no closing.
		func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
		func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	}
	Bzip2 = &Codec{
		"bzip2", ".bz2", binaryregexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P\x90)`), // a block, or the end
		func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
		nil,
	}
	XZ = &Codec{
		"xz", ".xz", binaryregexp.MustCompile(`^\xfd7zXZ\x00`),
		func(r io.Reader) (io.Reader, error) { return xz.NewReader(bufio.NewReader(&wholeXZ{file: r})) },
		func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
	}

	All = []*Codec{Gzip, Zstd, Bzip2, XZ}
)

// wholeXZ fails at the end of a file that lacks the closing "YZ", since the library takes one that is cut between two blocks
// for whole. Zeros may follow those letters.
type wholeXZ struct {
	file io.Reader
	last [2]byte
}

func (x *wholeXZ) Read(p []byte) (int, error) {
	n, err := x.file.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, c := range data[max(0, len(data)-len(x.last)):] {
		x.last = [2]byte{x.last[1], c}
	}
	if errors.Is(err, io.EOF) && string(x.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
