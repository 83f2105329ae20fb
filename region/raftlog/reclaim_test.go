package raftlog

import (
	"errors"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.etcd.io/raft/v3/raftpb"
)

// appendEntry adds an entry to a region's log. With spent, it is truncated at once.
func appendEntry(s *Store, region, index uint64, size int, spent bool) error {
	batch := s.NewBatch()
	batch.Append(region, []*raftpb.Entry{{Index: &index, Data: make([]byte, size)}})
	if spent {
		batch.Truncate(region, Point{Index: index})
	}
	return batch.Commit()
}

func TestAStoreThatStopsAtAFailedWriteOpensAgain(t *testing.T) {
	disk, full := newDisk(t), false
	s, err := openOn(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full && op.Kind == errorfs.OpFileWriteAt && op.Path != "witness" {
			return syscall.ENOSPC
		}
		return nil
	})))
	must(t, err)
	must(t, appendEntry(s, 1, 1, 10, false))
	full = true
	for _, err := range []error{appendEntry(s, 1, 2, 10, false), s.Reclaim(t.Context(), false), s.Close()} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("got %v", err)
		}
	}
	s, err = openOn(disk)
	must(t, err)
	if entries := stateOf(t, s)[1].Entries; len(entries) != 1 {
		t.Errorf("the log has %d entries", len(entries))
	}
}

// A busy writer gets a turn, which may fill a segment, between any two of Reclaim's.
func TestManySpentSegmentsAreRetiredInAFewWrites(t *testing.T) {
	s, err := openOn(newDisk(t))
	must(t, err)
	for region := range uint64(50) { // each segment keeps a floor
		must(t, appendEntry(s, region, 1, smallFrameBytes, true))
	}
	before := s.appender.next
	must(t, s.Reclaim(t.Context(), false))
	if writes := s.appender.next - before; writes > 4 || len(s.folder.segments) > 2 {
		t.Errorf("%d writes left %d segments", writes, len(s.folder.segments))
	}
}

func TestAValueThatRotsWhileTheStoreIsOpenDoesNotPinTheLog(t *testing.T) {
	disk := newDisk(t)
	s, err := openOn(disk)
	must(t, err)
	batch := s.NewBatch()
	batch.SetManifest(1, []byte("sound"))
	must(t, batch.Commit())
	_, err = s.appender.file.WriteAt([]byte("r"), frameHeaderBytes+recordHeadBytes)
	must(t, err)
	must(t, appendEntry(s, 1, 1, 2*idleSlackBytes, true))
	must(t, s.Close())
	s, err = openOn(disk)
	must(t, err)
	if manifest := s.Manifest(1); string(manifest) != "sound" {
		t.Errorf("the manifest is %q", manifest)
	}
}

// smallDisk says that it has so many bytes free.
type smallDisk struct {
	vfs.FS
	free uint64
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free}, nil
}

func TestReclaimDoesNotMoveMoreThanTheDiskHasRoomFor(t *testing.T) {
	const live = 4 << 20
	disk := &smallDisk{FS: newDisk(t)}
	s, err := openOn(disk)
	must(t, err)
	must(t, errors.Join(appendEntry(s, 1, 1, live, false), appendEntry(s, 2, 1, 2*live, true)))
	pinned := s.folder.segments[0]
	for _, disk.free = range []uint64{live / 2, 3 * live} {
		must(t, s.Reclaim(t.Context(), true))
		if moved := s.folder.segments[0] != pinned; moved != (disk.free > live) {
			t.Fatalf("with %d bytes free, moved is %v", disk.free, moved)
		}
	}
}
