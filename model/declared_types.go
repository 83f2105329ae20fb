package model

import (
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tartandb/tartan/model/datatype"
)

// In every row, the newest version of a column, which is the one that SQL reads, fits the column's declared type. Older
// versions from before the declaration may not, so a delete that would uncover one is refused.
//
// A region checks each write as it applies it. So what datatype.Type.Fits accepts is part of the log's format: were it to
// change, a replay could decide otherwise than the first time.

// Undeclared, as a column's type in a FamilyChange, removes its declaration. Its type is then learned afresh.
const Undeclared datatype.Type = "auto"

// ErrMisfit is in the chain of a write's error when a declared type refuses the write.
var ErrMisfit = errors.New("does not fit")

// withColumns returns the declared types after some changes. It leaves both maps as they are.
func withColumns(declared, changes map[string]datatype.Type) map[string]datatype.Type {
	merged := map[string]datatype.Type{}
	maps.Copy(merged, declared)
	maps.Copy(merged, changes)
	if maps.DeleteFunc(merged, func(_ string, t datatype.Type) bool { return t == Undeclared }); len(merged) == 0 {
		return nil
	}
	return merged
}

func (f *Family) validateColumns() error {
	if len(f.Columns) > MaxTypedColumns {
		return ErrTooLarge.Errorf("%d declared columns are over the limit of %d", len(f.Columns), MaxTypedColumns)
	}
	for _, qualifier := range slices.Sorted(maps.Keys(f.Columns)) {
		t := f.Columns[qualifier]
		if err := validateColumnType(qualifier, t); err != nil {
			return err
		}
		if f.Aggregate != AggregateNone && t != datatype.Counter {
			return ErrInvalid.Errorf("the columns of an aggregate are counters, so %s cannot be %s", Quote(qualifier), t)
		}
	}
	return nil
}

func validateColumnType(qualifier string, t datatype.Type) error {
	if !CanBeTyped(qualifier) {
		return ErrInvalid.Errorf("column %s can have a type only if its name is UTF-8 of at most %d bytes", Quote(qualifier), MaxQualifierBytes)
	}
	if !t.Valid() {
		return ErrInvalid.Errorf("the type of column %s is %s, and must be one of %v", Quote(qualifier), Quote(string(t)), datatype.All)
	}
	return nil
}

// CanBeTyped reports whether the catalog can hold a type for a column with this qualifier.
func CanBeTyped(qualifier string) bool {
	return len(qualifier) <= MaxQualifierBytes && utf8.ValidString(qualifier)
}

// Typed reports whether the type of some column can refuse a write.
func (f *Family) Typed() bool { return f.Columns != nil || f.Proposed != nil }

// HasType reports whether a column has a declared or proposed type.
func (f *Family) HasType(qualifier string) bool { return f.typesOf(qualifier) != [2]datatype.Type{} }

// Misfit returns a declared or proposed type of a column that a value does not fit, if there is one.
func (f *Family) Misfit(qualifier, value string) (t datatype.Type, found bool) {
	for _, t := range f.typesOf(qualifier) {
		if t != "" && !t.Fits(value) {
			return t, true
		}
	}
	return "", false
}

func (f *Family) typesOf(qualifier string) [2]datatype.Type {
	return [...]datatype.Type{f.Columns[qualifier], f.Proposed[qualifier]}
}

// validateType checks what can be checked without the row. Whoever computes a new value must also ask Misfit about it.
func (m *Mutation) validateType(family *Family) error {
	if m.Kind == MutationSet {
		if t, found := family.Misfit(m.Qualifier, m.Value); found {
			return ErrInvalid.Errorf("value %s %w column %s:%s, which is declared %s", Quote(m.Value), ErrMisfit, m.Family, Quote(m.Qualifier), t)
		}
	}
	// Eight digits are also eight bytes, so the result of the wrong kind of increment may fit by chance.
	for _, t := range family.typesOf(m.Qualifier) {
		switch {
		case m.Kind == MutationIncrement && t == datatype.Counter:
			return ErrInvalid.Errorf("an increment of decimal text %w column %s:%s, which is declared a counter of 8 big-endian bytes",
				ErrMisfit, m.Family, Quote(m.Qualifier))
		case m.Kind == MutationIncrementInt64 && t != "" && t != datatype.Counter && t != datatype.Bytes:
			return ErrInvalid.Errorf("an increment of 8 big-endian bytes %w column %s:%s, which is declared %s",
				ErrMisfit, m.Family, Quote(m.Qualifier), t)
		}
	}
	return nil
}

// Proposing returns t with, as its proposed types, those that altered declares and that a stored value might not fit.
// It also returns their columns.
func (t Table) Proposing(altered *Table) (Table, []Columns) {
	var columns []Columns
	t = t.WithoutProposals()
	for i := range t.Families {
		old := &t.Families[i]
		next, err := altered.Family(old.Name)
		if err != nil || next.ID != old.ID || old.Aggregate != AggregateNone {
			continue
		}
		for qualifier, declared := range next.Columns {
			if declared == old.Columns[qualifier] || declared == datatype.Bytes {
				continue
			}
			if old.Proposed == nil {
				old.Proposed = map[string]datatype.Type{}
			}
			old.Proposed[qualifier], columns = declared, append(columns, Column(old.Name, qualifier))
		}
	}
	return t, columns
}

// WithoutProposals returns a copy of t that has no proposed types.
func (t Table) WithoutProposals() Table {
	t.Families = slices.Clone(t.Families)
	for i := range t.Families {
		t.Families[i].Proposed = nil
	}
	return t
}

// CheckProposals refuses the table's proposed types if a cell of the row does not fit one.
func (t *Table) CheckProposals(row Row) error {
	for _, cell := range row.Cells {
		family, err := t.Family(cell.Family)
		if err != nil {
			return err
		}
		if proposed, found := family.Proposed[cell.Qualifier]; found && !proposed.Fits(cell.Value) {
			return ErrFailedPrecondition.Errorf("column %s:%s cannot be declared %s, since row %s holds %s",
				cell.Family, Quote(cell.Qualifier), proposed, Quote(row.Key), Quote(cell.Value))
		}
	}
	return nil
}

// Counter reads a value as a counter if the schema says that it is one. For a column with no declared type it goes by the
// value, and takes only 8 bytes that no text begins as: those of a number within 2^56 of zero.
func (f *Family) Counter(qualifier, value string) (count int64, isCounter bool) {
	count, fits := datatype.ParseCounter(value)
	if !fits || f.Aggregate != AggregateNone {
		return count, fits
	}
	if declared, found := f.Columns[qualifier]; found {
		return count, declared == datatype.Counter
	}
	return count, value[0] == 0 || value[0] == 0xff
}
