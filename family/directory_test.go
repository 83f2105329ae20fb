package family

import (
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

var oneCell = []entry{{layer.Key{Row: "row"}, "value"}}

// countingFS counts the files that are open for reading.
type countingFS struct {
	vfs.FS
	open int
}

type countedFile struct {
	vfs.File
	fs *countingFS
}

func (fs *countingFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name, options...)
	fs.open++
	return countedFile{file, fs}, err
}

func (f countedFile) Close() error {
	f.fs.open--
	return f.File.Close()
}

func TestOpenFilesAreBounded(t *testing.T) {
	fs := &countingFS{FS: vfs.NewMem()}
	directory := newDirectory(fs)
	directory.handles.limit = 10
	var files []*File
	for range 25 {
		files = append(files, writeFile(directory, sstable.Options{}, oneCell))
	}
	for _, file := range append(files, files...) {
		if err := file.CopyTo(io.Discard); err != nil || fs.open > 10 {
			t.Fatalf("%d files are open; error %v", fs.open, err)
		}
	}
	if directory.Close(); fs.open != 0 {
		t.Errorf("%d files are open after Close", fs.open)
	}
}

func TestInheritedFilesStayUntilEveryTreeIsOpen(t *testing.T) {
	fs := vfs.NewMem()
	earlier := newDirectory(fs)
	shared := writeFile(earlier, sstable.Options{}, oneCell).FileMeta
	writeFile(earlier, sstable.Options{}, oneCell) // no manifest names it
	earlier.Close()

	directory := newDirectory(fs)
	directory.Release([]*File{directory.Acquire(shared)}) // the first tree compacts it away
	second := directory.Acquire(shared)
	must(0, directory.RemoveUnreferenced())
	if err, names := second.CopyTo(io.Discard), must(fs.List("/tables")); err != nil || len(names) != 1 {
		t.Fatalf("files %v; error %v", names, err)
	}
	if directory.Release([]*File{second}); len(must(fs.List("/tables"))) != 0 {
		t.Error("the file outlived its last reference")
	}
}
