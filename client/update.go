package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/tartandb/tartan/model"
)

// After a conflict, Update waits for a random part of a pause that doubles between these.
const (
	firstConflictPause = 200 * time.Microsecond
	maxConflictPause   = 50 * time.Millisecond
)

// Update changes a row through a struct, and loses nobody else's write. change is a func(*T) error, for a struct T as in Load:
//
//	err := users.Update(ctx, "alice", func(u *User) error { u.Credit -= 20; return nil })
//
// Update loads the struct and calls change. It then stores the fields that differ, and deletes the columns of map entries that
// are gone, provided that none of the struct's columns has changed meanwhile. If one has, it starts again, until ctx ends. So
// change may run several times, and should do nothing but change the struct. Its error is returned as it is, with nothing written.
//
// A row with none of the struct's columns is ErrNoRow.
func (t *Table) Update(ctx context.Context, key string, change any) error {
	return t.update(ctx, key, change, false)
}

// Upsert is Update that starts a missing row from the zero struct, and then stores all its fields.
func (t *Table) Upsert(ctx context.Context, key string, change any) error {
	return t.update(ctx, key, change, true)
}

func (t *Table) update(ctx context.Context, key string, change any, create bool) error {
	f := reflect.ValueOf(change)
	if f.Kind() != reflect.Func || f.IsNil() || f.Type().NumIn() != 1 || f.Type().In(0).Kind() != reflect.Pointer ||
		f.Type().NumOut() != 1 || f.Type().Out(0) != reflect.TypeFor[error]() {
		return ErrInvalid.Errorf("an update takes a func(*T) error, where T is a struct, not %T", change)
	}
	layout, err := layoutOf(f.Type().In(0).Elem())
	if err != nil {
		return err
	}
	u := update{table: t, key: key, layout: layout, change: f, create: create}
	for pause := firstConflictPause; ; pause = min(2*pause, maxConflictPause) {
		if conflict, err := u.attempt(ctx); !conflict || err != nil {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// update is one call of Update or Upsert.
type update struct {
	table  *Table
	key    string
	layout *structLayout
	change reflect.Value
	create bool
}

func (u *update) attempt(ctx context.Context) (conflict bool, err error) {
	row, err := u.table.Get(ctx, u.key, func(read *Read) { read.Columns = u.layout.selection })
	if u.create && errors.Is(err, ErrNoRow) {
		row, err = Row{Key: u.key}, nil
	}
	if err != nil {
		return false, err
	}
	mutations, err := u.changesTo(ctx, row)
	if err != nil || len(mutations) == 0 {
		return false, err
	}
	err = u.table.save(ctx, u.key, u.layout, mutations, func(stored []Mutation) error {
		if len(stored) < len(mutations) && len(row.Cells) > 0 {
			return ErrInvalid.Errorf("the update of row %s changes a field of an aggregate family; use Accumulate", model.Quote(u.key))
		} else if len(stored) == 0 {
			return nil
		}
		applied, err := u.table.ApplyIf(ctx, u.key, unchanged(row, u.layout.selection), stored...)
		conflict = !applied
		return err
	})
	return conflict, err
}

// changesTo runs the caller's function on a row, and returns the mutations that store what it did.
func (u *update) changesTo(ctx context.Context, row Row) ([]Mutation, error) {
	target := reflect.New(u.change.Type().In(0).Elem())
	if err := u.layout.fill(ctx, u.table, target.Elem(), row); err != nil {
		return nil, err
	}
	_, before, err := marshal(target.Interface())
	if err != nil {
		return nil, err
	}
	if failure := u.change.Call([]reflect.Value{target})[0]; !failure.IsNil() {
		return nil, failure.Interface().(error)
	}
	_, after, err := marshal(target.Interface())
	if err != nil || len(row.Cells) == 0 {
		return after, err
	}
	return difference(before, after), nil
}

// difference returns what takes a row from one struct's mutations to another's.
func difference(before, after []Mutation) (changes []Mutation) {
	old := make(map[columnName]Mutation, len(before))
	for _, m := range before {
		old[columnName{m.Family, m.Qualifier}] = m
	}
	for _, m := range after {
		column := columnName{m.Family, m.Qualifier}
		if old[column] != m {
			changes = append(changes, m)
		}
		delete(old, column)
	}
	for column := range old {
		changes = append(changes, DeleteColumn(column.family, column.qualifier))
	}
	return changes
}
