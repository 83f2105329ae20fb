// Package backup copies tables out of a running store into a directory, checks such a directory, and restores from it.
// docs/formats/backup.md describes the files.
package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/model"
)

const (
	formatVersion = 2
	manifestName  = "backup.json"
	// incompleteName is the first file to be written and the last to go.
	incompleteName = "INCOMPLETE"
)

// Manifest says what a backup holds.
type Manifest struct {
	Started time.Time `json:"started"`
	Tables  []Table   `json:"tables"`
}

// Table is a table's schema and the files with its rows, in key order.
type Table struct {
	Schema model.Table `json:"schema"`
	// Stated holds the types that imported files gave. Other learned types are left out, since the rows show them again.
	Stated []model.ColumnType `json:"stated,omitempty"`
	Files  []File             `json:"files"`
}

// File holds the rows of what was one region.
type File struct {
	Name   string      `json:"name"`
	Range  model.Range `json:"range"`
	Rows   int64       `json:"rows"`
	Cells  int64       `json:"cells"`
	Bytes  int64       `json:"bytes"`
	SHA256 string      `json:"sha256"`
}

// Totals adds up the table's files.
func (t Table) Totals() (rows, cells, bytes int64) {
	for _, file := range t.Files {
		rows, cells, bytes = rows+file.Rows, cells+file.Cells, bytes+file.Bytes
	}
	return rows, cells, bytes
}

func fileName(number int) string { return fmt.Sprintf("%06d.rows", number) }

var validFileName = regexp.MustCompile(`^[0-9]+\.rows$`)

// envelope puts the manifest under a checksum.
type envelope struct {
	Format   int             `json:"format"`
	SHA256   string          `json:"sha256"`
	Manifest json.RawMessage `json:"manifest"`
}

func seal(format int, manifest []byte) []byte {
	sum := sha256.Sum256(manifest)
	return fmt.Appendf(nil, "{\"format\":%d,\"sha256\":%q,\"manifest\":%s}\n", format, hex.EncodeToString(sum[:]), manifest)
}

// Exists reports whether a directory holds a backup, whole or not.
func Exists(dir string) bool {
	return exists(dir, manifestName) || exists(dir, incompleteName) || exists(dir, fileName(1))
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func readManifest(dir string) (Manifest, error) {
	if err := localpath.Check(dir); err != nil {
		return Manifest{}, model.ErrInvalid.Errorf("%w", err)
	}
	if exists(dir, incompleteName) {
		return Manifest{}, model.ErrFailedPrecondition.Errorf("the backup in %s is incomplete: it was interrupted or is still running", dir)
	}
	path := filepath.Join(dir, manifestName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, model.ErrNotFound.Errorf("%s holds no complete backup: %s is missing", dir, manifestName)
	} else if err != nil {
		return Manifest{}, err
	}
	manifest, err := parseManifest(data)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	return manifest, nil
}

func parseManifest(data []byte) (manifest Manifest, err error) {
	var sealed envelope
	switch err := json.Unmarshal(data, &sealed); {
	case sealed.Format > formatVersion:
		return manifest, model.ErrFailedPrecondition.Errorf(
			"the backup has format %d, and this version of Tartan reads up to %d; use a newer one", sealed.Format, formatVersion)
	case err != nil || sealed.Format < 1 || string(seal(sealed.Format, sealed.Manifest)) != string(data):
		return manifest, model.ErrCorrupt.Errorf("the file is damaged: its checksum does not match")
	}
	if err := json.Unmarshal(sealed.Manifest, &manifest); err != nil {
		return manifest, model.ErrCorrupt.Errorf("the file is damaged: %w", err)
	}
	for _, table := range manifest.Tables {
		if err := table.validate(); err != nil {
			return manifest, model.ErrCorrupt.Errorf("table %s: %w", model.Quote(table.Schema.Name), err)
		}
	}
	return manifest, nil
}

// validate checks the schema, and that the files cover every key.
func (t Table) validate() error {
	next := ""
	for i, file := range t.Files {
		last := i == len(t.Files)-1
		if !validFileName.MatchString(file.Name) || file.Range.Start != next || file.Range.Empty() || last != (file.Range.End == "") {
			return fmt.Errorf("file %s has a bad name or key range", model.Quote(file.Name))
		}
		next = file.Range.End
	}
	if len(t.Files) == 0 {
		return errors.New("it has no files")
	}
	schema, err := t.Schema.Created(0)
	if err == nil {
		_, err = model.LearnedTypes{}.Stating(&schema, t.Stated)
	}
	return err
}

// undeclared returns the schema without its declared types, and the changes that declare them again. Rows are restored in
// between, since a column's older versions need not fit its type.
func (t Table) undeclared() (schema model.Table, declarations []model.FamilyChange) {
	schema = t.Schema
	schema.Families = slices.Clone(schema.Families)
	for i, family := range schema.Families {
		if len(family.Columns) > 0 {
			declarations = append(declarations, model.FamilyChange{Name: family.Name, Action: model.FamilyUpdate, Columns: family.Columns})
		}
		schema.Families[i].Columns = nil
	}
	return schema, declarations
}

// writeDurably creates a private file and syncs it and its directory.
func writeDurably(dir, name string, content []byte) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return cmp.Or(err, file.Sync(), file.Close(), disk.SyncDir(vfs.Default, dir))
}
