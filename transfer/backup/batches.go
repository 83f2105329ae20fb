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
	"io/fs"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Every file of rows or of changes is a compressed sequence of batches. A batch is also one turn on a core.
const (
	batchBytes    = 1 << 20
	maxBatchBytes = 2 * model.MaxRequestBytes
	windowBytes   = 4 << 20
	// batchesAhead is how many of one file's batches are being compressed at once.
	batchesAhead = 4
	readBytes    = 256 << 10
)

var compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes),
		zstd.WithEncoderConcurrency(sched.Cores()))
})

// writeBatches makes a file of the batches that produce gives up, and fills in its size and checksum. They are compressed side by
// side, so that a table of one region keeps several cores busy. produce must not hold a turn while it emits.
func (s *series) writeBatches(ctx context.Context, b *Backup, file *File, produce func(emit func(batch []byte) error) error) error {
	encoder, err := compressor()
	if err != nil {
		return err
	}
	return s.objects.Write(ctx, b.folder()+file.Name, func(out io.Writer) error {
		frames, sum := make(chan chan []byte, batchesAhead-1), sha256.New()
		writer, writing := errgroup.WithContext(ctx)
		file.Bytes = 0
		writer.Go(func() error {
			for next := range frames {
				frame := <-next
				_ = s.job.Run(func() error { _, err := sum.Write(frame); return err }) // it never fails
				if _, err := out.Write(frame); err != nil {
					return err
				}
				file.Bytes += int64(len(frame))
			}
			return nil
		})
		err := produce(func(batch []byte) error {
			frame := make(chan []byte, 1)
			select {
			case frames <- frame:
			case <-writing.Done():
				return context.Cause(writing)
			}
			go s.job.Run(func() error { //nolint:errcheck // it is nil
				length := binary.AppendUvarint(nil, uint64(len(batch)))
				frame <- encoder.EncodeAll(batch, encoder.EncodeAll(length, make([]byte, 0, len(batch)/2)))
				return nil
			})
			return nil
		})
		close(frames)
		err = cmp.Or(writer.Wait(), err)
		file.SHA256 = hex.EncodeToString(sum.Sum(nil))
		return err
	})
}

// errMalformed marks the errors of a reader's yield that show the file to be damaged.
type errMalformed struct{ error }

// readBatches yields a file's batches. It can tell that the checksum is right only at the end.
func (s *series) readBatches(ctx context.Context, b *Backup, file File, yield func(batch string) error) error {
	path := s.objects.Path(b.folder() + file.Name)
	in, err := s.objects.Open(ctx, b.folder()+file.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return model.ErrCorrupt.Errorf("%s is missing", path)
	} else if err != nil {
		return err
	}
	defer in.Close()
	source, sum := &waitingReader{in: in, job: &s.job}, sha256.New()
	unpacker, err := zstd.NewReader(io.TeeReader(bufio.NewReaderSize(source, readBytes), sum),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	for stream := bufio.NewReader(unpacker); err == nil; {
		var batch string
		if err = s.job.Run(func() (err error) { batch, err = nextBatch(stream); return err }); err == nil {
			if err = context.Cause(ctx); err == nil {
				err = yield(batch)
			}
			if _, malformed := errors.AsType[errMalformed](err); err != nil && !malformed {
				return err
			}
		}
	}
	switch {
	case source.failure != nil:
		return source.failure
	case err != io.EOF: //nolint:errorlint // only nextBatch returns it bare
		return model.ErrCorrupt.Errorf("%s is damaged: %s", path, err.Error())
	case hex.EncodeToString(sum.Sum(nil)) != file.SHA256:
		return model.ErrCorrupt.Errorf("%s is damaged: its checksum does not match", path)
	}
	return nil
}

// nextBatch returns io.EOF only at the end of a batch.
func nextBatch(stream *bufio.Reader) (string, error) {
	length, err := binary.ReadUvarint(stream)
	switch {
	case err != nil:
		return "", err
	case length > maxBatchBytes:
		return "", errors.New("a batch is longer than any that is written")
	}
	// Beyond the usual size, memory is taken only as the bytes prove to be there.
	batch := bytes.NewBuffer(make([]byte, 0, min(length, 2*batchBytes)+bytes.MinRead))
	if _, err = io.CopyN(batch, stream, int64(length)); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return codec.String(batch.Bytes()), err
}

// waitingReader gives up its turn while it reads, and tells a failure to read from damage to what was read.
type waitingReader struct {
	in      io.Reader
	job     *sched.Job
	failure error
}

func (r *waitingReader) Read(buffer []byte) (n int, err error) {
	err = r.job.Wait(func() error {
		n, err = r.in.Read(buffer)
		return err
	})
	if err != nil && err != io.EOF { //nolint:errorlint // io.Reader returns it bare
		r.failure = err
	}
	return n, err
}

// checkTotals compares what was found in a file with what its manifest says.
func (s *series) checkTotals(b *Backup, file, found File) error {
	if found.Rows == file.Rows && found.Cells == file.Cells {
		return nil
	}
	return model.ErrCorrupt.Errorf("%s has %d rows and %d cells, not %d and %d",
		s.objects.Path(b.folder()+file.Name), found.Rows, found.Cells, file.Rows, file.Cells)
}
