package model

import (
	"strconv"
	"strings"
)

// A table has two guards. Protection keeps an operator's slip from emptying it. Being unfinished keeps a half-loaded table
// from passing for a whole one. A loader, such as an import, goes through these steps:
//
//	table, err := store.CreateTable(ctx, Table{Name: "users", Unfinished: "its import ..."}, nil)
//	store.Write(ctx, table.LoadName(), writes)                    // "users@7"; any use of the rows of "users" is refused
//	store.AlterTable(ctx, table.LoadName(), Alteration{Finish: true})
//
// If the loader dies, the table stays unfinished until someone drops it. The load name has the table's ID, so a loader
// whose table was replaced cannot write to the new one, nor finish it. Dropping by a load name works only while the table is
// unfinished, so the next loader can clear away a leftover with no risk that it was finished a moment ago.

// loadMark cannot be part of a table's name.
const loadMark = "@"

// LoadName returns a name that reaches this table even while it is unfinished, and never a later table of its name.
func (t *Table) LoadName() string { return t.Name + loadMark + strconv.FormatUint(t.ID, 10) }

// PlainName returns the table's name in a load name, and any other name as it is.
func PlainName(name string) string {
	plain, _, _ := strings.Cut(name, loadMark)
	return plain
}

// AnswersTo reports whether name is the table's name or its load name.
func (t *Table) AnswersTo(name string) bool { return name == t.Name || name == t.LoadName() }

// CheckFinished returns ErrFailedPrecondition if a request that gave this name may not read or write the table's rows.
func (t *Table) CheckFinished(name string) error {
	if t.Unfinished == "" || name != t.Name {
		return nil
	}
	return ErrFailedPrecondition.Errorf("table %q is unfinished: %s", t.Name, t.Unfinished)
}

// CheckUnprotected returns ErrFailedPrecondition if the table is protected. The action, such as "dropping it", goes in the
// message.
func (t *Table) CheckUnprotected(action string) error {
	if !t.Protected {
		return nil
	}
	return ErrFailedPrecondition.Errorf("table %q is protected against deletion, so %s is refused until the protection is turned off", t.Name, action)
}

// checkKeepsCells refuses the next version of a protected table if it would lose cells that this one keeps.
func (t *Table) checkKeepsCells(next *Table) error {
	if !t.Protected || !next.Protected {
		return nil
	}
	for _, family := range t.Families {
		kept, missing := next.Family(family.Name)
		if missing != nil || kept.ID != family.ID {
			return t.CheckUnprotected("dropping family " + Quote(family.Name))
		}
		if kept.Rule.hidesMoreThan(family.Rule) {
			return t.CheckUnprotected("a rule that keeps less of family " + Quote(family.Name))
		}
	}
	return nil
}
