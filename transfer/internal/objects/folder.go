package objects

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/disk"
)

// folder is a Store on this machine. Its files are private to their owner.
type folder string

func (f folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f folder) List(_ context.Context, dir string) (names []string, err error) {
	entries, err := os.ReadDir(f.Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := os.Stat(f.Path(dir + entry.Name())); err == nil && info.IsDir() { // which follows a link
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(f.Path(name))
}

// Write fails if the file exists, so of two writers only one gets a name.
func (f folder) Write(_ context.Context, name string, fill func(io.Writer) error) error {
	path := f.Path(name)
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		if err := disk.MakeDir(vfs.Default, filepath.Dir(path)); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path) // err says more
		return err
	}
	return disk.SyncDir(vfs.Default, filepath.Dir(path))
}

func (f folder) Remove(ctx context.Context, dir string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.Path(dir + name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := disk.SyncDir(vfs.Default, f.Path(dir)); err != nil {
		return err
	}
	left, err := f.List(ctx, dir)
	if err != nil || len(left) > 0 || dir == "" {
		return err
	}
	return os.Remove(f.Path(dir))
}

func (folder) Abandon(context.Context, string) error { return nil }
