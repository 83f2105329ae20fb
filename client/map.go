package client

import (
	"context"
	"reflect"
)

// Map is a sorted map held in one family of one row, with a column for each key. It may have millions of entries: each
// call costs only what it touches. Values are stored as Marshal describes. Give the family a Rule of one version, or it
// keeps every value that a key has had.
type Map[K Ordered, V any] struct{ Collection[K, Entry[K, V]] }

// Entry is one key of a Map, and its value.
type Entry[K Ordered, V any] struct {
	Key   K
	Value V
}

// NewMap returns a handle on the map in a family of a row. It makes no call.
func NewMap[K Ordered, V any](table *Table, key, family string) Map[K, V] {
	return Map[K, V]{Collection[K, Entry[K, V]]{table, key, family, func(cell Cell) (entry Entry[K, V], err error) {
		if entry.Key, err = keyOf[K](cell); err == nil {
			entry.Value, err = valueOf[V](cell)
		}
		return entry, err
	}}}
}

// Put adds a key, or replaces its value.
func (m Map[K, V]) Put(ctx context.Context, key K, value V) error {
	put, err := m.Putting(key, value)
	if err != nil {
		return err
	}
	return m.table.Apply(ctx, m.key, put)
}

// Putting returns the mutation that Put applies.
func (m Map[K, V]) Putting(key K, value V) (Mutation, error) {
	return m.setting(qualifierOf(key), reflect.ValueOf(&value).Elem())
}

// Has returns a condition that holds when the map has the key.
func (m Map[K, V]) Has(key K) *Condition { return IfExists(m.family, qualifierOf(key)) }

// Get returns a key's value.
func (m Map[K, V]) Get(ctx context.Context, key K) (value V, found bool, err error) {
	entry, found, err := m.get(ctx, qualifierOf(key))
	return entry.Value, found, err
}

// Remove deletes keys, all or none. Keys that are not there are ignored.
func (m Map[K, V]) Remove(ctx context.Context, keys ...K) error {
	return applyToEach(ctx, m.table, m.key, keys, m.Removing)
}

// Removing returns the mutation that removes a key.
func (m Map[K, V]) Removing(key K) Mutation { return DeleteColumn(m.family, qualifierOf(key)) }

// SortedSet is a set held in one family of one row, with an empty column for each member. Like a Map, it may be huge.
type SortedSet[K Ordered] struct{ Collection[K, K] }

// NewSortedSet returns a handle on the set in a family of a row. It makes no call.
func NewSortedSet[K Ordered](table *Table, key, family string) SortedSet[K] {
	return SortedSet[K]{Collection[K, K]{table, key, family, keyOf[K]}}
}

// Add adds members, all or none.
func (s SortedSet[K]) Add(ctx context.Context, members ...K) error {
	return applyToEach(ctx, s.table, s.key, members, s.Adding)
}

// Adding returns the mutation that adds a member.
func (s SortedSet[K]) Adding(member K) Mutation { return Set(s.family, qualifierOf(member), "") }

// Has returns a condition that holds when member is in the set.
func (s SortedSet[K]) Has(member K) *Condition { return IfExists(s.family, qualifierOf(member)) }

// Contains reports whether member is in the set.
func (s SortedSet[K]) Contains(ctx context.Context, member K) (bool, error) {
	_, found, err := s.get(ctx, qualifierOf(member))
	return found, err
}

// Remove deletes members, all or none. Members that are not there are ignored.
func (s SortedSet[K]) Remove(ctx context.Context, members ...K) error {
	return applyToEach(ctx, s.table, s.key, members, s.Removing)
}

// Removing returns the mutation that removes a member.
func (s SortedSet[K]) Removing(member K) Mutation { return DeleteColumn(s.family, qualifierOf(member)) }
