package simulation

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// cloneTable makes a clone, which clients then use like any other table. It must have all that they had seen of its source when it
// was begun, and with each of its words all that they had seen when that word's write was.
func (s *simulation) cloneTable(v *server) {
	source := s.anyTable()
	s.stats["clones begun"]++
	t := &table{name: source.name + "-" + strings.Repeat("c", s.stats["clones begun"]), created: true, longest: source.snapshot().longest}
	values := map[string]string{}
	s.request(v, "clone "+source.name+" to "+t.name, func(ctx context.Context, store model.Store) error {
		if _, err := store.CloneTable(ctx, source.name, t.name+"-new", model.CloneOptions{}); err != nil {
			return err
		}
		if _, err := store.RenameTable(ctx, t.name+"-new", t.name); err != nil {
			return err
		}
		_, err := store.Read(ctx, t.name, model.Read{}, func(row model.Row) error {
			values[row.Key] = row.Cells[0].Value
			return nil
		})
		return err
	}, func(err error) {
		if !s.count("clones", err) {
			return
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
