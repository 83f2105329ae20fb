package tartan_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/transfer/backup"
)

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tartan")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	db, err := tartan.Open(dir) // or client.Dial(ctx, "127.0.0.1:8086")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	users, err := db.EnsureTable(ctx, "users", client.Family{Name: "info"})
	if err != nil {
		log.Fatal(err)
	}
	if err := users.Apply(ctx, "alice", client.Set("info", "name", "Alice")); err != nil {
		log.Fatal(err)
	}
	row, err := users.Get(ctx, "alice")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(row.Value("info", "name"))
	// Output: Alice true
}

func TestRowsOutliveTheProcessThatHoldsTheLock(t *testing.T) {
	dir := t.TempDir()
	db, err := tartan.Open(dir, tartan.WithMemory(128<<20))
	if err != nil {
		t.Fatal(err)
	}
	table, err := db.CreateTable(t.Context(), "t", client.Family{Name: "f"})
	if err != nil {
		t.Fatal(err)
	}
	if err := table.Apply(t.Context(), "k", client.Set("f", "q", "v")); err != nil {
		t.Fatal(err)
	}
	if _, err := tartan.Open(dir); !errors.Is(err, client.ErrFailedPrecondition) {
		t.Errorf("opening a directory that is in use gave %v", err)
	}
	if err := errors.Join(db.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}

	if db, err = tartan.Open(dir); err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	row, err := db.Table("t").Get(t.Context(), "k")
	if value, _ := row.Value("f", "q"); value != "v" {
		t.Errorf("after reopening, got %v, %v", row, err)
	}
}

func TestAnOpenDatabaseIsBackedUp(t *testing.T) {
	ctx, location := t.Context(), t.TempDir()
	db, err := tartan.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	users, err := db.CreateTable(ctx, "users", client.Family{Name: "info"})
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(db.Backup(ctx, location), users.Apply(ctx, "alice", client.Set("info", "name", "Alice")),
		db.Backup(ctx, location, client.Incremental(), client.OnlyTables("users")))
	if err != nil {
		t.Fatal(err)
	}
	if err := db.Backup(ctx, location); !errors.Is(err, client.ErrAlreadyExists) {
		t.Errorf("a backup over a backup gave %v", err)
	}
	if restored, err := backup.Restore(ctx, db.Store(), location, backup.RestoreOptions{As: "copy"}); err != nil || restored[0].Rows != 1 {
		t.Errorf("restored %+v, with the error %v", restored, err)
	}
}
