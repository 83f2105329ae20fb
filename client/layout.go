package client

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
)

const (
	tagName = "tartan"
	keyTag  = "_key"
)

// structLayout is how a struct type maps to a row.
type structLayout struct {
	key       []int // the index of the field that takes the row key, if there is one
	fields    []structField
	byColumn  map[columnName]int // indexes into fields
	byFamily  map[string]int     // the same, for map fields
	selection []model.Columns    // all that the struct can hold
}

type columnName struct{ family, qualifier string }

// structField holds one column or, if it is dynamic, all of a family's that no other field holds.
type structField struct {
	columnName
	index      []int
	dynamic    bool
	omitEmpty  bool
	integer    bool         // its values are integers, so they may be counters
	metCounter *atomic.Bool // one of them has been
}

var structLayouts sync.Map // reflect.Type to *structLayout

func layoutOf(t reflect.Type) (*structLayout, error) {
	if known, found := structLayouts.Load(t); found {
		return known.(*structLayout), nil
	}
	if t.Kind() != reflect.Struct {
		return nil, ErrInvalid.Errorf("a row maps to a struct, not to %s", t)
	}
	layout := &structLayout{byColumn: map[columnName]int{}, byFamily: map[string]int{}}
	for _, field := range reflect.VisibleFields(t) {
		if tag, tagged := field.Tag.Lookup(tagName); tagged && tag != "-" {
			if err := layout.add(t, field, tag); err != nil {
				return nil, ErrInvalid.Errorf("field %s of %s, tagged %q: %w", field.Name, t, tag, err)
			}
		}
	}
	if len(layout.fields) == 0 {
		return nil, ErrInvalid.Errorf("%s has no field with a tag such as `%s:\"family:qualifier\"`", t, tagName)
	}
	structLayouts.Store(t, layout)
	return layout, nil
}

func (l *structLayout) add(owner reflect.Type, field reflect.StructField, tag string) error {
	if !field.IsExported() {
		return errors.New("it is not exported")
	}
	if _, err := reflect.Zero(owner).FieldByIndexErr(field.Index); err != nil {
		return errors.New("it is behind an embedded pointer; embed the struct itself")
	}
	if tag == keyTag {
		if field.Type.Kind() != reflect.String || l.key != nil {
			return errors.New("the row key goes to one field, which must be a string")
		}
		l.key = field.Index
		return nil
	}
	name, option, _ := strings.Cut(tag, ",")
	family, qualifier, single := strings.Cut(name, ":")
	f := structField{columnName: columnName{family, qualifier}, index: field.Index, dynamic: !single, omitEmpty: option != ""}
	_, columnTaken := l.byColumn[f.columnName]
	_, familyTaken := l.byFamily[family]
	switch {
	case option != "" && option != "omitempty":
		return errors.New("the only option is omitempty")
	case family == "":
		return errors.New("it names no family")
	case f.dynamic && (field.Type.Kind() != reflect.Map || !isOrdered(field.Type.Key())):
		return errors.New(`a whole family needs a map with string, integer or time keys; for one column, write "family:qualifier"`)
	case f.dynamic && familyTaken, single && columnTaken:
		return errors.New("another field has the same tag")
	case f.dynamic:
		l.byFamily[family] = len(l.fields)
	default:
		l.byColumn[f.columnName] = len(l.fields)
	}
	f.integer, f.metCounter = holdsInteger(field.Type) || (f.dynamic && holdsInteger(field.Type.Elem())), new(atomic.Bool)
	l.fields = append(l.fields, f)
	l.selection = append(l.selection, model.ParseColumns(name))
	return nil
}

// fieldFor returns the field that holds a column, or nil.
func (l *structLayout) fieldFor(family, qualifier string) *structField {
	i, found := l.byColumn[columnName{family, qualifier}]
	if !found {
		if i, found = l.byFamily[family]; !found {
			return nil
		}
	}
	return &l.fields[i]
}

// read returns one option that does what the caller's do, and chooses the columns that the struct needs. A field that was
// left unread would look like one whose column is missing, and saving the struct would then erase the column. So the
// options may narrow only the maps.
func (l *structLayout) read(options []ReadOption) (ReadOption, error) {
	read := withOptions(Read{}, options)
	if len(l.byColumn) > 0 && (read.ColumnLimit != 0 || read.Times.Start != 0 || !keepsRowsWhole(&read.Filter)) {
		return nil, ErrInvalid.Errorf("a column limit, a start time or a filter of cells could leave fields unread, and saving " +
			"the struct would then erase their columns; use a struct of maps alone, or read a Row")
	}
	if read.Columns == nil {
		read.Columns = l.selection
	} else if len(read.Columns) > 0 {
		for _, columns := range l.selection {
			if columns.Qualifiers.Single() {
				read.Columns = append(read.Columns, columns)
			}
		}
	}
	return func(r *Read) {
		read.Keys, read.Ranges = r.Keys, r.Ranges
		*r = read
	}, nil
}

// keepsRowsWhole reports whether a filter passes either the newest value of every column in a row, or nothing.
func keepsRowsWhole(f *Filter) bool {
	parts := f.Filters
	switch f.Kind {
	case FilterPassAll, FilterBlockAll, FilterKeyRegex, FilterSample, FilterVersions, FilterLabel, FilterChain, FilterInterleave:
	case FilterCondition:
		parts = parts[min(1, len(parts)):] // the predicate only chooses a branch
	default:
		return false
	}
	return !slices.ContainsFunc(parts, func(part Filter) bool { return !keepsRowsWhole(&part) })
}
