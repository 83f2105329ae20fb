package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A witness counts the log's frames, in a file of its own. A log whose end is cut off looks like one that ended there, and
// offers old manifests, by which newer SSTables look like garbage.
//
// The count is written only after those frames are synced, so it can only be too low, which is harmless.
type witness struct {
	file  vfs.File
	count uint64
}

const witnessBytes = 8 + 4

func openWitness(fs vfs.FS, path string) (*witness, error) {
	file, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	count, err := readWitness(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", path, err), file.Close())
	}
	return &witness{file: file, count: count}, nil
}

// readWitness returns 0 if the count is absent or damaged.
func readWitness(file io.ReaderAt) (uint64, error) {
	var data [witnessBytes]byte
	if _, err := file.ReadAt(data[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if crc32.ChecksumIEEE(data[:8]) != binary.BigEndian.Uint32(data[8:]) {
		return 0, nil
	}
	return binary.BigEndian.Uint64(data[:8]), nil
}

func (w *witness) record(count uint64) {
	if count <= w.count {
		return
	}
	w.count = count
	data := appendNumbers(nil, count)
	_, _ = w.file.WriteAt(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0) // a low count is harmless
}

func (w *witness) sync() error  { return w.file.SyncData() }
func (w *witness) close() error { return w.file.Close() }
