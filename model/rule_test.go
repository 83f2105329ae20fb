package model

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func drawRule(t *rapid.T, depth int) Rule {
	rule := Rule{MaxVersions: rapid.IntRange(0, 3).Draw(t, "versions"), TTL: time.Duration(rapid.IntRange(0, 3).Draw(t, "ttl")) * time.Millisecond}
	for _, list := range []*[]Rule{&rule.AnyOf, &rule.AllOf} {
		for range rapid.IntRange(0, depth).Draw(t, "parts") {
			*list = append(*list, drawRule(t, depth-1))
		}
	}
	return rule
}

func TestAProtectedTableTakesJustTheRulesThatHideNothingMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, next := drawRule(t, 2), drawRule(t, 2)
		loses := false
		for newer := range 5 {
			for age := int64(-500); age < 5000; age += 500 {
				loses = loses || (next.Hides(newer, 0, age) && !old.Hides(newer, 0, age))
			}
		}
		table, err := Table{Name: "t", Protected: true, Families: []Family{{Name: "f", Rule: old}}}.Created(1)
		if err != nil {
			t.Fatal(err)
		}
		_, err = table.Altered(Alteration{Families: []FamilyChange{{Name: "f", Rule: &next}}})
		if errors.Is(err, ErrFailedPrecondition) != loses {
			t.Fatalf("from %+v to %+v: got %v", old, next, err)
		}
	})
}

func TestALimitReplacesItsLikeInANestedRule(t *testing.T) {
	day := func() Family { return Family{Rule: Rule{AnyOf: []Rule{{MaxVersions: 1}, {TTL: 24 * time.Hour}}}} }
	old := day()
	got := FamilyChange{TTL: new(720 * time.Hour), MaxVersions: new(0)}.Applied(old).Rule
	if want := (Rule{AnyOf: []Rule{{}, {TTL: 720 * time.Hour}}}); !got.Equal(want) || !old.Equal(day()) {
		t.Errorf("got %+v, and the old rule is now %+v", got, old.Rule)
	}
}
