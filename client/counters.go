package client

import (
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/tartandb/tartan/model"
)

// An integer field is stored as decimal text, but its column may be a counter of 8 big-endian bytes: one in an aggregate
// family, one that is declared so, or one that a Bigtable client increments. This file lets a struct load either, and
// keeps Save from putting text over a counter.
//
// A value of any other length is text. Of 8 bytes, "\x00\x00\x00\x00\x00\x00\x00\x05" can only be the counter 5, while
// "10000000" is ten million unless the schema says that it is a counter. So only values of 8 bytes need the schema, and
// only a field that has been loaded from a counter makes Save read the row first.

const counterBytes = 8

// schemaLife is how long a schema is used before it is fetched again.
const schemaLife = time.Second

// counterMemory is what a DB remembers of its tables in order to tell counters from text.
type counterMemory struct {
	schemas sync.Map // a table's name to its *cachedSchema
	loaded  sync.Map // its keys are each tableField that has been loaded from a counter
}

type tableField struct {
	table string
	field *structField
}

type cachedSchema struct {
	Schema
	fetched time.Time
}

// family returns one of the table's families from a recent schema.
func (t *Table) family(ctx context.Context, name string) (*Family, error) {
	if entry, found := t.counters.schemas.Load(t.name); found {
		cached := entry.(*cachedSchema)
		if family, err := cached.Family(name); err == nil && time.Since(cached.fetched) < schemaLife {
			return family, nil
		}
	}
	schema, err := t.Schema(ctx)
	if err != nil {
		return nil, err
	}
	t.counters.schemas.Store(t.name, &cachedSchema{schema, time.Now()})
	return schema.Family(name)
}

// holdsInteger reports whether a type, or what it points to, is stored as decimal digits.
func holdsInteger(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	zero := reflect.Zero(t)
	return (zero.CanInt() || zero.CanUint()) && !hasTextForm(t)
}

// text returns the text that a field reads from a cell, which for a counter is its digits. The table may be nil.
func (f *structField) text(ctx context.Context, table *Table, cell *Cell) (string, error) {
	if !f.integer || len(cell.Value) != counterBytes {
		return cell.Value, nil
	}
	count, isCounter := new(Family).Counter(cell.Qualifier, cell.Value)
	if !isCounter && table != nil {
		family, err := table.family(ctx, cell.Family)
		if err != nil {
			return "", err
		}
		count, isCounter = family.Counter(cell.Qualifier, cell.Value)
	}
	if !isCounter {
		return cell.Value, nil
	}
	if f.metCounter.Store(true); table != nil {
		table.counters.loaded.Store(tableField{table.name, f}, true)
	}
	return strconv.FormatInt(count, 10), nil
}

// integerSets calls visit with the index of each mutation that sets an integer field's column.
func (l *structLayout) integerSets(mutations []Mutation, visit func(i int, field *structField)) {
	for i := range mutations {
		if m := &mutations[i]; m.Kind == model.MutationSet {
			if field := l.fieldFor(m.Family, m.Qualifier); field.integer {
				visit(i, field)
			}
		}
	}
}

// save gives apply a struct's mutations, in which every integer was text, in the form that their columns take. None may be left.
func (t *Table) save(ctx context.Context, key string, layout *structLayout, mutations []Mutation, apply func([]Mutation) error) error {
	var integers, doubtful bool
	layout.integerSets(mutations, func(i int, field *structField) {
		integers, doubtful = true, doubtful || field.metCounter.Load() || len(mutations[i].Value) == counterBytes
	})
	if !doubtful {
		// A column that the schema makes a counter refuses text of this length.
		if err := apply(mutations); !integers || !errors.Is(err, ErrInvalid) {
			return err
		}
		t.counters.schemas.Delete(t.name)
	}
	mutations, err := t.sparingCounters(ctx, key, layout, mutations)
	if err != nil {
		return err
	}
	return apply(mutations)
}

// sparingCounters gives each counter its 8 bytes in place of text. It leaves out the columns of aggregate families, where
// a new version would hide the one that others go on accumulating into.
func (t *Table) sparingCounters(ctx context.Context, key string, layout *structLayout, mutations []Mutation) (spared []Mutation, err error) {
	var suspects []model.Columns
	layout.integerSets(mutations, func(i int, field *structField) {
		if field.metCounter.Load() {
			suspects = append(suspects, model.Column(mutations[i].Family, mutations[i].Qualifier))
		}
	})
	stored := map[columnName]string{}
	if len(suspects) > 0 {
		row, err := t.Get(ctx, key, func(read *Read) { read.Columns = suspects })
		if err != nil && !errors.Is(err, ErrNoRow) {
			return nil, err
		}
		for _, cell := range row.Cells {
			stored[columnName{cell.Family, cell.Qualifier}] = cell.Value
		}
	}
	for _, m := range mutations {
		if field := layout.fieldFor(m.Family, m.Qualifier); m.Kind == model.MutationSet && field.integer {
			family, err := t.family(ctx, m.Family)
			if err != nil {
				return nil, err
			}
			if family.Aggregate != model.AggregateNone {
				continue
			}
			if t.takesCounter(family, field, m.Qualifier, stored) {
				count, err := strconv.ParseInt(m.Value, 10, 64)
				if err != nil {
					return nil, columnError(key, m.Family, m.Qualifier, ErrInvalid.Errorf("%s is too large for a counter", m.Value))
				}
				m.Value = string(binary.BigEndian.AppendUint64(nil, uint64(count)))
			}
		}
		spared = append(spared, m)
	}
	return spared, nil
}

// takesCounter goes by the declared type, or else by the row's value, or else by the field's values in other rows.
func (t *Table) takesCounter(family *Family, field *structField, qualifier string, stored map[columnName]string) (isCounter bool) {
	if declared, found := family.Columns[qualifier]; found {
		return declared == TypeCounter
	}
	if value, found := stored[columnName{family.Name, qualifier}]; found {
		_, isCounter = family.Counter(qualifier, value)
	} else {
		_, isCounter = t.counters.loaded.Load(tableField{t.name, field})
	}
	return isCounter
}
