package model

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Rule hides old versions of a family's columns. A version is hidden when any part that is set says so. The zero Rule
// keeps everything. What a rule has hidden never returns.
type Rule struct {
	MaxVersions int           `json:"max_versions,omitempty"` // hides all but this many of the newest versions
	TTL         time.Duration `json:"ttl,omitempty"`          // hides versions older than this
	AnyOf       []Rule        `json:"any_of,omitempty"`       // hides what any of these hides
	AllOf       []Rule        `json:"all_of,omitempty"`       // hides what all of these hide
}

// Hides reports whether a version with this many newer ones is hidden at the time now, in microseconds. When it is, so
// is every older version of the column.
func (r *Rule) Hides(newer int, timestamp, now int64) bool {
	if (r.MaxVersions > 0 && newer >= r.MaxVersions) || (r.TTL > 0 && now-timestamp > r.TTL.Microseconds()) {
		return true
	}
	for i := range r.AnyOf {
		if r.AnyOf[i].Hides(newer, timestamp, now) {
			return true
		}
	}
	for i := range r.AllOf {
		if !r.AllOf[i].Hides(newer, timestamp, now) {
			return false
		}
	}
	return len(r.AllOf) > 0
}

// CountsVersions reports whether some part of the rule has a MaxVersions.
func (r Rule) CountsVersions() bool {
	return r.MaxVersions > 0 || slices.ContainsFunc(r.AnyOf, Rule.CountsVersions) ||
		slices.ContainsFunc(r.AllOf, Rule.CountsVersions)
}

// Expires reports whether some part of the rule has a TTL.
func (r Rule) Expires() bool {
	return r.TTL > 0 || slices.ContainsFunc(r.AnyOf, Rule.Expires) || slices.ContainsFunc(r.AllOf, Rule.Expires)
}

// Equal reports whether two rules are written alike.
func (r Rule) Equal(other Rule) bool {
	return r.MaxVersions == other.MaxVersions && r.TTL == other.TTL &&
		slices.EqualFunc(r.AnyOf, other.AnyOf, Rule.Equal) && slices.EqualFunc(r.AllOf, other.AllOf, Rule.Equal)
}

// hidesMoreThan reports whether r hides some version that other keeps. What a rule hides grows with the number of newer
// versions, and only at its MaxVersions, so it is enough to compare the two at those numbers and at zero.
func (r Rule) hidesMoreThan(other Rule) bool {
	hidesSooner := func(newer int) bool { return r.lifetime(newer) < other.lifetime(newer) }
	return slices.ContainsFunc(r.parts(), func(part *Rule) bool { return hidesSooner(part.MaxVersions) }) || hidesSooner(0)
}

// lifetime returns the age past which a version with this many newer ones is hidden.
func (r Rule) lifetime(newer int) time.Duration {
	const atOnce, never = math.MinInt64, math.MaxInt64
	if r.MaxVersions > 0 && newer >= r.MaxVersions {
		return atOnce
	}
	shortest := cmp.Or(r.TTL, never)
	for _, part := range r.AnyOf {
		shortest = min(shortest, part.lifetime(newer))
	}
	if len(r.AllOf) == 0 {
		return shortest
	}
	longest := time.Duration(atOnce)
	for _, part := range r.AllOf {
		longest = max(longest, part.lifetime(newer))
	}
	return min(shortest, longest)
}

// parts lists the rule and all the rules within it.
func (r *Rule) parts() []*Rule {
	parts := []*Rule{r}
	for _, list := range [][]Rule{r.AnyOf, r.AllOf} {
		for i := range list {
			parts = append(parts, list[i].parts()...)
		}
	}
	return parts
}

func (r Rule) clone() Rule {
	r.AnyOf, r.AllOf = slices.Clone(r.AnyOf), slices.Clone(r.AllOf)
	for _, list := range [][]Rule{r.AnyOf, r.AllOf} {
		for i := range list {
			list[i] = list[i].clone()
		}
	}
	return r
}

// withLimit returns the rule with a new value for one of its two limits, unless that is nil. It replaces the limit wherever
// the rule has it, or else adds it at the top. Were it only set at the top, raising the ttl of Bigtable's union of an age and
// a number of versions would leave the old age in force.
func withLimit[T comparable](rule Rule, value *T, limit func(*Rule) *T) Rule {
	if value == nil {
		return rule
	}
	rule = rule.clone()
	var unset T
	limited := slices.DeleteFunc(rule.parts(), func(part *Rule) bool { return *limit(part) == unset })
	if len(limited) == 0 {
		limited = []*Rule{&rule}
	}
	for _, part := range limited {
		*limit(part) = *value
	}
	return rule
}

func (r Rule) validate(depth int) error {
	switch {
	case depth > MaxFilterDepth:
		return ErrTooLarge.Errorf("rule is nested deeper than the limit of %d", MaxFilterDepth)
	case r.MaxVersions < 0:
		return ErrInvalid.Errorf("max_versions is %d; it must be positive, or 0 to keep every version", r.MaxVersions)
	case r.TTL != 0 && r.TTL < time.Millisecond:
		return ErrInvalid.Errorf("ttl is %s; it must be at least 1ms, or 0 to keep versions of any age", r.TTL)
	}
	for _, part := range slices.Concat(r.AnyOf, r.AllOf) {
		if err := part.validate(depth + 1); err != nil {
			return err
		}
	}
	return nil
}
