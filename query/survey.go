package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
)

// search looks for the columns that have a live cell in some rows. A table's schema does not list them.
type search struct {
	keys     []model.Range
	families []familySearch
}

type familySearch struct {
	name  string
	among []string // sorted; with none, every qualifier is wanted
}

// searchFor returns the search that a draft plan needs.
func searchFor(p *plan.Plan) *search {
	s, among := &search{keys: p.Keys}, slices.Compact(slices.Sorted(slices.Values(p.Survey.Qualifiers)))
	for _, f := range p.Table.Families {
		if slices.Contains(p.Survey.Families, f.Name) {
			s.families = append(s.families, familySearch{name: f.Name})
		} else if len(among) > 0 {
			s.families = append(s.families, familySearch{name: f.Name, among: among})
		}
	}
	return s
}

// run searches one region. It stops soon after it has more columns than any query can use.
func (s *search) run(ctx context.Context, view *lsm.View) (found []plan.Name, err error) {
	keys := within(s.keys, view.Range())
	if len(keys) == 0 || len(s.families) == 0 {
		return nil, nil
	}
	if fewKeys(keys) {
		return s.get(ctx, view, keys)
	}
	for _, f := range s.families {
		qualifiers, err := scan.Qualifiers(ctx, view, keys, f.name, f.among, plan.MaxColumns+1)
		if err != nil {
			return nil, err
		}
		for _, qualifier := range qualifiers {
			found = append(found, plan.Name{Family: f.name, Qualifier: qualifier})
		}
		if len(found) > plan.MaxColumns {
			break
		}
	}
	return found, nil
}

func (s *search) get(ctx context.Context, view *lsm.View, keys []model.Range) (found []plan.Name, err error) {
	read := model.Read{ColumnLimit: plan.MaxColumns + 1}
	for _, key := range keys {
		read.Keys = append(read.Keys, key.Start)
	}
	for _, f := range s.families {
		if len(f.among) == 0 {
			read.Columns = append(read.Columns, model.Columns{Family: f.name})
		}
		for _, qualifier := range f.among {
			read.Columns = append(read.Columns, model.Column(f.name, qualifier))
		}
	}
	_, err = view.Read(ctx, read, func(row model.Row) error {
		for _, cell := range row.Cells {
			found = append(found, plan.Name{Family: cell.Family, Qualifier: cell.Qualifier})
		}
		if len(keys) > 1 {
			slices.SortFunc(found, plan.Name.Compare)
			found = slices.Compact(found)
		}
		if len(found) > plan.MaxColumns {
			return result.ErrEnough
		}
		return nil
	})
	if errors.Is(err, result.ErrEnough) {
		err = nil
	}
	return found, err
}

// survey runs a search on every region of its keys, and returns what it found, sorted, even if it also fails. It stops
// once it has each column that it names.
func (c *coordinator) survey(ctx context.Context, s *search) ([]plan.Name, error) {
	spans, err := c.spans(ctx, s.keys)
	if err != nil {
		return nil, err
	}
	wanted := 0
	for _, f := range s.families {
		if wanted += len(f.among); len(f.among) == 0 {
			wanted = plan.NoLimit
			break
		}
	}
	var mu sync.Mutex
	var found []plan.Name
	add := func(names []plan.Name, err error) error {
		mu.Lock()
		defer mu.Unlock()
		found = append(found, names...)
		slices.SortFunc(found, plan.Name.Compare)
		switch found = slices.Compact(found); {
		case len(found) > plan.MaxColumns:
			return model.ErrTooLarge.Errorf("the query covers more than %d columns; name the ones that you want, "+
				"or read a wide family with FROM cells(table, family)", plan.MaxColumns)
		case len(found) == wanted:
			return result.ErrEnough
		}
		return err
	}
	task := s.encode()
	err = c.engine.crew.each(ctx, len(spans), regionsAtOnce, func(ctx context.Context, i int) error {
		return c.regions.Visit(ctx, c.task.table, spans[i], Visitor{
			Local: func(view *lsm.View) error { return add(s.run(ctx, view)) },
			Task:  task,
			Remote: func(part []byte) error {
				r := codec.NewReader(codec.String(part))
				return add(readNames(r), finish(r))
			},
		})
	})
	if len(found) == wanted {
		err = nil
	}
	return found, err
}

// warnOfMissingColumns looks in the whole table for each column that the query did not come across, since a name that no
// row has is usually a typo. The look takes no more than twice as long as the query did, or a moment if that was quick.
func (c *coordinator) warnOfMissingColumns(ctx context.Context) {
	const moment = 50 * time.Millisecond
	unseen := c.unseenColumns()
	if len(unseen) == 0 {
		return
	}
	s := &search{keys: []model.Range{{}}}
	for _, f := range c.plan.Table.Families {
		among := map[string]bool{}
		for _, name := range unseen {
			if name.Family == f.Name || name.Family == "" {
				among[name.Qualifier] = true
			}
		}
		if len(among) > 0 {
			s.families = append(s.families, familySearch{name: f.Name, among: slices.Sorted(maps.Keys(among))})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, max(2*time.Since(c.started), moment))
	defer cancel()
	found, err := c.survey(ctx, s)
	scope := "no row"
	if err != nil {
		scope = "no row that the query read"
	}
	for _, name := range unseen {
		if !slices.ContainsFunc(found, func(other plan.Name) bool {
			return other.Qualifier == name.Qualifier && (name.Family == "" || name == other)
		}) {
			c.report.stats.Warnings = append(c.report.stats.Warnings, fmt.Sprintf(
				"%s has a column %s, so it is NULL; names are case-sensitive, and text goes in single quotes", scope, model.Quote(name.String())))
		}
	}
}

func (c *coordinator) unseenColumns() (unseen []plan.Name) {
	for i, input := range c.plan.Inputs {
		if input.Part == plan.Column && !c.report.seen[i] && !slices.Contains(c.task.columns, input.Name) {
			unseen = append(unseen, input.Name)
		}
	}
	return unseen
}
