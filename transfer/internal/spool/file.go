// Package spool holds data that does not fit in memory in temporary files, as it came or sorted.
package spool

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/tartandb/tartan/model/codec"
)

// Temp is a private file in the system's temporary directory that is gone once it is closed.
type Temp struct {
	*os.File
	unlinked bool
}

// NewTemp creates a Temp. Where the system allows it the name goes at once, so that a killed process leaves nothing.
func NewTemp() (*Temp, error) {
	file, err := os.CreateTemp("", "tartan-spool-")
	if err != nil {
		return nil, noRoom(err)
	}
	return &Temp{File: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Close closes and removes the file.
func (t *Temp) Close() error {
	if err := t.File.Close(); err != nil || t.unlinked {
		return err
	}
	return os.Remove(t.Name())
}

func noRoom(err error) error {
	return fmt.Errorf("cannot write a temporary file (set TMPDIR to a directory with room): %w", err)
}

// File is a temporary file of compressed blocks. It is safe for concurrent use.
type File struct {
	temp *Temp
	size atomic.Int64
}

// Extent is where a block lies in a File.
type Extent struct {
	offset int64
	length int
}

// NewFile creates an empty File.
func NewFile() (*File, error) {
	temp, err := NewTemp()
	if err != nil {
		return nil, err
	}
	return &File{temp: temp}, nil
}

// Append stores a block.
func (f *File) Append(block []byte) (Extent, error) {
	packed := s2.Encode(nil, block)
	length := int64(len(packed))
	extent := Extent{offset: f.size.Add(length) - length, length: len(packed)}
	if _, err := f.temp.WriteAt(packed, extent.offset); err != nil {
		return Extent{}, noRoom(err)
	}
	return extent, nil
}

// Read returns a block that Append stored.
func (f *File) Read(extent Extent) (string, error) {
	packed := make([]byte, extent.length)
	if _, err := f.temp.ReadAt(packed, extent.offset); err != nil {
		return "", err
	}
	block, err := s2.Decode(nil, packed)
	return codec.String(block), err
}

// Close removes the file.
func (f *File) Close() error { return f.temp.Close() }
