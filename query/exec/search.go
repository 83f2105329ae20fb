package exec

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
)

// search looks for the columns that have a live cell in some rows.
type search struct {
	keys       []model.Range
	families   []string
	qualifiers []string // sorted; with none, every qualifier is wanted
}

// tooMany is the number of columns at which a search stops.
const tooMany = model.MaxTypedColumns + 1

func (s *search) encode() []byte {
	return expr.AppendList(expr.AppendList(expr.AppendList([]byte{taskSearch}, s.keys, plan.AppendRange), s.families, codec.AppendText), s.qualifiers, codec.AppendText)
}

func readSearch(r *codec.Reader) *search {
	return &search{model.MergeRanges(expr.ReadList(r, plan.ReadRange)), expr.ReadList(r, (*codec.Reader).Text), expr.ReadList(r, (*codec.Reader).Text)}
}

// Search returns the columns that have a live cell within some keys, sorted. It looks in some families, for some sorted
// qualifiers or, if there are none, for any. It stops soon after it has more columns than any query can use.
func (r *Run) Search(ctx context.Context, table *model.Table, keys []model.Range, families, qualifiers []string) ([]plan.Field, error) {
	spans, err := r.spans(ctx, table, keys)
	if err != nil || len(families) == 0 {
		return nil, err
	}
	s, enough := &search{keys, families, qualifiers}, errEnough()
	var mu sync.Mutex
	var found []plan.Field
	add := func(more []plan.Field, err error) error {
		mu.Lock()
		defer mu.Unlock()
		if found = merged(found, more); err == nil && (len(found) >= tooMany || (len(qualifiers) > 0 && len(found) == len(families)*len(qualifiers))) {
			return enough
		}
		return err
	}
	known := func(field plan.Field) bool {
		mu.Lock()
		defer mu.Unlock()
		_, has := slices.BinarySearchFunc(found, field, plan.Field.Compare)
		return has
	}
	err = r.workers.each(ctx, len(spans), regionsAtOnce, func(ctx context.Context, i int) error {
		return r.regions.Visit(ctx, table, spans[i], Visitor{
			Local: func(view *lsm.View) error { return add(s.run(ctx, view, known)) },
			Task:  s.encode,
			Remote: func(part []byte) error {
				reply := codec.NewReader(codec.String(part))
				fields := expr.ReadList(reply, plan.ReadField)
				if slices.ContainsFunc(fields, func(f plan.Field) bool { return !slices.Contains(families, f.Family) }) {
					reply.Fail(errors.New("it names a family that was not asked for"))
				}
				if err := finish(reply); err != nil {
					return err
				}
				return add(fields, nil)
			},
		})
	})
	return found, unless(enough, err)
}

func merged(fields, more []plan.Field) []plan.Field {
	fields = append(fields, more...)
	slices.SortFunc(fields, plan.Field.Compare)
	return slices.Compact(fields)
}

func (s *search) serve(ctx context.Context, view *lsm.View, send func([]byte) error) error {
	found, err := s.run(ctx, view, func(plan.Field) bool { return false })
	if err != nil {
		return err
	}
	return send(expr.AppendList(nil, found, plan.AppendField))
}

// run searches one region. It may leave out the columns that are known from others.
func (s *search) run(ctx context.Context, view *lsm.View, known func(plan.Field) bool) (found []plan.Field, err error) {
	keys := within(s.keys, view.Range())
	if len(keys) == 0 {
		return nil, nil
	}
	if len(keys) <= maxGets && areSingle(keys) {
		return s.get(ctx, view, keys)
	}
	for i := 0; i < len(s.families) && len(found) < tooMany; i++ {
		qualifiers, err := scan.Qualifiers(ctx, view, keys, scan.Wanted{
			Family: s.families[i], Among: s.qualifiers, Limit: tooMany,
			Known: func(qualifier string) bool { return known(plan.Field{Family: s.families[i], Qualifier: qualifier}) },
		})
		if err != nil {
			return nil, err
		}
		for _, qualifier := range qualifiers {
			found = append(found, plan.Field{Family: s.families[i], Qualifier: qualifier})
		}
	}
	return found, nil
}

func (s *search) get(ctx context.Context, view *lsm.View, keys []model.Range) (found []plan.Field, err error) {
	read := model.Read{ColumnLimit: tooMany, Keys: expr.Map(keys, func(key model.Range) string { return key.Start })}
	for _, family := range s.families {
		if len(s.qualifiers) == 0 {
			read.Columns = append(read.Columns, model.Columns{Family: family})
		}
		for _, qualifier := range s.qualifiers {
			read.Columns = append(read.Columns, model.Column(family, qualifier))
		}
	}
	enough := errEnough()
	_, err = view.Read(ctx, read, func(row model.Row) error {
		for _, cell := range row.Cells {
			found = append(found, plan.Field{Family: cell.Family, Qualifier: cell.Qualifier})
		}
		if len(keys) > 1 {
			found = merged(found, nil)
		}
		if len(found) >= tooMany {
			return enough
		}
		return nil
	})
	return found, unless(enough, err)
}
