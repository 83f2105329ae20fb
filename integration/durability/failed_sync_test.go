package durability

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"path"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/node"
)

const pageBytes = 4096

// pageCacheFS treats a failed sync as Linux does. The pages that it could not write are marked clean and stay cached, so
// reads return them and the next sync succeeds, but the disk keeps what it had until they are written again.
type pageCacheFS struct {
	*vfs.MemFS // the cache
	// fails decides the outcome of each sync that has something to write.
	fails func(name string) bool

	mu    sync.Mutex
	files map[string]*unwrittenPages
}

// unwrittenPages are those of a file that differ between the cache and the disk, by offset.
type unwrittenPages struct {
	onDisk map[int64][]byte
	dirty  map[int64]bool
}

type pageCacheFile struct {
	vfs.File
	fs     *pageCacheFS
	name   string
	pages  *unwrittenPages
	offset int64
}

func (p *pageCacheFS) wrap(name string, file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.files[name] == nil {
		p.files[name] = &unwrittenPages{onDisk: map[int64][]byte{}, dirty: map[int64]bool{}}
	}
	return &pageCacheFile{File: file, fs: p, name: name, pages: p.files[name]}, nil
}

func (p *pageCacheFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := p.MemFS.Create(name, category)
	return p.wrap(name, file, err)
}

func (p *pageCacheFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := p.MemFS.OpenReadWrite(name, category, options...)
	return p.wrap(name, file, err)
}

func (p *pageCacheFS) Rename(from, to string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[to], p.files[from] = p.files[from], nil
	return p.MemFS.Rename(from, to)
}

func (p *pageCacheFS) Remove(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.files, name)
	return p.MemFS.Remove(name)
}

// reboot returns what is on the disk. The files must not be changing.
func (p *pageCacheFS) reboot(t *testing.T) *vfs.MemFS {
	disk := p.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
	for name, pages := range p.files {
		if pages == nil {
			continue
		}
		file, err := disk.OpenReadWrite(name, vfs.WriteCategoryUnspecified)
		must(t, err)
		for offset, page := range pages.onDisk {
			_, err := file.WriteAt(page, offset)
			must(t, err)
		}
		must(t, file.Close())
	}
	return disk
}

func (f *pageCacheFile) Write(data []byte) (int, error) {
	n, err := f.WriteAt(data, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *pageCacheFile) WriteAt(data []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	for at := offset - offset%pageBytes; at < offset+int64(len(data)); at += pageBytes {
		if f.pages.dirty[at] = true; f.pages.onDisk[at] == nil {
			f.pages.onDisk[at] = make([]byte, pageBytes)
			if _, err := f.ReadAt(f.pages.onDisk[at], at); err != nil && !errors.Is(err, io.EOF) {
				return 0, err
			}
		}
	}
	return f.File.WriteAt(data, offset)
}

func (f *pageCacheFile) SyncData() error { return f.Sync() }

func (f *pageCacheFile) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	defer clear(f.pages.dirty)
	if len(f.pages.dirty) > 0 && f.fs.fails(f.name) {
		return syscall.EIO
	}
	maps.DeleteFunc(f.pages.onDisk, func(at int64, _ []byte) bool { return f.pages.dirty[at] })
	return nil
}

// A sync fails, the node restarts on the same machine and takes more writes, and then the machine reboots.
func TestWhatAFailedSyncLeftInTheCacheIsNotTrusted(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	for round := range 8 {
		var w workload
		fs := &pageCacheFS{MemFS: vfs.NewCrashableMem(), files: map[string]*unwrittenPages{}}
		// life works a node until it has synced some files of one kind. With fail, the last of those syncs fails.
		life := func(fail bool) {
			working, stop := context.WithCancel(t.Context())
			defer stop()
			fs.fails = func(string) bool { return false }
			n, err := node.Open(tinyOptions(fs))
			must(t, err)
			must(t, w.check(t.Context(), n, w.promisesSoFar()))
			kind, left := []string{".log", ".log", ".log", ".sst"}[round%4], 1+random.IntN(12)
			fs.mu.Lock()
			fs.fails = func(name string) bool {
				if path.Ext(name) != kind {
					return false
				}
				if left--; left == 0 {
					stop()
				}
				return fail && left == 0
			}
			fs.mu.Unlock()
			w.run(working, n, random.Uint64(), func(error) {})
			_ = n.Close() // it reports the failure
		}
		life(true)
		life(true)
		life(false)

		n, err := node.Open(tinyOptions(fs.reboot(t)))
		must(t, err)
		must(t, w.check(t.Context(), n, w.promisesSoFar()))
		must(t, n.Close())
	}
}
