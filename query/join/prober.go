package join

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Prober looks for the rows of the probe side in a table. One goroutine uses it, and it must be released.
type Prober struct {
	*Table
	next  vector.Consumer
	raise Raise

	keys    group.Keys
	frame   vector.Frame
	pairs   pairs
	numbers []int32 // by probe row
	live    []int32
	left    []int32 // the probe row of each pair
	right   []int32

	// Of the probe rows of the current batch:
	found   column.Bitmap // those that have a match
	unknown column.Bitmap // those for which the Test of a Mark was NULL
}

// Raise makes an error of a failure at a frame's row, which some columns name, or of the frame's own.
type Raise func(identity []*expr.Expr, f *vector.Frame, failure value.Value) error

// NewProber returns a prober that gives the joined rows to next.
func (t *Table) NewProber(next vector.Consumer, raise Raise) *Prober {
	return &Prober{Table: t, next: next, raise: raise, keys: t.keys.Prober(t.node.Keys[1-t.node.Build]), pairs: pairs{table: t}}
}

// Release lets other queries reuse the prober's memory.
func (p *Prober) Release() { p.keys.Release() }

// Add joins the rows of mask, which it changes.
func (p *Prober) Add(f *vector.Frame, mask column.Bitmap) error {
	p.frame.Canceled = f.Canceled
	p.numbers = slices.Grow(p.numbers[:0], f.Rows())[:f.Rows()]
	if len(p.node.Keys[0]) == 0 {
		clear(p.numbers)
	} else if failure := p.keys.Find(f, mask, p.numbers); failure.Failed() || f.Err() != nil {
		return p.raise(p.node.Inputs[1-p.node.Build].Identity, f, failure)
	}
	p.live, p.found, p.unknown = mask.AppendRows(p.live[:0], 0, f.Rows()), f.NewSet(), nil

	var err error
	switch kind := p.node.Kind; {
	case kind >= plan.Semi && p.node.Build == 0:
		err = p.matchBuildRows(f)
	case kind >= plan.Semi:
		err = p.matchProbeRows(f)
	case p.only != nil:
		err = p.pairUnique(f)
	default:
		err = p.pairAll(f)
	}
	if err != nil {
		return err
	}
	return p.finish(f, mask)
}

// add lists a pair, and joins the list once it is full.
func (p *Prober) add(f *vector.Frame, probeRow, buildRow int32) error {
	if p.left, p.right = append(p.left, probeRow), append(p.right, buildRow); len(p.left) < maxPairs {
		return nil
	}
	return p.flush(f)
}

func (p *Prober) flush(f *vector.Frame) error {
	left, right := p.left, p.right
	if p.left, p.right = left[:0], right[:0]; len(left) == 0 {
		return nil
	}
	return p.join(p.reset(f, len(left), left, right), left, right)
}

// reset moves the prober's frame to a batch of pairs, and returns all its rows.
func (p *Prober) reset(f *vector.Frame, count int, left, right []int32) column.Bitmap {
	p.pairs.count, p.pairs.frame, p.pairs.probe, p.pairs.build, p.pairs.used = count, f, left, right, 0
	p.frame.Reset(&p.pairs, count)
	all := p.frame.NewSet()
	all.SetRange(0, count)
	return all
}

func (p *Prober) pairAll(f *vector.Frame) error {
	for _, row := range p.live {
		for _, match := range p.rowsOf(p.numbers[row]) {
			if err := p.add(f, row, match); err != nil {
				return err
			}
		}
	}
	return p.flush(f)
}

// pairUnique is pairAll for a table with no repeated key. If most rows match, it leaves the probe side where it lies.
func (p *Prober) pairUnique(f *vector.Frame) error {
	left, right, count := slices.Grow(p.left[:0], f.Rows())[:f.Rows()], slices.Grow(p.right[:0], f.Rows())[:f.Rows()], 0
	p.left, p.right = left[:0], right[:0]
	for _, row := range p.live {
		match := p.only[p.numbers[row]+1]
		left[count], right[count] = row, match
		count += int(^uint32(match) >> 31)
	}
	switch {
	case count == 0:
		return nil
	case 2*count < f.Rows():
		return p.join(p.reset(f, count, left[:count], right[:count]), left, right)
	}
	byRow, mask := p.numbers, f.NewSet()
	for row := range byRow {
		byRow[row] = right[0]
	}
	for i, row := range left[:count] {
		byRow[row] = right[i]
		mask.Set(int(row))
	}
	p.reset(f, f.Rows(), nil, byRow)
	return p.join(mask, nil, byRow)
}

// matchProbeRows finds the probe rows that have a match. As one is enough, it tries each row's first candidate, then the
// next two of those that are left, then four, and so on.
func (p *Prober) matchProbeRows(f *vector.Frame) error {
	if len(p.node.Where) == 0 && p.node.Test == nil {
		for _, row := range p.live {
			if len(p.rowsOf(p.numbers[row])) > 0 {
				p.found.Set(int(row))
			}
		}
		return nil
	}
	for tried := 0; len(p.live) > 0; tried = 2*tried + 1 {
		p.live = slices.DeleteFunc(p.live, func(row int32) bool { return p.found.Has(int(row)) || len(p.rowsOf(p.numbers[row])) <= tried })
		for _, row := range p.live {
			candidates := p.rowsOf(p.numbers[row])
			for _, match := range candidates[tried:min(2*tried+1, len(candidates))] {
				if err := p.add(f, row, match); err != nil {
					return err
				}
			}
		}
		if err := p.flush(f); err != nil {
			return err
		}
	}
	return nil
}

// matchBuildRows finds the build rows that have a match, and passes over those that are known to.
func (p *Prober) matchBuildRows(f *vector.Frame) error {
	for _, row := range p.live {
		number := p.numbers[row]
		if number < 0 {
			continue
		}
		candidates, known := p.rowsOf(number), p.pending[number].Load()
		done := known
		for i, match := range candidates[known:] {
			if len(p.node.Where) == 0 {
				p.match(match)
			}
			if !p.isMatched(match) {
				if err := p.add(f, row, match); err != nil {
					return err
				}
			} else if done == known+int32(i) {
				done++
			}
		}
		if done > known {
			p.pending[number].Store(done)
		}
	}
	return p.flush(f)
}

// keep narrows a mask of pairs by some conditions.
func (p *Prober) keep(conditions []*expr.Expr, mask column.Bitmap) error {
	for range p.frame.Each(p.frame.FilterAll(conditions, mask)) {
		return p.raise(nil, &p.frame, expr.Connect(expr.All, p.node.Span, conditions...).Eval(&p.frame))
	}
	return p.frame.Err()
}

// join takes the pairs of a mask, over which the frame has been reset. Left is nil if each is its own probe row.
func (p *Prober) join(mask column.Bitmap, left, right []int32) error {
	if err := p.keep(p.node.Where, mask); err != nil {
		return err
	}
	if p.node.Test != nil {
		if err := p.test(mask, left); err != nil {
			return err
		}
	}
	if p.node.Kind != plan.Inner {
		for pair := range mask.All() {
			row := pair
			if left != nil {
				row = int(left[pair])
			}
			again := p.found.Has(row) && p.node.Build == 1
			if p.found.Set(row); p.matched != nil {
				again = p.match(right[pair])
			}
			if again && p.node.Kind == plan.Single {
				return p.raise(nil, &p.frame, value.Failure(TooManyRows).At(p.node.Span))
			}
		}
	}
	if p.node.Kind >= plan.Semi || mask.Empty() {
		return nil
	}
	return p.emit(mask)
}

// TooManyRows is the failure of a subquery that stands for one value.
const TooManyRows = "stands for one value, but has more than one row"

func (p *Prober) emit(mask column.Bitmap) error {
	err := p.next(&p.frame, mask)
	return cmp.Or(p.frame.Err(), err)
}

// test narrows a mask of pairs to those for which the Test of a Mark is true, and notes the rows for which it is NULL.
func (p *Prober) test(mask column.Bitmap, left []int32) error {
	isTrue, isFalse := p.node.Test.Outcomes()
	neither, failing := p.frame.Clone(mask), p.frame.Clone(mask)
	if err := cmp.Or(p.keep([]*expr.Expr{isTrue}, mask), p.keep([]*expr.Expr{isFalse}, failing)); err != nil {
		return err
	}
	neither.AndNot(mask)
	neither.AndNot(failing)
	for pair := range neither.All() {
		if p.unknown == nil {
			p.unknown = p.pairs.frame.NewSet()
		}
		p.unknown.Set(int(left[pair]))
	}
	return nil
}

// finish yields the probe rows that the join yields by whether they matched.
func (p *Prober) finish(f *vector.Frame, mask column.Bitmap) error {
	switch kind := p.node.Kind; {
	case kind == plan.Mark:
		p.frame.Reset(&marked{f, p.node.Defines[0].Index, p.marks(f, mask)}, f.Rows())
		return p.emit(mask)
	case kind == plan.Semi && p.node.Build == 1:
		mask.And(p.found)
	case KeepsProbeRows(p.node):
		mask.AndNot(p.found)
	default:
		return nil
	}
	switch {
	case mask.Empty():
		return nil
	case p.node.Kind >= plan.Semi:
		return p.next(f, mask)
	}
	p.reset(f, f.Rows(), nil, nil)
	return p.emit(mask)
}

func (p *Prober) marks(f *vector.Frame, mask column.Bitmap) vector.Column {
	unknown := p.unknown
	if p.node.NullAware && p.HasNull {
		unknown = mask
	} else if p.node.NullAware && (p.count > 0 || p.Partial) {
		unknown = f.Clone(mask)
		f.Filter(expr.NullTest(p.node.Keys[0][0], false, p.node.Span), unknown)
	}
	truths, present := make([]int64, f.Rows()), column.FullBitmap(f.Rows())
	present.AndNot(unknown)
	present.Or(p.found)
	for row := range p.found.All() {
		truths[row] = 1
	}
	return vector.Column{Vector: column.Numbers(truths, 0, 0, 1, present)}
}
