package model

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	shortKey   = rapid.StringMatching(`[ab\x00]{1,2}`)
	shortRange = rapid.Custom(func(t *rapid.T) Range {
		bound := rapid.OneOf(rapid.Just(""), shortKey)
		return Range{Start: bound.Draw(t, "start"), End: bound.Draw(t, "end")}
	})
)

func chooses(read Read, key string) bool {
	return slices.Contains(read.Keys, key) || slices.ContainsFunc(read.Ranges, func(r Range) bool { return r.Contains(key) })
}

func TestNarrowingAReadKeepsJustTheRowsInBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		read := Read{Keys: rapid.SliceOfN(shortKey, 0, 4).Draw(t, "keys"), Ranges: rapid.SliceOfN(shortRange, 0, 4).Draw(t, "ranges")}
		bounds, key := shortRange.Draw(t, "bounds"), shortKey.Draw(t, "key")
		want := (chooses(read, key) || (read.Keys == nil && read.Ranges == nil)) && bounds.Contains(key)
		narrowed, some := read.Normalized()
		if some {
			narrowed, some = narrowed.Within(bounds)
		}
		if got := some && chooses(narrowed, key); got != want {
			t.Fatalf("%+v chooses the key: %v", narrowed, got)
		}
	})
}

func TestPrefixEndsAfterItsLastKey(t *testing.T) {
	for prefix, end := range map[string]string{"": "", "a": "b", "a\xff": "b", "\xff\xff": ""} {
		if got := Prefix(prefix); got != (Range{Start: prefix, End: end}) {
			t.Errorf("Prefix(%q) is %s", prefix, got)
		}
	}
}

func TestAConditionCountsTowardsTheRequestLimit(t *testing.T) {
	value := strings.Repeat("v", 1<<20)
	write := Write{Key: "k", If: IfEquals("f", "q", value), Mutations: []Mutation{DeleteRow()}}
	if err := ValidateBatch(slices.Repeat([]Write{write}, 200)); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestAlterationsKeepWhatTheyLeaveOutAndNeverReuseAnID(t *testing.T) {
	table, err := Table{Name: "t", Families: []Family{{Name: "f", Rule: Rule{MaxVersions: 2}}, {Name: "g"}}}.Created(2)
	if err != nil {
		t.Fatal(err)
	}
	next, err := table.Altered(Alteration{Families: []FamilyChange{
		{Name: "f", TTL: new(time.Hour)}, {Name: "g", Action: FamilyDrop}, {Name: "g"},
	}})
	if err != nil || !next.Families[0].Rule.Equal(Rule{MaxVersions: 2, TTL: time.Hour}) || next.Families[1].ID != 3 {
		t.Fatalf("got %+v, %v", next, err)
	}
	_, err = table.Altered(Alteration{Families: []FamilyChange{{Name: "f", Layout: new(Layout("sideways"))}}})
	if !errors.Is(err, ErrInvalid) || table.Families[0].Layout != LayoutAuto || table.Families[0].Rule.TTL != 0 {
		t.Fatalf("got %v, and the original is now %+v", err, table)
	}
}
