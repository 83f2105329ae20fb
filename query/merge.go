package query

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/value"
)

// merge combines what the run's workers collected, of which there is then at least one. They must all be idle. Sorted
// rows end up with the first, and each group with some one of them. Only finished groups have results.
func (r *run) merge(ctx context.Context, finish bool) (err error) {
	w := r.takeWorker()
	r.idle = append(r.idle, w)
	if r.plan.Grouped {
		err = r.groups().Merge(r.spread(ctx), finish)
	} else {
		sorters := collectors[*result.Sorter](r)
		if err = r.spread(ctx)(len(sorters), func(i int) { sorters[i].Sort() }); err == nil {
			mergeSorted(sorters)
		}
	}
	for i := len(r.idle) - 1; i >= 0 && err == nil; i-- { // those that gave up rows come first
		err = r.idle[i].memory.resize(r.idle[i].collector.Bytes())
	}
	return err
}

func collectors[T collector](r *run) []T {
	all := make([]T, len(r.idle))
	for i, w := range r.idle {
		all[i] = w.collector.(T)
	}
	return all
}

func (r *run) groups() group.Parts { return collectors[*group.Groups](r) }

// spread shares jobs among the cores.
func (r *run) spread(ctx context.Context) group.Spread {
	return func(count int, job func(i int)) error {
		return r.engine.crew.each(ctx, count, cap(r.engine.cores), func(_ context.Context, i int) error {
			job(i)
			return nil
		})
	}
}

func mergeSorted(sorters []*result.Sorter) *result.Sorter {
	for step := 1; step < len(sorters); step *= 2 {
		for i := 0; i+step < len(sorters); i += 2 * step {
			sorters[i].Merge(sorters[i+step])
		}
	}
	return sorters[0]
}

// sortGroups applies HAVING and ORDER BY to finished groups.
func (r *run) sortGroups(ctx context.Context) (*result.Sorter, error) {
	stretches := r.groups().Stretches()
	cores := min(max(len(stretches), 1), cap(r.engine.cores))
	var next atomic.Int64
	sorters := make([]*result.Sorter, cores)
	err := r.engine.crew.each(ctx, cores, cores, func(ctx context.Context, i int) error {
		s := &groupSorter{memory: holding{run: r}}
		s.Sorter = result.NewSorter(r.plan, s.raise)
		for at := int(next.Add(1)) - 1; at < len(stretches); at = int(next.Add(1)) - 1 {
			if err := s.add(ctx, stretches[at]); err != nil {
				return err
			}
		}
		s.Sort()
		sorters[i] = s.Sorter
		return nil
	})
	if err != nil {
		return nil, err
	}
	return mergeSorted(sorters), nil
}

// groupSorter is one core's share of sortGroups.
type groupSorter struct {
	*result.Sorter
	memory holding
	reader group.Reader
}

func (s *groupSorter) raise(failure value.Value) error {
	return s.memory.run.raise("in a group", failure)
}

func (s *groupSorter) add(ctx context.Context, groups group.Stretch) error {
	having, count := s.memory.run.plan.Having, 0
	check := func() error { return cmp.Or(ctx.Err(), s.memory.resize(s.Bytes())) }
	for row := range s.reader.Results(groups) {
		outcome := value.Bool(true)
		if having != nil {
			outcome = having.Eval(row)
		}
		if outcome.IsTrue() {
			outcome = s.AddRow(row)
		}
		if outcome.Failed() {
			return s.raise(outcome)
		}
		if count++; count%64 == 0 {
			if err := check(); err != nil {
				return err
			}
		}
	}
	return check()
}
