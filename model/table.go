package model

import (
	"slices"
	"strings"
	"time"
)

// Table is a schema. Its slices are shared, so treat a Table from a Store as read-only.
type Table struct {
	Name     string   `json:"name"`
	Families []Family `json:"families"` // sorted by name
	// Protected refuses whatever removes many rows' cells in one call: dropping the table or a family, deleting a range of
	// rows, and a rule that hides more than the one before.
	Protected bool `json:"protected,omitempty"`
	// Milliseconds restricts timestamps to whole milliseconds, as Bigtable does by default.
	Milliseconds bool `json:"milliseconds,omitempty"`
	// History is how long the table keeps its changes, for Watch. With 0 it records none.
	History time.Duration `json:"history,omitempty"`
	// Unfinished is set in a table that is still being loaded. Its text tells users what is missing and how to go on. The
	// rows can be reached only by LoadName until an Alteration with Finish clears it.
	Unfinished string `json:"unfinished,omitempty"`

	// The store assigns the rest.
	ID           uint64 `json:"id"`      // never reused
	Version      uint64 `json:"version"` // rises with every change
	LastFamilyID uint32 `json:"last_family_id"`
	// Renames counts the table's renames, and may wrap. It lets a region refuse a request that came by an old name.
	Renames uint16 `json:"renames,omitempty"`
	// ReadOnly refuses every change to a hidden table. Nor is it compacted or split, so it goes on sharing its files.
	ReadOnly bool `json:"read_only,omitempty"`
	// HeldClock, if not 0, is the time at which the clocks of a clone stand while past changes are replayed into it. Otherwise a rule
	// would hide cells by their age now, and a replayed delete would not uncover what the real one did.
	HeldClock int64 `json:"held_clock,omitempty"`
	// HistoryFloor, if not 0, is a timestamp after which changes are kept even once they are older than History.
	HistoryFloor int64 `json:"history_floor,omitempty"`
}

// Family returns the family with this name, or ErrNotFound.
func (t *Table) Family(name string) (*Family, error) {
	if i, found := t.familyIndex(name); found {
		return &t.Families[i], nil
	}
	return nil, ErrNotFound.Errorf("table %q has no family %s", t.Name, Quote(name))
}

// familyIndex is written out because slices.BinarySearchFunc would copy a Family for each probe of each mutation.
func (t *Table) familyIndex(name string) (index int, found bool) {
	low, high := 0, len(t.Families)
	for low < high {
		middle := (low + high) / 2
		switch probe := t.Families[middle].Name; {
		case probe == name:
			return middle, true
		case probe < name:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// Equal reports whether two tables have the same name, families and options. It ignores what the store assigns.
func (t Table) Equal(other Table) bool {
	return t.Name == other.Name && t.Protected == other.Protected && t.Milliseconds == other.Milliseconds &&
		t.History == other.History && t.Unfinished == other.Unfinished && slices.EqualFunc(t.Families, other.Families, Family.Equal)
}

// NewerThan reports whether t has replaced another table of its name, or is a later version of it.
func (t *Table) NewerThan(other *Table) bool {
	return t.ID > other.ID || (t.ID == other.ID && t.Version > other.Version)
}

// Created checks a table as a user described it, and returns its first version, with defaults and family ids.
func (t Table) Created(id uint64) (Table, error) {
	if err := ValidateTableName(t.Name); err != nil {
		return Table{}, err
	}
	families := slices.SortedFunc(slices.Values(t.Families), func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
	t.ID, t.Version, t.LastFamilyID, t.Families = id, 1, 0, nil
	t.Renames, t.ReadOnly, t.HeldClock = 0, false, 0
	for _, family := range families {
		if _, found := t.familyIndex(family.Name); found {
			return Table{}, ErrInvalid.Errorf("family %q is given twice", family.Name)
		}
		if err := t.addFamily(family); err != nil {
			return Table{}, err
		}
	}
	return t, validateHistory(t.History)
}

func (t *Table) addFamily(family Family) error {
	if len(t.Families) >= MaxFamilies {
		return ErrTooLarge.Errorf("table %q would be over the limit of %d families", t.Name, MaxFamilies)
	}
	if err := family.normalize(); err != nil {
		return err
	}
	t.LastFamilyID++
	family.ID, family.Proposed = t.LastFamilyID, nil
	i, _ := t.familyIndex(family.Name)
	t.Families = slices.Insert(t.Families, i, family)
	return nil
}

func (t *Table) validateTimestamp(timestamp int64) error {
	switch {
	case timestamp == ServerTime:
		return nil
	case timestamp < 0 || timestamp > MaxTimestamp:
		return ErrInvalid.Errorf("timestamp %d is out of range", timestamp)
	case t.Milliseconds && timestamp%1000 != 0:
		return ErrInvalid.Errorf("table %q keeps whole milliseconds, so timestamp %d must be a multiple of 1000",
			t.Name, timestamp)
	}
	return nil
}
