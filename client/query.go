package client

import (
	"context"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Record is one row of a query's result.
type Record struct {
	Columns []string // shared by all records, so leave it unchanged
	Types   []Type   // of the columns, and also shared
	Values  []Value
}

// Result is the whole result of a query.
type Result struct {
	Columns []string
	Types   []Type
	Records []Record
	Stats   QueryStats // whose Warnings name the learned types that the query has changed
}

// Query streams the result of a SQL statement. Each ?, or $1, $2 and so on, takes a parameter: nil, a string, a number, a bool, a Value,
// or anything with a text form, such as a time.Time. An error is the last thing yielded, and leaving the loop stops the
// query.
func (db *DB) Query(ctx context.Context, sql string, params ...any) iter.Seq2[Record, error] {
	return sequenceOf(func(emit func(Record) error) error {
		_, err := db.query(ctx, sql, params, emit)
		return err
	})
}

// QueryAll is Query for a result that fits in memory. It also gives the statistics.
func (db *DB) QueryAll(ctx context.Context, sql string, params ...any) (Result, error) {
	var records []Record
	result, err := db.query(ctx, sql, params, func(record Record) error {
		records = append(records, record)
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	result.Records = records
	return result, nil
}

// query returns all of the result but its records, which go to emit.
func (db *DB) query(ctx context.Context, sql string, params []any, emit func(Record) error) (result Result, err error) {
	query := model.Query{SQL: sql, Params: make([]Value, len(params))}
	for i, param := range params {
		if query.Params[i], err = sqlValue(param); err != nil {
			return Result{}, ErrInvalid.Errorf("parameter %d: %w", i+1, err)
		}
	}
	result.Stats, err = db.store.Query(ctx, query, func(batch model.QueryBatch) error {
		result.Columns, result.Types = slices.Clone(batch.Columns), slices.Clone(batch.Types)
		for _, values := range batch.Rows {
			if err := emit(Record{Columns: batch.Columns, Types: batch.Types, Values: slices.Clone(values)}); err != nil {
				return err
			}
		}
		return nil
	})
	return result, err
}

// nonFinite turns Go's spellings of the infinities into SQL's.
var nonFinite = strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity")

func sqlValue(param any) (Value, error) {
	if value, isValue := param.(Value); isValue {
		return value, nil
	}
	v := reflect.ValueOf(param)
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if !v.IsValid() {
		return Value{}, nil
	}
	text, err := formatValue(v)
	switch {
	case hasTextForm(v.Type()):
	case v.Kind() == reflect.Bool:
		return Value{Kind: KindBool, Text: text}, err
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)): // a KindNumber cannot be one of these
		text = nonFinite.Replace(text)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		return Value{Kind: KindNumber, Text: text}, err
	case v.Kind() != reflect.String && !isBytes(v.Type()):
		return Value{}, ErrInvalid.Errorf("a %T is not a single value", param)
	}
	return Value{Kind: KindText, Text: text}, err
}

// Scan copies the record's values into variables, given a pointer to one for each column. NULL needs a variable that is
// itself a pointer, which becomes nil, or a Value.
func (r Record) Scan(targets ...any) error {
	if len(targets) != len(r.Values) {
		return ErrInvalid.Errorf("Scan was given %d variables for %d columns", len(targets), len(r.Values))
	}
	for i, target := range targets {
		if err := scanValue(r.Values[i], target); err != nil {
			return ErrInvalid.Errorf("column %q: %w", r.Columns[i], err)
		}
	}
	return nil
}

func scanValue(value Value, target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return ErrInvalid.Errorf("Scan needs a pointer that is not nil, not %T", target)
	}
	switch v := pointer.Elem(); {
	case v.Type() == reflect.TypeFor[Value]():
		v.Set(reflect.ValueOf(value))
	case value.Kind == KindNull && v.Kind() == reflect.Pointer:
		v.SetZero()
	case value.Kind == KindNull:
		return ErrInvalid.Errorf("it is NULL, so scan it into a *%s", v.Type())
	case v.Kind() == reflect.Interface: // which parseValue would read as JSON
		return ErrInvalid.Errorf("scan a value of unknown type into a client.Value")
	default:
		return parseValue(value.Text, v)
	}
	return nil
}
