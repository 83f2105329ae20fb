package scan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

var errEnough = errors.New("enough qualifiers")

// Wanted says which qualifiers to look for.
type Wanted struct {
	Family string
	Among  []string // if not nil, only these
	Limit  int      // at which the search stops
	// Known, if not nil, picks those that the caller has found elsewhere. They may be left out, which often saves all reading.
	Known func(qualifier string) bool
}

// Qualifiers returns the sorted qualifiers that have a live cell within ranges, which may be nil for all rows.
func Qualifiers(ctx context.Context, view *lsm.View, ranges []model.Range, wanted Wanted) ([]string, error) {
	stack, err := view.Family(wanted.Family)
	if err != nil {
		return nil, err
	}
	candidates, listed, err := listQualifiers(stack, wanted.Among)
	if err != nil {
		return nil, view.Report(layer.Cost{}, err)
	}
	if wanted.Known != nil {
		candidates = slices.DeleteFunc(candidates, wanted.Known)
	}
	search := qualifierSearch{ctx, view, ranges, wanted.Family, wanted.Limit, map[string]bool{}}
	switch {
	case wanted.Limit <= 0 || (listed && len(candidates) == 0) || (ranges != nil && len(ranges) == 0):
	case wanted.Among == nil && (!listed || (len(ranges) == 1 && ranges[0].Single())):
		err = search.readAll()
	default:
		err = search.lookFor(candidates)
	}
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return slices.Sorted(maps.Keys(search.found)), nil
}

// listQualifiers returns the qualifiers that a family may have, out of among unless that is nil. It reports false if it
// is nil and some layer has too many to list.
func listQualifiers(stack *family.Stack, among []string) (candidates []string, listed bool, err error) {
	add := func(qualifiers []string, complete bool) {
		if among == nil {
			candidates, listed = append(candidates, qualifiers...), listed && complete
		}
		for _, qualifier := range among {
			if _, found := slices.BinarySearch(qualifiers, qualifier); found || !complete {
				candidates = append(candidates, qualifier)
			}
		}
	}
	listed = true
	for _, l := range stack.Layers {
		if l.Memtable != nil {
			add(l.Memtable.Qualifiers())
		}
	}
	for _, file := range family.Files(stack.Layers) {
		reader, err := file.Reader()
		if err != nil {
			return nil, false, err
		}
		add(reader.Qualifiers())
	}
	slices.Sort(candidates)
	return slices.Compact(candidates), listed, nil
}

type qualifierSearch struct {
	ctx    context.Context
	view   *lsm.View
	ranges []model.Range
	family string
	limit  int
	found  map[string]bool
}

func (s *qualifierSearch) add(qualifier string) error {
	if s.found[qualifier] = true; len(s.found) == s.limit {
		return errEnough
	}
	return nil
}

func (s *qualifierSearch) readAll() error {
	_, err := s.view.Read(s.ctx, model.Read{Ranges: s.ranges, Columns: []model.Columns{{Family: s.family}}}, func(row model.Row) (err error) {
		for i := 0; i < len(row.Cells) && err == nil; i++ {
			err = s.add(row.Cells[i].Qualifier)
		}
		return err
	})
	return err
}

// lookFor scans until it has seen each candidate in a live row, which statistics mostly show at once.
func (s *qualifierSearch) lookFor(candidates []string) error {
	s.limit = min(s.limit, len(candidates))
	request := Request{Ranges: s.ranges, SkipEmptyRows: true}
	for _, qualifier := range candidates {
		request.Columns = append(request.Columns, Column{s.family, qualifier})
	}
	scan, err := New(s.view, request)
	for morsel := 0; morsel < scan.Morsels() && err == nil; morsel++ {
		err = scan.Read(s.ctx, morsel, func(b *Batch) (err error) {
			for col := 0; col < len(candidates) && err == nil; col++ {
				var holds bool
				if !s.found[candidates[col]] {
					holds, err = holdsValue(b, col)
				}
				if holds {
					err = s.add(candidates[col])
				}
			}
			return err
		})
	}
	return err
}

func holdsValue(b *Batch, col int) (bool, error) {
	if stats := b.Stats(col); stats != nil && stats.Count+b.Live.Count() > b.Rows {
		return true, nil
	}
	v, err := b.Vector(col)
	if err != nil || v.Present == nil {
		return err == nil, err
	}
	held := slices.Clone(b.Live)
	held.And(v.Present)
	return !held.Empty(), nil
}
