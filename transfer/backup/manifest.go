// Package backup copies tables out of a running store to a folder or to S3, checks and prunes such copies, and restores from
// them. docs/formats/backup.md describes the files.
//
// A location holds a series of backups. Each has every one of its tables in one of three ways:
//
//	full          all the table's rows
//	changes       the table's change stream since the backup before, if it has a history
//	differences   the cells that differ from those of the last full or differences, if it has none
//
// So a table is restored from a full backup with any differences laid over it, and then by replaying any changes.
package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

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
	Named   bool      `json:"named,omitempty"` // the tables were chosen by name, so there may have been others
	Tables  []Table   `json:"tables"`
}

// Table is a table at one cut.
type Table struct {
	Schema model.Table `json:"schema"`
	// Stated holds the types that imported files gave. Other learned types are left out, since the rows show them again.
	Stated []model.ColumnType `json:"stated,omitempty"`
	Time   int64              `json:"time,omitempty"` // of the cut, in microseconds
	// Files hold the rows, in key order. With a Base they hold the differences from it, and a range that has none has no file.
	Files []File `json:"files,omitempty"`
	Base  *Link  `json:"base,omitempty"`
	// Changes stand in for Files. Beside them, they serve only to restore an instant before the cut.
	Changes *Changes `json:"changes,omitempty"`
}

// Link names an earlier backup of the series. The checksum keeps another of that name from passing for it.
type Link struct {
	Backup string `json:"backup"`
	SHA256 string `json:"sha256"` // of its backup.json
}

// Changes are a table's change stream from an earlier cut to this one.
type Changes struct {
	Since Link  `json:"since"`
	From  int64 `json:"from"` // the earlier cut's time
	// Through is the last instant that they can restore. It is this cut's time, unless the schema has lost cells since From.
	Through int64          `json:"through"`
	Schemas []SchemaChange `json:"schemas,omitempty"` // by ascending version
	File    File           `json:"file"`              // whose Rows counts the changes, and Cells their mutations
}

// SchemaChange is a version of a schema, and when the first region took it up.
type SchemaChange struct {
	Time   int64       `json:"time"`
	Schema model.Table `json:"schema"`
}

// File holds the rows of what was one region, or a table's changes.
type File struct {
	Name   string      `json:"name"`
	Range  model.Range `json:"range"`
	Rows   int64       `json:"rows"`
	Cells  int64       `json:"cells"`
	Bytes  int64       `json:"bytes"`
	SHA256 string      `json:"sha256"`
}

// Kind is the way in which a backup holds a table.
type Kind string

// The kinds.
const (
	KindFull        Kind = "full"
	KindDifferences Kind = "differences"
	KindChanges     Kind = "changes"
)

// Kind returns what the table is restored from.
func (t Table) Kind() Kind {
	switch {
	case t.Base != nil:
		return KindDifferences
	case len(t.Files) > 0:
		return KindFull
	}
	return KindChanges
}

// Totals adds up the table's files. The rows and cells are those that its Kind stores.
func (t Table) Totals() (rows, cells, bytes int64) {
	for _, file := range t.Files {
		rows, cells, bytes = rows+file.Rows, cells+file.Cells, bytes+file.Bytes
	}
	if t.Kind() == KindChanges && t.Changes != nil {
		rows, cells = t.Changes.File.Rows, t.Changes.File.Cells
	}
	if t.Changes != nil {
		bytes += t.Changes.File.Bytes
	}
	return rows, cells, bytes
}

// table returns nil if the backup does not have it.
func (m *Manifest) table(name string) *Table {
	if i := slices.IndexFunc(m.Tables, func(t Table) bool { return t.Schema.Name == name }); i >= 0 {
		return &m.Tables[i]
	}
	return nil
}

const (
	rowsSuffix    = ".rows"
	changesSuffix = ".changes"
)

var validFileName = regexp.MustCompile(`^[0-9]+\.(rows|changes)$`)

// envelope puts the manifest under a checksum.
type envelope struct {
	Format   int             `json:"format"`
	SHA256   string          `json:"sha256"`
	Manifest json.RawMessage `json:"manifest"`
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func seal(format int, manifest []byte) []byte {
	return fmt.Appendf(nil, "{\"format\":%d,\"sha256\":%q,\"manifest\":%s}\n", format, checksum(manifest), manifest)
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
	for i, table := range manifest.Tables {
		if table.Time == 0 { // as in format 1
			manifest.Tables[i].Time = manifest.Started.UnixMicro()
		}
		if err := table.validate(); err != nil {
			return manifest, model.ErrCorrupt.Errorf("table %s: %w", model.Quote(table.Schema.Name), err)
		}
	}
	return manifest, nil
}

// validate checks the schema, and that the files of a full backup cover every key.
func (t Table) validate() error {
	next := ""
	for i, file := range t.Files {
		follows := file.Range.Start == next && (i == len(t.Files)-1) == (file.Range.End == "")
		if !validFileName.MatchString(file.Name) || file.Range.Empty() || (t.Base == nil && !follows) {
			return fmt.Errorf("file %s has a bad name or key range", model.Quote(file.Name))
		}
		next = file.Range.End
	}
	switch {
	case t.Changes != nil && !validFileName.MatchString(t.Changes.File.Name):
		return fmt.Errorf("file %s has a bad name", model.Quote(t.Changes.File.Name))
	case t.Kind() == KindChanges && (t.Changes == nil || t.Changes.Through != t.Time):
		return errors.New("it has no files")
	}
	schema, err := t.Schema.Created(0)
	if err == nil {
		_, err = model.LearnedTypes{}.Stating(&schema, t.Stated)
	}
	return err
}

// undeclared returns a schema without its declared types, and the changes that declare them again. Rows are restored in
// between, since a column's older versions need not fit its type.
func undeclared(schema model.Table) (_ model.Table, declarations []model.FamilyChange) {
	schema.Families = slices.Clone(schema.Families)
	for i, family := range schema.Families {
		if len(family.Columns) > 0 {
			declarations = append(declarations, model.FamilyChange{Name: family.Name, Action: model.FamilyUpdate, Columns: family.Columns})
		}
		schema.Families[i].Columns = nil
	}
	return schema, declarations
}
