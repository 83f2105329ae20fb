package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const (
	batchBytes    = 1 << 20
	maxBatchBytes = 2 * model.MaxRequestBytes
	windowBytes   = 4 << 20
)

// count adds a row, or a piece of one, to the file's totals.
func (f *File) count(row model.Row) {
	if f.Cells += int64(len(row.Cells)); !row.Partial {
		f.Rows++
	}
}

// writeRows replaces a file with the rows that read yields, and fills in its totals and checksum.
func writeRows(dir string, file *File, read func(yield func(model.Row) error) error) (err error) {
	out, err := os.OpenFile(filepath.Join(dir, file.Name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, out.Close()) }()
	sum := sha256.New()
	packer, err := zstd.NewWriter(io.MultiWriter(out, sum),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes))
	if err != nil {
		return err
	}
	var rows codec.RowEncoder
	flush := func() error {
		batch := rows.Take()
		defer rows.Reset(batch[:0])
		if _, err := packer.Write(binary.AppendUvarint(nil, uint64(len(batch)))); err != nil {
			return err
		}
		_, err := packer.Write(batch)
		return err
	}
	file.Rows, file.Cells = 0, 0
	err = read(func(row model.Row) error {
		file.count(row)
		if rows.Add(row); rows.Len() < batchBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err = cmp.Or(err, packer.Close()); err != nil {
		return err
	}
	file.SHA256 = hex.EncodeToString(sum.Sum(nil))
	file.Bytes, err = out.Seek(0, io.SeekCurrent)
	return cmp.Or(err, out.Sync())
}

// readRows yields a file's rows. It can tell that the checksum and the totals are right only at the end.
func readRows(ctx context.Context, dir string, file File, yield func(model.Row) error) error {
	path := filepath.Join(dir, file.Name)
	in, err := os.Open(path)
	if err != nil {
		return model.ErrCorrupt.Errorf("a file of the backup cannot be read: %w", err)
	}
	defer in.Close()
	sum := sha256.New()
	var found File
	var stopped error
	err = decodeRows(io.TeeReader(in, sum), func(row model.Row) error {
		found.count(row)
		if stopped = context.Cause(ctx); stopped == nil {
			stopped = yield(row)
		}
		return stopped
	})
	switch {
	case stopped != nil:
		return stopped
	case err != nil:
		return model.ErrCorrupt.Errorf("%s is damaged: %w", path, err)
	case hex.EncodeToString(sum.Sum(nil)) != file.SHA256:
		return model.ErrCorrupt.Errorf("%s is damaged: its checksum does not match", path)
	case found.Rows != file.Rows || found.Cells != file.Cells:
		return model.ErrCorrupt.Errorf("%s has %d rows and %d cells, not %d and %d", path, found.Rows, found.Cells, file.Rows, file.Cells)
	}
	return nil
}

func decodeRows(packed io.Reader, yield func(model.Row) error) error {
	unpacker, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	return decodeBatches(bufio.NewReader(unpacker), yield)
}

func decodeBatches(stream *bufio.Reader, yield func(model.Row) error) error {
	var rows codec.RowDecoder
	for {
		length, err := binary.ReadUvarint(stream)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case length > maxBatchBytes:
			return errors.New("a batch is longer than any that is written")
		}
		// Beyond the usual size, memory is taken only as the bytes prove to be there.
		batch := bytes.NewBuffer(make([]byte, 0, min(length, 2*batchBytes)+bytes.MinRead))
		if _, err := io.CopyN(batch, stream, int64(length)); err != nil {
			return err
		}
		if err := rows.Decode(codec.String(batch.Bytes()), yield); err != nil {
			return err
		}
	}
}
