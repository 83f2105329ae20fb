package family

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/sstable"
)

const fileSuffix = ".sst"

// Directory holds all of a node's SSTables. Regions share files after a split, so it counts the references to each and
// deletes a file when its last one goes.
type Directory struct {
	fs      vfs.FS
	path    string
	cache   *sstable.Cache
	logger  *slog.Logger
	handles handlePool

	mu         sync.Mutex
	files      map[uint64]*storedFile // those with a reference
	lastNumber uint64
	// inherited is the last number that was on disk at the start. Until RemoveUnreferenced, a tree that is not open yet may
	// share such a file, so none is deleted.
	inherited uint64
	closed    bool
}

// OpenDirectory creates the directory if need be.
func OpenDirectory(fs vfs.FS, path string, cache *sstable.Cache, logger *slog.Logger) (*Directory, error) {
	d := &Directory{fs: fs, path: path, cache: cache, logger: logger, files: map[uint64]*storedFile{}}
	d.handles.limit = maxOpenFiles()
	if err := disk.MakeDir(fs, path); err != nil {
		return nil, err
	}
	numbers, err := d.list()
	for _, number := range numbers {
		d.lastNumber = max(d.lastNumber, number)
	}
	d.inherited = d.lastNumber
	return d, err
}

func (d *Directory) list() ([]uint64, error) {
	names, err := d.fs.List(d.path)
	var numbers []uint64
	for _, name := range names {
		digits, isTable := strings.CutSuffix(name, fileSuffix)
		if number, err := strconv.ParseUint(digits, 10, 64); isTable && err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func (d *Directory) pathOf(number uint64) string {
	return d.fs.PathJoin(d.path, fmt.Sprintf("%08d%s", number, fileSuffix))
}

// Reserve keeps Create from using a number that a manifest names, though its file may be missing.
func (d *Directory) Reserve(number uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastNumber = max(d.lastNumber, number)
}

// Acquire returns a file with a reference, for the caller to Release. It does not touch the disk.
func (d *Directory) Acquire(meta FileMeta) *File {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &File{meta, d.acquire(meta.Number)}
}

// acquire needs d.mu.
func (d *Directory) acquire(number uint64) *storedFile {
	stored := d.files[number]
	if stored == nil {
		stored = &storedFile{directory: d, number: number, path: d.pathOf(number)}
		d.files[number] = stored
		d.lastNumber = max(d.lastNumber, number)
	}
	stored.references++
	return stored
}

// Retain adds a reference to files that have one.
func (d *Directory) Retain(files []*File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range files {
		file.stored.references++
	}
}

// Release drops a reference to each file, and deletes those that have no other.
func (d *Directory) Release(files []*File) {
	var unused []*storedFile
	d.mu.Lock()
	inherited := d.inherited
	for _, file := range files {
		if file.stored.references--; file.stored.references == 0 && !d.closed {
			delete(d.files, file.stored.number)
			unused = append(unused, file.stored)
		}
	}
	d.mu.Unlock()
	for _, stored := range unused {
		d.handles.forget(stored)
		if reader := stored.reader.Load(); reader != nil {
			reader.Evict()
		}
		if stored.number <= inherited {
			continue
		}
		if err := d.fs.Remove(stored.path); err != nil && !isMissing(err) {
			d.logger.Warn("cannot delete an unused file; the next start will", "file", stored.path, "error", err)
		}
	}
}

// RemoveUnreferenced deletes the files that a crash left behind. Call it once every tree is open.
//
// A crash never takes away a file that a manifest names. If one is missing, the manifests may be older than the files, as after
// a partial copy of the directory. Then nothing is deleted, since the other files may be the only copy of their rows.
func (d *Directory) RemoveUnreferenced() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inherited = 0
	numbers, err := d.list()
	if err != nil {
		return err
	}
	present := map[uint64]bool{}
	for _, number := range numbers {
		present[number] = true
	}
	for number, stored := range d.files {
		if !present[number] && !stored.created {
			d.logger.Warn("an SSTable is missing, so those that no manifest names are kept", "file", stored.path)
			return nil
		}
	}
	for _, number := range numbers {
		if d.files[number] == nil {
			if err := d.fs.Remove(d.pathOf(number)); err != nil && !isMissing(err) {
				return err
			}
		}
	}
	return nil
}

// Create starts a file under a new number, with a reference. The caller fills in its FileMeta. Closing output syncs it.
func (d *Directory) Create() (file *File, output vfs.File, err error) {
	d.mu.Lock()
	stored := d.acquire(d.lastNumber + 1)
	stored.created = true
	d.mu.Unlock()
	file = &File{FileMeta{Number: stored.number}, stored}
	if output, err = d.fs.Create(stored.path, vfs.WriteCategoryUnspecified); err != nil {
		d.Release([]*File{file})
		return nil, nil, err
	}
	// Writing back as it goes keeps the last sync short, and with it the log's syncs on the same disk.
	return file, syncOnClose{vfs.NewSyncingFile(output, vfs.SyncingFileOptions{BytesPerSync: 2 << 20})}, nil
}

// Store creates a file with what fill writes, and syncs it. The file has meta, but for its number, and a reference.
func (d *Directory) Store(meta FileMeta, fill func(io.Writer) error) (*File, error) {
	file, output, err := d.Create()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(fill(output), output.Close()); err != nil {
		d.Release([]*File{file})
		return nil, err
	}
	meta.Number = file.Number
	file.FileMeta = meta
	return file, nil
}

type syncOnClose struct{ vfs.File }

func (f syncOnClose) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

// Sync makes the names of the files created so far durable.
func (d *Directory) Sync() error { return disk.SyncDir(d.fs, d.path) }

// Close closes every file. Nothing is deleted afterwards, since another process may own the directory by then.
func (d *Directory) Close() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.handles.close()
}
