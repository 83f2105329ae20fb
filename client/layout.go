package client

import (
	"errors"
	"reflect"
	"strings"
	"sync"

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
	index     []int
	dynamic   bool
	omitEmpty bool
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

// narrow makes a read that chooses no columns choose the struct's.
func (l *structLayout) narrow(read *Read) {
	if len(read.Columns) == 0 {
		read.Columns = l.selection
	}
}
