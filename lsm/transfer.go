package lsm

import (
	"fmt"
	"io"
	"sync"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/sstable"
)

// Export is a published manifest whose files stay on disk until Close.
type Export struct {
	Manifest Manifest

	hooks  Hooks
	files  *fileSet
	closed sync.Once
}

// Export pins the published manifest, to be sent to another node.
func (t *Tree) Export() (*Export, error) {
	t.publisher.wait() // so that a manifest which the owner has stored is current
	files, err := t.publisher.pin()
	if err != nil {
		return nil, err
	}
	return &Export{Manifest: files.manifest, hooks: t.hooks, files: files}, nil
}

// WriteTo streams the files one after another, in the manifest's order, and checks each as it goes.
func (e *Export) WriteTo(w io.Writer) (written int64, err error) {
	for _, file := range e.files.files {
		if err := file.CopyTo(w); err != nil {
			return written, e.hooks.report(err)
		}
		written += file.Bytes
	}
	return written, nil
}

// Close lets the files go.
func (e *Export) Close() { e.closed.Do(e.files.unpin) }

// Import is another node's manifest, with its files stored here.
type Import struct {
	Manifest Manifest

	directory *family.Directory
	files     []*family.File
}

// Import stores, checks and syncs the files that Export.WriteTo streamed for a manifest, under new numbers.
func (e *Engine) Import(m Manifest, files io.Reader) (*Import, error) {
	imported := &Import{directory: e.directory}
	layers, err := m.load(func(meta family.FileMeta) (*family.File, error) {
		name := fmt.Sprintf("the received copy of file %d", meta.Number)
		file, err := e.directory.Store(meta, func(output io.Writer) error { return sstable.Copy(output, files, name, meta.Info) })
		if err == nil {
			imported.files = append(imported.files, file)
		}
		return file, err
	})
	if err == nil {
		err = e.directory.Sync()
	}
	if err != nil {
		imported.Close()
		return nil, diskError(err)
	}
	imported.Manifest = m.with(layers)
	return imported, nil
}

// Close drops the import's references, which deletes the files unless a tree has opened the manifest.
func (i *Import) Close() {
	i.directory.Release(i.files)
	i.files = nil
}
