// Package filter runs a model.Filter over the cells of a row as they stream past, and moves what it can of a filter
// into the model.Read around it, so that storage seeks instead of scanning.
//
// Copies of one cell, which an interleave or a sink makes, come out in a fixed order: those that reached a sink first,
// then by branch.
package filter

import (
	"math/rand/v2"
	"slices"

	"github.com/tartandb/tartan/model"
)

// A held cell costs heldCellBytes beside its contents, and all of them together at most model.MaxRowBytes.
const (
	heldCellBytes = 80
	maxHeldCells  = model.MaxRowBytes / heldCellBytes
)

// Program is a compiled filter. One goroutine uses it: for each row StartRow, Push for each cell in order, then EndRow.
//
// The filter is a chain. Its head takes one cell at a time. Its tail begins with the first link that has a condition
// inside, and runs once the head's output for the whole row has been gathered.
type Program struct {
	screen     func(*model.Cell) bool // a first link that only tests cells, kept apart so that those it drops are not copied
	head, tail chain
	stopsEarly bool // a row limit can end a row before its last cell
	seed       uint64

	key       string
	pushed    int // cells of this row so far
	batch     [1]item
	held      []item // the tail's input
	sunk      []item // cells that reached a sink and are not yet returned
	heldBytes int
	sources   int // cells of the row behind the batch that is being filtered
	err       error
}

// Compile validates a filter. It returns nil for one that passes every cell unchanged.
func Compile(f *model.Filter) (*Program, error) {
	if err := Validate(f); err != nil {
		return nil, err
	}
	links := appendLinks(nil, f)
	if len(links) == 0 {
		return nil, nil
	}
	p := &Program{seed: rand.Uint64(), stopsEarly: contains(f, model.FilterRowLimit)}
	split := slices.IndexFunc(links, func(link model.Filter) bool { return contains(&link, model.FilterCondition) })
	if split < 0 {
		split = len(links)
	}
	c := compiler{program: p}
	p.head, p.tail = c.chain(links[:split]), c.chain(links[split:])
	if len(p.head.links) > 0 && !p.head.sinks {
		if first, tests := p.head.links[0].(*selection); tests {
			p.screen, p.head.links, p.head.decisive = first.keeps, p.head.links[1:], p.head.decisive-1
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return p, nil
}

// appendLinks appends f as the links of a flat chain, without those that change nothing.
func appendLinks(links []model.Filter, f *model.Filter) []model.Filter {
	switch {
	case f.Kind == model.FilterPassAll:
	case f.Kind == model.FilterChain, f.Kind == model.FilterInterleave && len(f.Filters) == 1:
		for i := range f.Filters {
			links = appendLinks(links, &f.Filters[i])
		}
	default:
		links = append(links, *f)
	}
	return links
}

// Seed fixes which rows a model.FilterSample keeps. Without it, each Program draws its own.
func (p *Program) Seed(seed int64) { p.seed = uint64(seed) }

// StartRow begins a row, whether or not the last one was ended. It reports false if the row will yield nothing.
func (p *Program) StartRow(key string) bool {
	p.key, p.pushed, p.heldBytes, p.err = key, 0, 0, nil
	p.held, p.sunk = p.held[:0], p.sunk[:0]
	p.head.start()
	p.tail.start()
	return !p.head.spent() && (p.head.sinks || !p.tail.spent())
}

// Push takes the row's next cell and appends to out what is ready. When more is false, the rest of the row cannot
// change the result, and the caller may go straight to EndRow.
func (p *Program) Push(cell *model.Cell, out []model.Cell) (_ []model.Cell, more bool, err error) {
	if p.pushed++; p.screen != nil && !p.screen(cell) {
		return out, true, nil
	}
	p.batch[0] = item{Cell: *cell, source: p.pushed - 1}
	p.sources = 1
	sunkBefore := len(p.sunk)
	passed := p.head.apply(p.batch[:])
	if len(p.tail.links) > 0 {
		p.held = append(p.held, passed...)
		p.charge(passed)
		p.charge(p.sunk[sunkBefore:])
	} else {
		out = p.emit(passed, out)
	}
	return out, p.err == nil && (!p.stopsEarly || !p.head.spent()), p.err
}

// EndRow appends to out the cells that waited for a condition.
func (p *Program) EndRow(out []model.Cell) ([]model.Cell, error) {
	if len(p.tail.links) == 0 || p.err != nil {
		return out, p.err
	}
	p.sources = p.pushed
	out = p.emit(p.tail.apply(p.held), out)
	return out, p.err
}

func (p *Program) charge(held []item) {
	for i := range held {
		p.heldBytes += held[i].Size() + heldCellBytes
	}
	if p.heldBytes > model.MaxRowBytes {
		p.err = model.ErrFailedPrecondition.Errorf(
			"row %s is over the %d bytes that a condition filter can hold; choose fewer cells before the condition",
			model.Quote(p.key), model.MaxRowBytes)
	}
}

// gather appends copies to cells, unless that would multiply the row beyond the limits.
func (p *Program) gather(cells, copies []item) []item {
	if len(cells)+len(copies) > min(p.sources*MaxCopies, maxHeldCells) {
		p.err = model.ErrTooLarge.Errorf("filter copies the cells of row %s over the limit of %d times, or of %d in all",
			model.Quote(p.key), MaxCopies, maxHeldCells)
		return cells
	}
	return append(cells, copies...)
}

func (p *Program) emit(passed []item, out []model.Cell) []model.Cell {
	if len(p.sunk) > 0 {
		passed = append(p.sunk, passed...)
		p.sunk = passed[:0]
		sortBySource(passed)
	}
	for i := range passed {
		out = append(out, passed[i].Cell)
	}
	return out
}
