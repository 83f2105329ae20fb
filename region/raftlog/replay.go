package raftlog

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
)

// replay reads every segment into the contents, and returns the reader as it stands at the end of the last one.
//
// It must tell a crash from damage. Frames are numbered, and each is synced before the next is written. So if frame 7 cannot be
// read and nothing follows, a crash tore it, and it was never acknowledged. If frame 8 follows, or the witness counts 7 frames,
// then 7 was once whole, and the store refuses to open, unless the damage is only to an entry's data (see mend.go).
func (s *Store) replay() (*frameReader, error) {
	segments := s.folder.segments
	reader := &frameReader{input: bufio.NewReaderSize(nil, 256<<10), next: 1}
	for i, segment := range segments {
		if i > 0 && segment.first != reader.next {
			return nil, model.ErrCorrupt.Errorf("%s is damaged at offset %d, or a file between it and %s is missing",
				s.folder.path(segments[i-1]), reader.end, segment.name())
		}
		if err := s.replaySegment(reader, segment, i == len(segments)-1); err != nil {
			return nil, err
		}
	}
	s.appender.next = reader.next
	switch oldest := max(1, s.contents.value(key{kind: kindOldest}).numbers[0]); {
	case len(segments) == 0 && s.witness.count > 0:
		return nil, s.corrupt("its files are missing")
	case len(segments) > 0 && segments[0].first > oldest:
		return nil, s.corrupt("the file before %s is missing", segments[0].name())
	case reader.next <= s.witness.count:
		return nil, model.ErrCorrupt.Errorf("%s is damaged at offset %d, or a later file is missing: %s counts %d more writes",
			s.folder.path(segments[len(segments)-1]), reader.end, s.options.WitnessPath, s.witness.count+1-reader.next)
	}
	return reader, nil
}

func (s *Store) replaySegment(reader *frameReader, segment *segment, last bool) (err error) {
	path := s.folder.path(segment)
	file, err := s.options.FS.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for reader.start(segment, file); ; {
		before := *reader
		records, err := reader.readFrame()
		if errors.Is(err, errNoFrame) {
			break
		} else if err != nil {
			return err
		}
		if len(reader.damaged) > 0 && last && before.next > s.witness.count && reader.numberAt(reader.end) != reader.next {
			*reader = before // nothing shows that it was ever whole
			break
		}
		for _, at := range reader.damaged {
			s.damage = append(s.damage, s.damagedAt(at))
		}
		if err := s.contents.apply(records); err != nil {
			return model.ErrCorrupt.Errorf("%s is damaged before offset %d: %w", path, reader.end, err)
		}
	}
	if !last {
		return nil
	}
	// A crash can tear only the last frame.
	if reader.torn, err = reader.findTornFrame(); err != nil {
		return err
	}
	found, err := reader.findLaterFrame()
	if found {
		return model.ErrCorrupt.Errorf("%s is damaged at offset %d", path, reader.end)
	}
	return err
}

// errNoFrame says that a segment's frames have ended, or that the next one is torn or damaged.
var errNoFrame = errors.New("no whole frame")

// frameReader reads the frames of one segment after another.
type frameReader struct {
	segment *segment
	file    io.ReaderAt
	input   *bufio.Reader
	offset  int64  // of input
	last    int64  // where the last whole frame starts
	end     int64  // of the frames so far
	next    uint64 // the next frame's number
	torn    bool   // a part of that frame follows

	stored  []byte
	records []placedRecord
	damaged []place // the entries of the last frame whose data is
}

func (r *frameReader) start(segment *segment, file io.ReaderAt) {
	r.segment, r.file, r.next, r.end = segment, file, segment.first, 0
	r.seek(0)
}

func (r *frameReader) seek(offset int64) {
	r.input.Reset(io.NewSectionReader(r.file, offset, r.segment.size-offset))
	r.offset = offset
}

// read appends the next bytes to r.stored.
func (r *frameReader) read(count int64) error {
	if count > r.segment.size-r.offset {
		return errNoFrame
	}
	start := len(r.stored)
	r.stored, r.offset = slices.Grow(r.stored, int(count))[:start+int(count)], r.offset+count
	_, err := io.ReadFull(r.input, r.stored[start:])
	return err
}

// readHeader moves to the next block, and returns the number of the frame that starts there, or 0.
func (r *frameReader) readHeader() (number uint64, err error) {
	padding := wholeBlocks(r.offset) - r.offset
	r.stored = r.stored[:0]
	if err := r.read(padding + frameHeaderBytes); err != nil {
		return 0, err
	}
	r.stored = slices.Delete(r.stored, 0, int(padding))
	if binary.BigEndian.Uint64(r.stored) != r.segment.marker {
		return 0, nil
	}
	return binary.BigEndian.Uint64(r.stored[8:]), nil
}

// numberAt returns the number of the frame that starts at an offset, or 0.
func (r *frameReader) numberAt(offset int64) uint64 {
	var header [16]byte
	if n, _ := r.file.ReadAt(header[:], offset); n < len(header) || binary.BigEndian.Uint64(header[:]) != r.segment.marker {
		return 0
	}
	return binary.BigEndian.Uint64(header[8:])
}

// readFrame returns the next frame's records, which are valid until the next call. Entries come without their data.
func (r *frameReader) readFrame() ([]placedRecord, error) {
	if number, err := r.readHeader(); err != nil {
		return nil, err
	} else if number != r.next {
		return nil, errNoFrame
	}
	header := slices.Clone(r.stored)
	r.records, r.damaged = r.records[:0], r.damaged[:0]
	for range binary.BigEndian.Uint32(header[16:]) {
		if err := r.readRecord(); err != nil {
			return nil, err
		}
	}
	r.stored = r.stored[:0]
	if err := r.read(4); err != nil {
		return nil, err
	}
	if binary.BigEndian.Uint32(r.stored) != frameChecksum(header, r.records) {
		return nil, errNoFrame
	}
	r.last, r.end, r.next = r.end, wholeBlocks(r.offset), r.next+1
	return r.records, nil
}

func (r *frameReader) readRecord() error {
	start := r.offset
	r.stored = r.stored[:0]
	if err := r.read(recordHeadBytes); err != nil {
		return err
	}
	if err := r.read(recordBytes(r.stored) - recordHeadBytes); err != nil {
		return err
	}
	record := parseRecord(r.stored)
	damage := record.damage()
	if record.kind == kindEntry || record.kind == kindMoved {
		record.data = nil
	}
	record.data = slices.Clone(record.data)
	at := place{r.segment, start, uint32(len(r.stored)), crc32.Checksum(r.stored, castagnoli) ^ damage}
	if damage != 0 {
		r.damaged = append(r.damaged, at)
	}
	r.records = append(r.records, placedRecord{record, at})
	return nil
}

// findTornFrame reports whether the frame that could not be read was begun. Either half of its header will do as a sign. One
// that has lost its first block looks like space that was never written.
func (r *frameReader) findTornFrame() (bool, error) {
	var header [16]byte
	n, err := r.file.ReadAt(header[:], r.end)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	return n > 0 && (binary.BigEndian.Uint64(header[:]) == r.segment.marker || binary.BigEndian.Uint64(header[8:]) == r.next), nil
}

// rewriteLastFrame writes the last whole frame again, byte for byte, and syncs it.
//
// That it could be read does not prove that it is on the disk. When a sync fails, Linux keeps the pages in its cache and marks
// them clean, so the next process reads them, and its own sync skips them. Frames written after such a hole would be
// acknowledged, and then cut off by a reboot. Only the last frame can be one, since a failure stops the store.
func (r *frameReader) rewriteLastFrame(fs vfs.FS, path string) (err error) {
	file, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	_, err = io.Copy(io.NewOffsetWriter(file, r.last), io.NewSectionReader(file, r.last, r.end-r.last))
	if err := cmp.Or(err, file.SyncData()); err != nil {
		return err
	}
	// The cache may have dropped such a page since the replay, and then the copy was of what the disk had.
	again := frameReader{segment: r.segment, file: file, input: r.input, next: r.next - 1}
	again.seek(r.last)
	if _, err = again.readFrame(); errors.Is(err, errNoFrame) || (len(again.damaged) > 0 && !r.torn) {
		return errors.New("it changed while it was being read; start again")
	}
	return err
}

// findLaterFrame looks through the rest of the segment for a frame after the one that could not be read.
func (r *frameReader) findLaterFrame() (bool, error) {
	for r.seek(r.end + blockBytes); ; {
		switch number, err := r.readHeader(); {
		case errors.Is(err, errNoFrame):
			return false, nil
		case err != nil || number > r.next:
			return err == nil, err
		}
	}
}
