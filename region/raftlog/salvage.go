package raftlog

import (
	"bufio"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
)

// Remains is what can be read of a store that may be damaged.
type Remains struct {
	store *Store
	// LostFrames counts the writes that could not be read. Nobody knows which regions they were for.
	LostFrames uint64
}

// ReadRemains reads a store, passes over each frame that it cannot, and changes nothing.
func ReadRemains(fs vfs.FS, dir, witnessPath string) (*Remains, error) {
	s := &Store{options: Options{FS: fs, Dir: dir}}
	s.contents.values, s.contents.logs = map[key]placedRecord{}, map[uint64]*entryList{}
	var err error
	if s.folder, err = listFolder(fs, dir); err != nil {
		return nil, err
	}
	var found []uint64
	reader := &frameReader{input: bufio.NewReaderSize(nil, 256<<10)}
	for _, segment := range s.folder.segments {
		if found, err = s.salvageSegment(reader, segment, found); err != nil {
			return nil, err
		}
	}
	last := uint64(0)
	if file, err := fs.Open(witnessPath); err == nil {
		last, _ = readWitness(file) // like a missing one, it can only count too few
		_ = file.Close()            // it was only read
	}
	oldest, kept := max(1, s.contents.value(key{kind: kindOldest}).numbers[0]), uint64(0)
	for _, number := range found {
		if last = max(last, number); number >= oldest {
			kept++
		}
	}
	return &Remains{store: s, LostFrames: max(last+1, oldest+kept) - oldest - kept}, nil
}

// salvageSegment applies each whole frame, and appends its number to found.
func (s *Store) salvageSegment(reader *frameReader, segment *segment, found []uint64) (_ []uint64, err error) {
	file, err := s.options.FS.Open(s.folder.path(segment))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for reader.start(segment, file); reader.end < segment.size; {
		if reader.next = reader.numberAt(reader.end); reader.next != 0 {
			reader.seek(reader.end)
			if records, err := reader.readFrame(); err == nil { // an error of the disk is one more kind of damage
				if s.contents.apply(records) == nil {
					found = append(found, reader.next-1)
				}
				continue
			}
		}
		reader.end += blockBytes
	}
	return found, nil
}

// Regions lists the regions that have a manifest.
func (r *Remains) Regions() []uint64 { return r.store.Regions() }

// Manifest returns the last that could be read of a region.
func (r *Remains) Manifest(region uint64) []byte { return r.store.Manifest(region) }

// CopyLog gives another store a region's entries after an index, with an empty one in place of each that is lost. It counts those.
func (r *Remains) CopyLog(to *Store, region, after uint64) (lost int, err error) {
	reader := r.store.newReader()
	defer reader.close()
	list, batch, term, size := r.store.contents.entries(region), to.NewBatch(), uint64(1), 0
	batch.Truncate(region, Point{Index: after, Term: term})
	end := max(list.first+uint64(len(list.entries)), r.store.numbers(kindFloor, region)[0]+1)
	for index := after + 1; index < end; index++ {
		entry := &raftpb.Entry{Index: new(index), Type: raftpb.EntryNormal.Enum()}
		stored, err := reader.read(entryAddress(region, index))
		if err != nil && !errors.Is(err, model.ErrCorrupt) {
			return lost, err
		}
		if err != nil || stored.at.segment == nil || stored.damage() != 0 {
			lost++
		} else {
			term, entry.Type, entry.Data = max(term, stored.numbers[1]), raftpb.EntryType(stored.numbers[2]).Enum(), stored.data
		}
		entry.Term = new(term)
		batch.Append(region, []*raftpb.Entry{entry})
		if size += len(entry.Data); size > movedBytes {
			if size = 0; batch.Commit() != nil {
				return lost, to.Err()
			}
		}
	}
	batch.SetHardState(region, HardState{Term: term, Commit: after})
	return lost, batch.Commit()
}
