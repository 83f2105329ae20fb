package client

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"strings"
)

// Marshal returns the mutations that store a struct, or a pointer to one, in a row. Only tagged fields count:
//
//	type User struct {
//		ID     string           `tartan:"_key"`               // set by Unmarshal, ignored by Marshal
//		Name   string           `tartan:"info:name"`          // one column
//		Phone  *string          `tartan:"info:phone"`         // nil deletes the column
//		Age    int              `tartan:"info:age,omitempty"` // so does the zero value, with omitempty
//		Orders map[string]Order `tartan:"orders"`             // a column for each entry
//	}
//
// Strings and byte slices are stored as they are; numbers and booleans as their usual text; a type that has MarshalText
// and UnmarshalText, such as time.Time, as that text; and anything else as JSON. A map's keys are [Ordered].
//
// A map only adds and replaces columns, so saving a struct never loses ones that were not loaded. To remove a column,
// give its entry a nil pointer, or use DeleteColumn.
//
// An integer field also loads a counter of 8 big-endian bytes, which only Table.Save knows how to store again. So Marshal
// refuses a field once the program has loaded a counter into it.
func Marshal(value any) ([]Mutation, error) {
	layout, mutations, err := marshal(value)
	layout.integerSets(mutations, func(i int, field *structField) {
		if m := &mutations[i]; field.metCounter.Load() {
			err = ErrInvalid.Errorf("column %q has been loaded from a counter, which text would overwrite; store the struct with Table.Save",
				m.Family+":"+m.Qualifier)
		}
	})
	if err != nil {
		return nil, err
	}
	return mutations, nil
}

func marshal(value any) (*structLayout, []Mutation, error) {
	v := reflect.Indirect(reflect.ValueOf(value))
	if !v.IsValid() {
		return nil, nil, ErrInvalid.Errorf("cannot store a nil %T", value)
	}
	layout, err := layoutOf(v.Type())
	if err != nil {
		return nil, nil, err
	}
	mutations := make([]Mutation, 0, len(layout.fields))
	for i := range layout.fields {
		field := &layout.fields[i]
		for qualifier, content := range field.columns(v.FieldByIndex(field.index)) {
			if layout.fieldFor(field.family, qualifier) != field {
				return nil, nil, ErrInvalid.Errorf("the map of family %q has the key %q, whose column belongs to another field", field.family, qualifier)
			}
			mutation, err := field.mutation(qualifier, content)
			if err != nil {
				return nil, nil, err
			}
			mutations = append(mutations, mutation)
		}
	}
	return layout, mutations, nil
}

// columns yields the qualifier and the Go value of each column in a field.
func (f *structField) columns(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		if !f.dynamic {
			yield(f.qualifier, v)
			return
		}
		for entries := v.MapRange(); entries.Next() && yield(formatQualifier(entries.Key()), entries.Value()); {
		}
	}
}

func (f *structField) mutation(qualifier string, v reflect.Value) (Mutation, error) {
	if f.omitEmpty && v.IsZero() {
		return DeleteColumn(f.family, qualifier), nil
	}
	text, err := formatValue(v)
	switch {
	case errors.Is(err, errNil):
		return DeleteColumn(f.family, qualifier), nil
	case err != nil:
		return Mutation{}, ErrInvalid.Errorf("column %q: %w", f.family+":"+qualifier, err)
	}
	return Set(f.family, qualifier, text), nil
}

// Unmarshal sets the tagged fields of the struct that target points to from the newest values in a row. A field whose
// column is missing becomes zero, so do not save a struct that was made from part of a row. See Marshal for the tags.
func Unmarshal(row Row, target any) error {
	v, layout, err := structTarget(target)
	if err != nil {
		return err
	}
	return layout.fill(context.Background(), nil, v, row)
}

func structTarget(target any) (reflect.Value, *structLayout, error) {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return reflect.Value{}, nil, ErrInvalid.Errorf("a row is read through a pointer to a struct that is not nil, not into %T", target)
	}
	layout, err := layoutOf(pointer.Type().Elem())
	return pointer.Elem(), layout, err
}

// fill sets a struct from a row of a table, which may be nil.
func (l *structLayout) fill(ctx context.Context, table *Table, v reflect.Value, row Row) error {
	if l.key != nil {
		v.FieldByIndex(l.key).SetString(strings.Clone(row.Key))
	}
	for i := range l.fields {
		v.FieldByIndex(l.fields[i].index).SetZero()
	}
	for i := range row.Cells {
		cell := &row.Cells[i]
		field := l.fieldFor(cell.Family, cell.Qualifier)
		if older := i > 0 && cell.Qualifier == row.Cells[i-1].Qualifier && cell.Family == row.Cells[i-1].Family; older || field == nil {
			continue
		}
		text, err := field.text(ctx, table, cell)
		if err != nil {
			return err
		}
		if err := field.set(v.FieldByIndex(field.index), cell.Qualifier, text); err != nil {
			return columnError(row.Key, cell.Family, cell.Qualifier, err)
		}
	}
	return nil
}

func (f *structField) set(v reflect.Value, qualifier, text string) error {
	if !f.dynamic {
		return parseValue(text, v)
	}
	key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	if err := errors.Join(parseQualifier(qualifier, key), parseValue(text, element)); err != nil {
		return err
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	v.SetMapIndex(key, element)
	return nil
}

// Save stores a struct in a row, all or none, and leaves the row's other columns alone. See Marshal for the tags. To change
// a row that others may be changing too, use Update.
//
// An integer field whose column is a counter of 8 big-endian bytes is stored in that form. One in an aggregate family is
// not stored at all: change it with Accumulate.
func (t *Table) Save(ctx context.Context, key string, value any) error {
	layout, mutations, err := marshal(value)
	if err != nil || len(mutations) == 0 {
		return err
	}
	return t.save(ctx, key, layout, mutations, func(mutations []Mutation) error { return t.applyAny(ctx, key, mutations) })
}

// Load reads a row into the struct that target points to, or returns ErrNoRow. It reads only the struct's columns.
//
// The options can narrow what goes into the struct's maps. Every other field is always read, so the struct is safe to save
// again. If there are such fields, ColumnLimit, a start in Between, and a Where that drops single cells are ErrInvalid.
func (t *Table) Load(ctx context.Context, key string, target any, options ...ReadOption) error {
	v, layout, err := structTarget(target)
	if err != nil {
		return err
	}
	read, err := layout.read(options)
	if err != nil {
		return err
	}
	row, err := t.Get(ctx, key, read)
	if err != nil {
		return err
	}
	return layout.fill(ctx, t, v, row)
}

// ScanAs is Table.Scan with each row read into a struct, as by Table.Load.
func ScanAs[T any](ctx context.Context, t *Table, keys Range, options ...ReadOption) iter.Seq2[T, error] {
	return sequenceOf(func(emit func(T) error) error {
		layout, err := layoutOf(reflect.TypeFor[T]())
		if err != nil {
			return err
		}
		read, err := layout.read(options)
		if err != nil {
			return err
		}
		return t.Each(ctx, keys, func(row Row) error {
			var value T
			if err := layout.fill(ctx, t, reflect.ValueOf(&value).Elem(), row); err != nil {
				return err
			}
			return emit(value)
		}, read)
	})
}
