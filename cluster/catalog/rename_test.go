package catalog

import (
	"errors"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
)

// Another node acts before each of a rename's writes in turn. Whatever it does, the table has one name at most, and keeps one
// unless it was dropped.
func TestARenameRacesOtherChanges(t *testing.T) {
	rivals := map[string]func(*Schemas) error{
		"list":   func(s *Schemas) error { _, err := s.ListTables(t.Context()); return err },
		"drop":   func(s *Schemas) error { return s.DropTable(t.Context(), "a") },
		"same":   func(s *Schemas) error { _, err := s.RenameTable(t.Context(), "a", "b"); return err },
		"other":  func(s *Schemas) error { _, err := s.RenameTable(t.Context(), "a", "c"); return err },
		"back":   func(s *Schemas) error { _, err := s.RenameTable(t.Context(), "b", "a"); return err },
		"onward": func(s *Schemas) error { return s.DropTable(t.Context(), "b") },
		"alter": func(s *Schemas) error {
			_, err := s.AlterTable(t.Context(), "a", model.Alteration{Families: []model.FamilyChange{{Name: "f"}}})
			return err
		},
	}
	for name, rival := range rivals {
		for step := range 4 {
			c, schemas := newFakeCluster(t)
			_, err := schemas.CreateTable(t.Context(), model.Table{Name: "a"}, nil)
			must(t, err)
			rivalErr, left := errors.New("it did not run"), step
			var before func()
			before = func() {
				if left--; left >= 0 {
					c.beforeWrite = before
				} else {
					rivalErr = rival(NewSchemas(NewTables(NewStore(c)), schemas.options))
				}
			}
			c.beforeWrite = before
			_, renameErr := schemas.RenameTable(t.Context(), "a", "b")
			for _, err := range []error{renameErr, rivalErr} {
				if err != nil && !errors.Is(err, model.ErrNotFound) && !errors.Is(err, model.ErrAlreadyExists) {
					t.Fatalf("%s before write %d: %v", name, step, err)
				}
			}
			records, err := schemas.tables.All(t.Context())
			must(t, err)
			want := 1
			if rivalErr == nil && (name == "drop" || name == "onward") {
				want = 0
			}
			bothMoved := renameErr == nil && rivalErr == nil && (name == "other" || name == "drop" || name == "same")
			lostFamily := name == "alter" && rivalErr == nil && len(records[0].Schema.Families) == 0
			if len(records) != want || (want == 1 && !records[0].Exists()) || bothMoved || lostFamily {
				t.Errorf("%s before write %d gave %v, and the rename %v; the records are %+v", name, step, rivalErr, renameErr, records)
			}
		}
	}
}

func TestALeaseEndsOnlyAfterAWholeOneWithoutRenewal(t *testing.T) {
	var l leases
	now := time.Now()
	record := &Record{Schema: model.Table{Name: model.TemporaryName("t"), ID: 2}, Stamp: now.UnixMicro()}
	survives := func(duration, step time.Duration) bool {
		for end := now.Add(duration); now.Before(end); {
			if now = now.Add(step); len(l.expired([]*Record{record}, now, now)) > 0 {
				return false
			}
		}
		return true
	}
	for range 3 {
		if record.Stamp++; !survives(model.TemporaryLease, 5*time.Second) {
			t.Fatal("a lease that is renewed has ended")
		}
	}
	if !survives(time.Hour, time.Hour) {
		t.Fatal("a lease has ended while the catalog was down")
	}
	if survives(model.TemporaryLease+5*time.Second, 5*time.Second) {
		t.Fatal("a lease outlasts its last renewal")
	}
}
