package model

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tartandb/tartan/internal/task"
)

// Clones copy, rename and bring back tables without copying their rows.
type Clones interface {
	// CloneTable makes a new table that shares the source's files. It is one cut: it never has a write without those that were
	// acknowledged before that write began. It appears whole or not at all, and is not protected. A target in use is
	// ErrAlreadyExists.
	CloneTable(ctx context.Context, source, target string, options CloneOptions) (Clone, error)
	// RenameTable gives a table another name in one step. Once it returns, no request by the old name reaches the table. A name
	// in use is ErrAlreadyExists.
	RenameTable(ctx context.Context, table, to string) (Table, error)
	// UndropTable brings back the last table of this name to be dropped, or the one that has this DroppedTable.Name.
	UndropTable(ctx context.Context, table string) (Table, error)
	// PurgeTable is DropTable that keeps nothing, and works on a full disk. If no table has the name, it purges those that had.
	PurgeTable(ctx context.Context, table string) error
	// DroppedTables lists the tables that can be undropped, the last to be dropped first.
	DroppedTables(ctx context.Context) ([]DroppedTable, error)
	// RenewTable keeps a temporary table for another TemporaryLease. KeepTemporary calls it.
	RenewTable(ctx context.Context, table string) error
}

// CloneOptions are the choices for one clone.
type CloneOptions struct {
	// At, if not 0, is an instant within the source's History, in microseconds. The clone has the families and rows of that time.
	At int64
	// ReadOnly sets Table.ReadOnly. The target must be a TemporaryName of the source. Such a clone, and dropping it, need only
	// the right to read.
	ReadOnly bool
}

// Clone is a table that CloneTable has made.
type Clone struct {
	Table Table
	// Time is the instant of the cut, in microseconds. The clone has just those changes to its source
	// whose timestamps, by their regions' clocks, are no later.
	Time int64
}

// DroppedTable is a table that was dropped while it had a History, and is kept for that long. Times are in microseconds.
type DroppedTable struct {
	Name               string // hidden, with the name that it had as its Owner
	Dropped, KeptUntil int64
}

// KeptWhenDropped reports whether DropTable leaves the table to be undropped.
func (t *Table) KeptWhenDropped() bool {
	return t.History != 0 && t.Unfinished == "" && !Hidden(t.Name)
}

// DroppedName returns the hidden name under which the table is kept once it is dropped.
func (t *Table) DroppedName() string { return fmt.Sprint(t.Name, DroppedMark, t.ID) }

// A hidden table has a mark in its name. It is never listed, and belongs to the table that is named before the mark. Work that
// must appear whole or not at all, or leave nothing behind when its process dies, uses a temporary one:
//
//	name := TemporaryName("users")                    // "users~tmp-..."
//	defer KeepTemporary(ctx, store, name)()
//	store.CreateTable(ctx, Table{Name: name}, nil)    // or CloneTable
//	store.RenameTable(ctx, name, "users")             // or DropTable
const (
	// HiddenMark cannot be part of a name that a user chooses.
	HiddenMark    = "~"
	temporaryMark = HiddenMark + "tmp-"
	// DroppedMark is in the name of a table that can be undropped.
	DroppedMark = HiddenMark + "dropped-"

	// TemporaryLease is how long a temporary table outlives its last renewal.
	TemporaryLease = time.Minute
)

// Hidden reports whether a name is that of a hidden table.
func Hidden(name string) bool { return strings.Contains(name, HiddenMark) }

// Owner returns the name of the table that a hidden name or a load name belongs to, and any other name as it is.
func Owner(name string) string {
	owner, _, _ := strings.Cut(PlainName(name), HiddenMark)
	return owner
}

// TemporaryName returns a new name for a temporary table that belongs to a table, which need not exist.
func TemporaryName(owner string) string { return owner + temporaryMark + rand.Text() }

// Temporary reports whether a name is that of a temporary table.
func Temporary(name string) bool { return strings.Contains(name, temporaryMark) }

// CheckTemporary is ErrInvalid unless the name is Temporary.
func CheckTemporary(name string) error {
	if !Temporary(name) {
		return ErrInvalid.Errorf("table %s is not temporary", Quote(name))
	}
	return nil
}

// KeepTemporary renews a temporary table, which need not exist yet, until stop is called or ctx ends.
func KeepTemporary(ctx context.Context, store Clones, table string) (stop func()) {
	renewals := task.NewGroup(ctx)
	renewals.Every(TemporaryLease/6, func(ctx context.Context) {
		ctx, cancel := task.WithTimeout(ctx, TemporaryLease/6)
		defer cancel()
		_ = store.RenewTable(ctx, table) // if every try fails, the table's next use says so
	})
	return renewals.Close
}

// A slash and a colon are allowed so that Bigtable's projects and instances fit in a name.
var tableName = regexp.MustCompile(`^[_a-zA-Z0-9][-_.:/a-zA-Z0-9]*(` + temporaryMark + `[A-Z0-9]{1,32})?$`)

// ValidateTableName checks the name of a new table, which may be a TemporaryName.
func ValidateTableName(name string) error {
	if chosen, _, _ := strings.Cut(name, temporaryMark); len(chosen) > MaxTableNameBytes || !tableName.MatchString(name) {
		return ErrInvalid.Errorf(
			"table name %s must be 1 to %d letters, digits, '_', '-', '.', ':' or '/', and start with one of the first three",
			Quote(chosen), MaxTableNameBytes)
	}
	return nil
}

// Cloned returns the first version of a clone's schema. Its families keep their ids, by which their files are known.
func (t Table) Cloned(name string, id uint64) Table {
	return Table{Name: name, Families: t.WithoutProposals().Families, Milliseconds: t.Milliseconds, ID: id, Version: 1, LastFamilyID: t.LastFamilyID}
}

// CheckWritable is ErrFailedPrecondition if the table is ReadOnly.
func (t *Table) CheckWritable() error {
	if t.ReadOnly {
		return ErrFailedPrecondition.Errorf("table %q is read-only", t.Name)
	}
	return nil
}
