package simulation

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// cloneTable makes a clone, which clients then use like any other table. It must have all that they had seen of its source when it
// was begun, and with each of its words all that they had seen when that word's write was. If the source has a history,
// a clone of that very instant must be the same.
func (s *simulation) cloneTable(v *server) {
	source := s.anyTable()
	s.stats["clones begun"]++
	t := &table{name: source.name + "-" + strings.Repeat("c", s.stats["clones begun"]), created: true, longest: source.snapshot().longest}
	values, replayed := map[string]string{}, map[string]string{}
	s.request(v, "clone "+source.name+" to "+t.name, func(ctx context.Context, store model.Store) error {
		read := func(name string, into map[string]string) error {
			_, err := store.Read(ctx, name, model.Read{}, func(row model.Row) error {
				into[row.Key] = row.Cells[0].Value
				return nil
			})
			return err
		}
		first := t.name + "-new"
		clone, err := store.CloneTable(ctx, source.name, first, model.CloneOptions{})
		if err == nil {
			err = read(first, values)
		}
		if err != nil {
			return err
		}
		if clone.Table.History == 0 {
			_, err = store.RenameTable(ctx, first, t.name)
		} else if err = store.PurgeTable(ctx, first); err == nil {
			_, err = store.CloneTable(ctx, source.name, t.name, model.CloneOptions{At: clone.Time})
			s.count("clones of the past", err)
		}
		if err != nil {
			return err
		}
		return read(t.name, replayed)
	}, func(err error) {
		if !s.count("clones", err) {
			return
		}
		if !maps.Equal(values, replayed) {
			s.failf("%s has %v, and a clone of the same instant had %v", t.name, replayed, values)
		}
		t.refused, t.seenBefore = slices.Clone(source.refused), maps.Clone(source.seenBefore)
		for _, key := range rowKeys {
			s.checkValue(t, key, t.longest[key], values[key])
			word := values[key][max(0, strings.LastIndex(values[key], "<")):]
			for _, other := range rowKeys {
				if seen := source.seenBefore[word][other]; !strings.HasPrefix(values[other], seen) {
					s.failf("%s has %s, but has %q in row %s, which was %q before that write", t.name, word, values[other], other, seen)
				}
			}
		}
		s.tables = append(s.tables, t)
	})
}
