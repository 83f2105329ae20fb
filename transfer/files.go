package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/model"
)

// File is one of the files of an import.
type File struct {
	// Name is its path, or empty for a stream. The extension gives its format, and each folder like year=2024 a column.
	Name string
	Size int64 // 0 if it is not known
	Open func() (io.ReadCloser, error)
}

// Stream returns a File that reads from r, and leaves it open.
func Stream(r io.Reader) File {
	return File{Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// tableFormats names the formats that keep a log beside their data files. Their folders also hold rows that were deleted.
var tableFormats = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}

// FindFiles lists the files that paths name. A path may be a file, a folder, or a pattern for filepath.Glob. As in Hadoop,
// what starts with _ or . in a folder is not data; notify, which may be nil, hears of it unless it is a usual marker.
func FindFiles(paths []string, notify func(message string)) ([]File, error) {
	finder := fileFinder{seen: map[string]bool{}, notify: notify}
	for _, path := range paths {
		if err := localpath.Check(path); err != nil {
			return nil, model.ErrInvalid.Errorf("%w", err)
		}
		matches, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			// The shell's * matches _SUCCESS too.
			if (len(paths) > 1 || match != path) && isMarker(filepath.Base(match)) {
				continue
			}
			found := len(finder.files)
			if err := finder.add(match); err != nil {
				return nil, err
			}
			if err := checkAlike(finder.files[found:]); err != nil {
				return nil, err
			}
		}
	}
	if len(finder.files) == 0 {
		return nil, model.ErrInvalid.Errorf("there is no file to import in %s", strings.Join(paths, ", "))
	}
	return finder.files, nil
}

// expand returns the path itself, unless nothing has that name and it is a pattern.
func expand(path string) ([]string, error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || !strings.ContainsAny(path, "*?[") {
		return []string{path}, nil
	}
	if strings.Contains(path, "**") {
		return nil, model.ErrInvalid.Errorf("%s: ** is not supported; name the folder, which is searched at every depth", path)
	}
	matches, err := filepath.Glob(path)
	if err != nil || len(matches) == 0 {
		return nil, model.ErrInvalid.Errorf("no file matches %s", path)
	}
	// As in a shell, a wildcard does not match a leading dot.
	return slices.DeleteFunc(matches, func(match string) bool {
		return strings.HasPrefix(filepath.Base(match), ".") && !strings.HasPrefix(filepath.Base(path), ".")
	}), nil
}

// isMarker reports whether a name is one that Hadoop and Spark leave beside their data.
func isMarker(name string) bool {
	return slices.Contains([]string{"_SUCCESS", "_metadata", "_common_metadata", ".DS_Store"}, name) || strings.HasSuffix(name, ".crc")
}

type fileFinder struct {
	files  []File
	seen   map[string]bool // by absolute path
	notify func(string)
}

func (f *fileFinder) add(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return f.addFolder(path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if f.seen[absolute] {
		return model.ErrInvalid.Errorf("%s is named twice", path)
	}
	f.seen[absolute] = true
	f.files = append(f.files, File{Name: path, Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(path) }})
	return nil
}

func (f *fileFinder) addFolder(dir string) error {
	for pattern, name := range tableFormats {
		if found, _ := fs.Glob(os.DirFS(dir), pattern); len(found) > 0 { // the patterns are valid
			return model.ErrInvalid.Errorf("%s is a %s table, whose files may hold deleted rows; write its current rows as Parquet, "+
				"for example with Spark or DuckDB", dir, name)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case isMarker(name):
		case name == "_temporary" && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "_SUCCESS" }):
			return model.ErrInvalid.Errorf("%s has _temporary and no _SUCCESS, so the job that writes it has not finished", dir)
		case name[0] == '.' || (name[0] == '_' && !strings.Contains(name, "=")):
			if f.notify != nil {
				f.notify(fmt.Sprintf("skipped %s, since its name starts with %c", path, name[0]))
			}
		default:
			if err := f.add(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAlike refuses a folder with files of several kinds, where a README would otherwise be read as CSV.
func checkAlike(files []File) error {
	for _, file := range files {
		if extension(file.Name) != extension(files[0].Name) {
			return model.ErrInvalid.Errorf("%s and %s are different kinds of file; name those to import, as in '%s'",
				files[0].Name, file.Name, filepath.Join(filepath.Dir(file.Name), "*"+filepath.Ext(file.Name)))
		}
	}
	return nil
}

// partition is a column whose value is in the name of a folder, as Hive lays tables out.
type partition struct {
	column, value string
	null          bool
}

// partitionsOf reads the folders of a path such as sales/year=2024/city=S%C3%A3o/part-0.parquet. Of two with one column, the
// inner comes first.
func partitionsOf(path string) (partitions []partition) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	for _, folder := range slices.Backward(strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")) {
		if column, value, found := strings.Cut(folder, "="); found && column != "" {
			partitions = append(partitions, partition{unescape(column), unescape(value), value == "__HIVE_DEFAULT_PARTITION__"})
		}
	}
	return partitions
}
