package family

import (
	"errors"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// FileMeta is what a region's manifest records about an SSTable.
type FileMeta struct {
	Number       uint64 `json:"number"`
	sstable.Info `json:"info"`
	// OwnBytes is the part of the file that lies in the region. It is less than all after a split.
	OwnBytes int64 `json:"own_bytes"`
	// MaskedBytes estimates what the file's tombstones hid in older runs when it was written.
	MaskedBytes int64 `json:"masked_bytes,omitempty"`
	// Shape is a hash of the layout, compression and indexes that the file was written with.
	Shape uint32 `json:"shape"`
}

// File is an SSTable as one region has it. Its methods need some holder of a reference to it.
type File struct {
	FileMeta
	stored *storedFile
}

// InMemory returns a file that is in no directory, and needs no references. It has a cache of its own, since a block in the
// node's would keep all the data alive. The generation is that of the memtables that it is flushed with.
func InMemory(meta FileMeta, data string, generation int64) (*File, error) {
	memory := &memoryFile{generation: generation, cache: sstable.NewCache(meta.Bytes)}
	memory.data.Store(new(io.ReaderAt(strings.NewReader(data))))
	stored := &storedFile{path: "an ingested file", memory: memory}
	reader, err := sstable.Open(stored, stored.path, meta.Bytes, memory.cache)
	stored.reader.Store(reader)
	return &File{meta, stored}, err
}

// memoryFile is the contents of an InMemory file.
type memoryFile struct {
	generation int64
	cache      *sstable.Cache
	data       atomic.Pointer[io.ReaderAt]
	spilled    atomic.Bool
}

// Memory returns the most that an InMemory file and its cache take, and its generation. Any other file takes none, and nor does
// one that was spilled.
func (f *File) Memory() (bytes, generation int64) {
	if memory := f.stored.memory; memory != nil && !memory.spilled.Load() {
		return 2 * f.Bytes, memory.generation
	}
	return 0, 0
}

// Spill lets go of the memory of an InMemory file. Its readers go on in a copy in the directory, which is deleted once none is
// left. If the copy cannot be written, they get what explain makes of that error.
func (f *File) Spill(d *Directory, explain func(error) error) {
	var data io.ReaderAt
	if copied, err := d.Store(f.FileMeta, f.CopyTo); err != nil {
		data = unreadable{explain(err)}
	} else {
		data = copied.stored
		runtime.AddCleanup(f.stored, d.Release, []*File{copied})
	}
	memory := f.stored.memory
	memory.data.Store(&data)
	memory.cache.Resize(0)
	memory.spilled.Store(true)
}

type unreadable struct{ err error }

func (u unreadable) ReadAt([]byte, int64) (int, error) { return 0, u.err }

// Own scales one of the whole file's counts to the part that lies in the region.
func (f *File) Own(count int64) int64 {
	if f.OwnBytes >= f.Bytes {
		return count
	}
	return int64(float64(count) * float64(f.OwnBytes) / float64(f.Bytes))
}

// Shared reports whether the manifests of several regions name the file, as after a split or a clone.
func (f *File) Shared() bool { return f.stored != nil && f.stored.owners.Load() > 1 }

// CountOwner notes that a region's manifest has begun, or with -1 has ceased, to name the files.
func CountOwner(files []*File, change int32) {
	for _, file := range files {
		file.stored.owners.Add(change)
	}
}

// Reader opens the file on first use.
func (f *File) Reader() (*sstable.Reader, error) {
	if reader := f.stored.reader.Load(); reader != nil {
		return reader, nil
	}
	reader, err := sstable.Open(f.stored, f.stored.path, f.Bytes, f.stored.directory.cache)
	if err != nil {
		return nil, layer.Affecting(f.Bounds.RowRange(), err)
	}
	reader.Rows = f.Bounds.RowRange()
	f.stored.reader.CompareAndSwap(nil, reader)
	return f.stored.reader.Load(), nil
}

// CopyTo streams the whole file from disk, and checks it.
func (f *File) CopyTo(dst io.Writer) error {
	return layer.Affecting(f.Bounds.RowRange(), sstable.Copy(dst, io.NewSectionReader(f.stored, 0, f.Bytes), f.stored.path, f.Info))
}

// Offsets estimates where in the file the cells of a span begin and end.
func (f *File) Offsets(span layer.Span) (start, end int64, err error) {
	if !f.Bounds.Start.Less(&span.Start) && !span.End.Less(&f.Bounds.End) {
		return 0, f.Bytes, nil
	}
	reader, err := f.Reader()
	if err != nil {
		return 0, 0, err
	}
	if start, err = reader.Offset(span.Start); err != nil {
		return 0, 0, err
	}
	end, err = reader.Offset(span.End)
	return start, max(start, end), err
}

// storedFile is an SSTable on disk, unless it has memory. It is open only while the pool lets it be.
type storedFile struct {
	memory     *memoryFile
	directory  *Directory
	number     uint64
	path       string
	references int  // under directory.mu
	created    bool // by this process, so it may not be on disk yet; under directory.mu
	reader     atomic.Pointer[sstable.Reader]
	owners     atomic.Int32 // regions whose manifests name it

	mu     sync.RWMutex // read-locked while handle is in use
	handle vfs.File
}

func (s *storedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if s.memory != nil {
		defer runtime.KeepAlive(s) // and with it the copy that was spilled
		return (*s.memory.data.Load()).ReadAt(buffer, offset)
	}
	for {
		s.mu.RLock()
		if s.handle != nil {
			defer s.mu.RUnlock()
			n, err := s.handle.ReadAt(buffer, offset)
			return n, asDamage(s.path, err)
		}
		s.mu.RUnlock()
		if err := s.directory.handles.open(s); err != nil {
			return 0, err
		}
	}
}

// asDamage makes ErrCorrupt of EIO, which is how a bad sector shows, and bad data on a file system with checksums of its own.
func asDamage(path string, err error) error {
	if errors.Is(err, syscall.EIO) {
		return model.ErrCorrupt.Errorf("%s is damaged: the disk cannot read it (%w)", path, err)
	}
	return err
}

// swapHandle closes the file's handle, if it has one, and installs another or nil.
func (s *storedFile) swapHandle(handle vfs.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handle != nil {
		_ = s.handle.Close() // it was only read
	}
	s.handle = handle
}

// handlePool bounds the open SSTables, closing the one that was opened first.
type handlePool struct {
	limit int

	mu     sync.Mutex // also held to change any file's handle
	opened []*storedFile
	closed bool
}

func (p *handlePool) open(file *storedFile) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return model.ErrUnavailable.Errorf("the store is closed")
	}
	if file.handle != nil {
		return nil
	}
	handle, err := file.directory.fs.Open(file.path)
	if isMissing(err) {
		return model.ErrCorrupt.Errorf("%s is missing", file.path)
	} else if err != nil {
		return asDamage(file.path, err)
	}
	if len(p.opened) == p.limit {
		p.opened[0].swapHandle(nil)
		p.opened = p.opened[1:]
	}
	file.swapHandle(handle)
	p.opened = append(p.opened, file)
	return nil
}

func (p *handlePool) forget(file *storedFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if file.handle != nil {
		file.swapHandle(nil)
		p.opened = slices.DeleteFunc(p.opened, func(other *storedFile) bool { return other == file })
	}
}

func (p *handlePool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, file := range p.opened {
		file.swapHandle(nil)
	}
	p.opened, p.closed = nil, true
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
