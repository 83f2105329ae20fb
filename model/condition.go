package model

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model/datatype"
)

// MaxConditionParts bounds the conditions inside one, since each test is a read of the row.
const MaxConditionParts = 1000

// ConditionKind says what a Condition tests. The values are stored in the log.
type ConditionKind uint8

// The kinds of condition, each with the fields that it reads.
const (
	ConditionFilter    ConditionKind = iota // Filter, given every live version in the row, passes at least one cell
	ConditionAll                            // every one of Parts holds
	ConditionAny                            // one of Parts holds
	ConditionNumber                         // the newest value of the one column in Columns is a number in this Order to Number
	ConditionUnchanged                      // Columns, or with none the whole row, have this Digest
)

// Order is the outcomes of a comparison that satisfy it. The values are stored in the log.
type Order uint8

// The orders of a value to its bound.
const (
	Less Order = 1 << iota
	Equal
	Greater

	AtMost  = Less | Equal
	AtLeast = Greater | Equal
)

// Condition is a test of one row, which decides whether a write applies or a read returns the row. It sees the whole row,
// whichever cells the read chooses. Build one with the functions that return it.
type Condition struct {
	Filter Filter
	Negate bool // holds exactly when the rest does not

	Kind    ConditionKind
	Parts   []Condition
	Columns []Columns
	Order   Order
	Number  string // decimal text, as datatype.ParseNumeral reads it
	Digest  uint64 // from a RowDigest
}

// IfExists holds when the column has a value.
func IfExists(family, qualifier string) *Condition {
	return &Condition{Filter: Filter{Kind: FilterColumns, Family: family, Range: Only(qualifier)}}
}

// IfMissing holds when the column has no value.
func IfMissing(family, qualifier string) *Condition { return Not(IfExists(family, qualifier)) }

// IfRowExists holds when the row has any cell.
func IfRowExists() *Condition { return &Condition{} }

// IfEquals holds when the column's newest value is exactly value.
func IfEquals(family, qualifier, value string) *Condition {
	return IfWithin(family, qualifier, Only(value))
}

// IfWithin holds when the column's newest value lies in a range of bytes.
func IfWithin(family, qualifier string, values Range) *Condition {
	return &Condition{Filter: Filter{Kind: FilterChain, Filters: []Filter{
		IfExists(family, qualifier).Filter,
		{Kind: FilterVersions, Count: 1},
		{Kind: FilterValueRange, Range: values},
	}}}
}

// IfBytes holds when the column's newest value is in this order to bound, byte by byte. So "9" is greater than "100".
func IfBytes(family, qualifier string, order Order, bound string) *Condition {
	values := Range{Start: After(bound)}
	if order&Less != 0 {
		values.Start = ""
	} else if order&Equal != 0 {
		values.Start = bound
	}
	switch {
	case order&Greater != 0:
	case order&Equal != 0:
		values.End = After(bound)
	case bound == "": // nothing is less, and an empty End would be no bound
		values = Range{Start: "\x00", End: "\x00"}
	default:
		values.End = bound
	}
	return IfWithin(family, qualifier, values)
}

// IfNumber holds when the column's newest value is a number in this order to bound. The value may be decimal text, which is
// compared exactly, or a counter. With any other value, or none, the condition does not hold.
func IfNumber(family, qualifier string, order Order, bound string) *Condition {
	return &Condition{Kind: ConditionNumber, Columns: []Columns{Column(family, qualifier)}, Order: order, Number: bound}
}

// IfUnchanged holds when some columns, or with none the whole row, are still as a RowDigest saw them.
func IfUnchanged(columns []Columns, digest uint64) *Condition {
	return &Condition{Kind: ConditionUnchanged, Columns: columns, Digest: digest}
}

// And holds when all the conditions do. With none, or with a nil one, it is invalid.
func And(conditions ...*Condition) *Condition { return combine(ConditionAll, conditions) }

// Or holds when any of the conditions does. With none, or with a nil one, it is invalid.
func Or(conditions ...*Condition) *Condition { return combine(ConditionAny, conditions) }

// combine takes over the parts of a condition of the same kind, so that one built up in a loop does not grow deep.
func combine(kind ConditionKind, conditions []*Condition) *Condition {
	combined := &Condition{Kind: kind}
	for _, c := range conditions {
		switch {
		case c == nil:
			return &Condition{Kind: kind}
		case c.Kind == kind && !c.Negate && len(c.Parts) > 0:
			combined.Parts = append(combined.Parts, c.Parts...)
		default:
			combined.Parts = append(combined.Parts, *c)
		}
	}
	return combined
}

// Not holds when the condition does not. With nil it is invalid.
func Not(condition *Condition) *Condition {
	if condition == nil {
		return And()
	}
	negated := *condition
	negated.Negate = !negated.Negate
	return &negated
}

// Size is about the number of bytes that the condition takes in a request.
func (c *Condition) Size() int {
	size := c.Filter.Size() + len(c.Number)
	for _, columns := range c.Columns {
		size += len(columns.Family) + len(columns.Qualifiers.Start) + len(columns.Qualifiers.End)
	}
	for i := range c.Parts {
		size += c.Parts[i].Size()
	}
	return size
}

// validate leaves the filters to package filter.
func (c *Condition) validate(table *Table) error {
	parts := 0
	return c.validatePart(table, 0, &parts)
}

func (c *Condition) validatePart(table *Table, depth int, parts *int) error {
	if *parts++; *parts > MaxConditionParts || depth > MaxFilterDepth {
		return ErrTooLarge.Errorf("condition is over the limit of %d parts, nested %d deep", MaxConditionParts, MaxFilterDepth)
	}
	switch c.Kind {
	case ConditionFilter:
		return c.validateFamily(table)
	case ConditionAll, ConditionAny:
		if len(c.Parts) == 0 {
			return ErrInvalid.Errorf("a list of conditions is empty, or one of them is missing")
		}
		for i := range c.Parts {
			if err := c.Parts[i].validatePart(table, depth+1, parts); err != nil {
				return err
			}
		}
		return nil
	case ConditionNumber:
		if _, isNumber := datatype.ParseNumeral(c.Number); !isNumber {
			return ErrInvalid.Errorf("a condition compares with %s, which is not a finite number of up to %d digits",
				Quote(c.Number), datatype.MaxDigits)
		}
		if len(c.Columns) != 1 || !c.Columns[0].Qualifiers.Single() || c.Order == 0 || c.Order > Less|Equal|Greater {
			return ErrInvalid.Errorf("a comparison with a number needs one column and an order")
		}
	case ConditionUnchanged:
	default:
		return ErrInvalid.Errorf("unknown kind of condition %d", c.Kind)
	}
	return (&Read{Columns: c.Columns}).Validate(table)
}

// validateFamily refuses a test of one column in a family that does not exist. As a filter that would just pass nothing,
// and a misspelt IfMissing would always hold.
func (c *Condition) validateFamily(table *Table) error {
	tested := &c.Filter
	if tested.Kind == FilterChain && len(tested.Filters) > 0 {
		tested = &tested.Filters[0]
	}
	if tested.Kind != FilterColumns || !tested.Range.Single() {
		return nil
	}
	_, err := table.Family(tested.Family)
	return err
}

// RowDigest sums up the newest version of each column in a row, with its timestamp. The zero RowDigest is that of no cells.
// The log holds its sums, so docs/formats/batch.md fixes how they are made.
type RowDigest struct {
	hash              xxhash.Digest
	begun             bool
	family, qualifier string
}

// Add takes the row's next cells, in a Row's order.
func (d *RowDigest) Add(cells []Cell) {
	for i := range cells {
		cell := &cells[i]
		if !d.begun {
			d.hash.Reset()
		} else if cell.Qualifier == d.qualifier && cell.Family == d.family {
			continue
		}
		d.begun, d.family, d.qualifier = true, cell.Family, cell.Qualifier
		var header [20]byte
		binary.LittleEndian.PutUint64(header[:], uint64(cell.Timestamp))
		binary.LittleEndian.PutUint32(header[8:], uint32(len(cell.Family)))
		binary.LittleEndian.PutUint32(header[12:], uint32(len(cell.Qualifier)))
		binary.LittleEndian.PutUint32(header[16:], uint32(len(cell.Value)))
		_, _ = d.hash.Write(header[:]) // it never fails
		for _, text := range [...]string{cell.Family, cell.Qualifier, cell.Value} {
			_, _ = d.hash.WriteString(text)
		}
	}
}

// Sum returns the digest of the cells so far.
func (d *RowDigest) Sum() uint64 {
	if !d.begun {
		return 0
	}
	return d.hash.Sum64()
}
