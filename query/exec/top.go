package exec

import (
	"context"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/sorter"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/vector"
)

// topShare is the leading rows among those that one core has seen.
type topShare struct {
	*sorter.Top
	memory holding
}

func (s *topShare) spill(ctx context.Context, disk *overflow) error {
	for _, record := range s.List {
		if err := spill.Add(ctx, disk.get(), record.Key(), record.Value()); err != nil {
			return err
		}
	}
	s.Records = sorter.Records{}
	s.memory.release()
	return nil
}

// top does a Sort with a small limit, of the rows that fill gives to a sink.
func (r *Run) top(ctx context.Context, n *plan.Node, out sink, fill func(sink) error) error {
	disk := &overflow{run: r}
	all := shares[*topShare]{create: func() *topShare { return &topShare{sorter.NewTop(n), holding{budget: &r.memory}} }}
	defer func() {
		for _, s := range all.idle {
			s.memory.release()
		}
		disk.close()
	}()
	add := func(f *vector.Frame, mask column.Bitmap) error {
		return all.use(func(s *topShare) error {
			if err := r.Raise(n.Inputs[0].Identity, f, s.Add(f, mask)); err != nil || s.memory.fits(s.Bytes()) {
				return err
			}
			return s.spill(ctx, disk)
		})
	}
	if err := fill(func() vector.Consumer { return add }); err != nil {
		return err
	}
	if disk.sorter != nil {
		for _, s := range all.idle {
			if err := r.job.Run(func() error { return s.spill(ctx, disk) }); err != nil {
				return err
			}
		}
		return r.yieldSpilled(ctx, n, disk.sorter, out)
	}
	return r.yieldRecords(ctx, n, out, func(yield func(string) bool) {
		var leading sorter.Records
		for _, s := range all.idle {
			leading.List = append(leading.List, s.List...)
		}
		leading.Sort()
		for i := 0; i < len(leading.List) && yield(leading.List[i].Value()); {
			i++
		}
	})
}
