// Package record is what the readers of every file format hand to an import.
package record

import (
	"strings"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// KeyColumn holds the row key in the flat files that Tartan exports.
const KeyColumn = "_key"

// MaxColumns bounds the distinct column names in a file, so that a record always fits in one write.
const MaxColumns = model.MaxMutations

// A batch should have about BlockRows records, since it may become one group of an SSTable, and at most MaxBlockBytes of text.
const (
	BlockRows     = 16 << 10
	MaxBlockBytes = 16 << 20
)

// RowName is the name given to the labels that pandas and R write beside each record, and do not name themselves.
const RowName = "row_name"

// Field is a value that is present in a record, though it may be the empty string.
type Field struct {
	Column  int // its number in the file's Columns
	Text    string
	Literal bool // Text is JSON, such as a number or an array, and not a string
	Null    bool // it is JSON's null, and has no Text; other formats leave such a field out
}

// Record is one record of a file. It and its slices are borrowed.
type Record struct {
	Line   int64 // where it starts, from 1; in a file without lines, its number
	Fields []Field
	// Row stands for Fields in a file of Tartan's own rows. Its mutations are all sets.
	Row *model.Write
	// Vectors stand for many records, from Line on, in a file that is stored by column. There is one for each column.
	Vectors []*column.Vector
	// Filler marks a row of bare delimiters, which is counted and not stored.
	Filler bool
}

// Batch parses a part of a file. Batches may run at the same time.
type Batch func(yield func(*Record) error) error

// Source is an open file. It calls submit with each of its batches, in order.
type Source func(submit func(Batch) error) error

// Columns numbers a file's column names as they appear. The zero value is ready, and safe for concurrent use.
type Columns struct {
	mu      sync.Mutex
	names   []string
	types   []datatype.Type // of the columns that were defined
	numbers map[string]int
}

// Number returns the number of a name, which it adds if it is new.
func (c *Columns) Number(name string) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if number, found := c.numbers[name]; found {
		return number, nil
	}
	switch {
	case len(name) > model.MaxQualifierBytes:
		return 0, model.ErrTooLarge.Errorf("column name %s is over the limit of %d bytes", model.Quote(name), model.MaxQualifierBytes)
	case len(c.names) == MaxColumns:
		return 0, model.ErrTooLarge.Errorf("the file is over the limit of %d column names", MaxColumns)
	case c.numbers == nil:
		c.numbers = map[string]int{}
	}
	name = strings.Clone(name)
	c.numbers[name] = len(c.names)
	c.names = append(c.names, name)
	return len(c.names) - 1, nil
}

// Define adds the next column of a file that has a schema. Its type is empty if only the values can tell. All calls come
// before any other use of the Columns.
func (c *Columns) Define(name string, sqlType datatype.Type) error {
	number, err := c.Number(name)
	if err == nil && number != len(c.types) {
		return model.ErrInvalid.Errorf("columns %d and %d are both named %s", number+1, len(c.types)+1, model.Quote(name))
	}
	c.types = append(c.types, sqlType)
	return err
}

// Type returns the type that a column was defined with, if any.
func (c *Columns) Type(number int) datatype.Type {
	if number < len(c.types) {
		return c.types[number]
	}
	return ""
}

// Names lists the names so far, by number. The caller must not change the slice.
func (c *Columns) Names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.names
}

// Invalid returns an error about a line of the file.
func Invalid(line int64, format string, args ...any) error {
	return model.ErrInvalid.Errorf("line %d: "+format, append([]any{line}, args...)...)
}
