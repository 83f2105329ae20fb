package harness

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Scratch returns an empty directory that lasts until the suite ends.
func (r *Run) Scratch() (string, error) { return os.MkdirTemp(r.scratch, "") }

// Prepared returns the directory with this name, and first has fill load it unless a run has done so already.
func (r *Run) Prepared(name string, fill func(dir string) error) (string, error) {
	if _, err := os.Stat(r.prepared(name)); err == nil {
		return r.prepared(name), nil
	}
	return r.Refilled(name, fill)
}

// Refilled is Prepared, but always starts from an empty directory.
func (r *Run) Refilled(name string, fill func(dir string) error) (string, error) {
	dir := r.prepared(name)
	partial := dir + ".partial" // so that an interrupted load is never taken for a whole one
	if err := cmp.Or(os.RemoveAll(dir), os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

func (r *Run) prepared(name string) string {
	return filepath.Join(cmp.Or(r.KeepDir, r.scratch), "bench-"+name)
}

// Copy returns a scratch copy of a prepared directory, for work that changes it.
func (r *Run) Copy(dir string) (string, error) {
	scratch, err := r.Scratch()
	if err != nil {
		return "", err
	}
	defer syscall.Sync() // or the first timed sync would pay for the copy
	return scratch, os.CopyFS(scratch, os.DirFS(dir))
}

// DiskBytes is the size of all the files under a path.
func DiskBytes(path string) (total float64, err error) {
	err = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += float64(info.Size())
		}
		return err
	})
	return total, err
}
