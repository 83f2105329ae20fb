package lsm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
	"github.com/tartandb/tartan/model/layer"
)

// reader runs one model.Read: it walks the chosen rows with a scanner for each chosen family. Readers are pooled, so that
// a get allocates nothing.
//
// Say that family a has the rows 1 and 3, and family b has 2 and 3. Each scanner offers its next row, and the reader takes the
// lowest: 1 from a, 2 from b, and then 3 from a and b in turn. The cells go to the assembler, which filters and yields them.
type reader struct {
	engine   *Engine
	shard    shard
	scanners []*rowScanner // by family name; the spare capacity holds more for reuse
	ranges   []model.Range // backs the scanners' qualifiers
	failure  error         // of storage, as opposed to the filter's or yield's
	where    *rowTest      // the read's condition, if it has one
	scope    testScope
	window   window

	assembler
}

type rowScanner struct {
	family.Scanner
	stack *family.Stack
}

var (
	readers   = sync.Pool{New: func() any { return &reader{shard: shard(lastShard.Add(1) % shardCount)} }}
	lastShard atomic.Uint32
)

func acquireReader(engine *Engine) *reader {
	r := readers.Get().(*reader)
	r.engine, r.failure = engine, nil
	r.pieceCells = engine.tuning.PieceCells
	return r
}

func (r *reader) cost() (cost layer.Cost) {
	for _, s := range r.scanners {
		cost.Add(s.Cost())
	}
	return cost
}

// release returns the reader to the pool, holding on to no memtable or block.
func (r *reader) release() {
	r.engine.count(r.shard, r.cost())
	for _, s := range r.scanners {
		s.stack = nil
		s.Release()
	}
	r.engine, r.scanners, r.ranges = nil, r.scanners[:0], r.ranges[:0]
	r.window.empty()
	r.clearAssembler()
	readers.Put(r)
}

func (r *reader) addScanner(stack *family.Stack, now int64, selection family.Selection) *rowScanner {
	n := len(r.scanners)
	if n < cap(r.scanners) && r.scanners[:n+1][n] != nil {
		r.scanners = r.scanners[:n+1]
	} else {
		r.scanners = append(r.scanners, &rowScanner{})
	}
	r.scanners[n].stack, selection.Room = stack, &r.assembler
	r.scanners[n].Reset(stack, now, selection)
	return r.scanners[n]
}

// errLimit ends a read that has all its rows.
var errLimit = errors.New("limit reached")

func (r *reader) read(ctx context.Context, s *state, read *model.Read, yield func(model.Row) error) error {
	read, err := r.prepare(ctx, s, read, yield)
	if read == nil {
		return err
	}
	if read.Where != nil {
		r.where = &rowTest{condition: read.Where}
		r.scope = testScope{ctx: ctx, engine: r.engine, state: s, ascending: len(read.Keys) == 0 && !read.Reverse}
		if len(read.Ranges) == 1 && read.Limit == 0 {
			r.scope.until = read.Ranges[0].End
		}
		defer func() { r.stats.BytesRead, r.where, r.scope = r.where.release(), nil, testScope{} }()
	}
	if err = r.readRows(read); err == errLimit { //nolint:errorlint // nothing wraps it
		return nil
	}
	return err
}

// prepare makes the reader ready for any row. It returns the read as its filter narrows it, or nil if no cell can pass.
func (r *reader) prepare(ctx context.Context, s *state, read *model.Read, yield func(model.Row) error) (*model.Read, error) {
	var program *filter.Program
	if read.Filter.Kind != model.FilterPassAll {
		if s.empty() { // as many regions of a new table are, and a large filter takes long to compile
			return nil, nil
		}
		narrowed, possible := filter.PushDown(s.schema, *read)
		if !possible {
			return nil, nil
		}
		var err error
		if program, err = filter.Compile(new(narrowed.Filter)); err != nil {
			return nil, err
		}
		if program != nil && r.condition {
			program.Seed(s.clock)
		}
		read = &narrowed
	}
	if err := r.chooseFamilies(s, read); err != nil {
		return nil, err
	}
	r.start(ctx, read, program, yield)
	return read, nil
}

func (r *reader) chooseFamilies(s *state, read *model.Read) error {
	selection := family.Selection{Times: read.Times, Versions: read.Versions, Reverse: read.ReverseColumns}
	if read.Versions == 0 {
		selection.Versions = 1
	}
	if len(read.Columns) == 0 {
		for i := range s.schema.Families {
			if len(s.stacks[i].Layers) > 0 {
				r.addScanner(&s.stacks[i], s.clock, selection)
			}
		}
		return nil
	}
	columns := read.Columns
	byFamily := func(a, b model.Columns) int { return strings.Compare(a.Family, b.Family) }
	if !slices.IsSortedFunc(columns, byFamily) {
		columns = slices.SortedFunc(slices.Values(columns), byFamily)
	}
	for len(columns) > 0 {
		stack, err := s.stack(columns[0].Family)
		if err != nil {
			return err
		}
		start := len(r.ranges)
		for ; len(columns) > 0 && columns[0].Family == stack.Family.Name; columns = columns[1:] {
			r.ranges = append(r.ranges, columns[0].Qualifiers)
		}
		ranges := r.ranges[start:]
		if !model.AreMerged(ranges) {
			ranges = model.MergeRanges(ranges)
		}
		if len(ranges) == 0 {
			continue
		}
		if selection.Qualifiers = ranges; ranges[0] == (model.Range{}) {
			selection.Qualifiers = nil
		}
		r.addScanner(stack, s.clock, selection)
	}
	return nil
}

func (r *reader) readRows(read *model.Read) (err error) {
	parts := len(read.Keys) + len(read.Ranges)
	for n := 0; n < parts && err == nil; n++ {
		i := n
		if read.Reverse {
			i = parts - 1 - n
		}
		switch {
		case len(read.Keys) > 0:
			err = r.readKey(read.Keys[i])
		case read.Ranges[i].Single() && read.Ranges[i].Start != "":
			err = r.readKey(read.Ranges[i].Start)
		case read.Reverse:
			err = r.readDescending(read.Ranges[i])
		default:
			err = r.eachRow(read.Ranges[i], r.readRow)
		}
	}
	return err
}

// check finds a scanner's failure. It must be called before concluding that a family has no more of a row or range.
func (r *reader) check(s *rowScanner) error {
	r.failure = s.Err()
	return r.failure
}

func (r *reader) readKey(key string) error {
	hash := layer.HashRow(key)
	for _, s := range r.scanners {
		if s.SeekOnly(key, hash); r.check(s) != nil {
			return r.failure
		}
	}
	return r.readRow(key)
}

// eachRow calls visit for each row that a scanner offers in a range, in ascending order.
func (r *reader) eachRow(keys model.Range, visit func(row string) error) error {
	until := keys.End
	if r.rowsLeft > 0 || r.columnLimit > 0 {
		until = ""
	}
	for _, s := range r.scanners {
		s.SeekRows(keys.Start, until)
	}
	for {
		var row string
		var found bool
		for _, s := range r.scanners {
			if next, has := s.NextRow(); !has {
				if r.check(s) != nil {
					return r.failure
				}
			} else if !found || next < row {
				row, found = next, true
			}
		}
		if !found || (keys.End != "" && row >= keys.End) {
			return nil
		}
		if err := visit(row); err != nil {
			return err
		}
		for _, s := range r.scanners {
			s.LeaveRow(row)
		}
	}
}

// wants starts a row in the assembler, and reports false if the filter or the condition turns it down unread.
func (r *reader) wants(key string) (wanted bool, err error) {
	if wanted = r.startRow(key); wanted && r.where != nil {
		if wanted, err = r.where.holds(&r.scope, key); err != nil {
			r.failure = r.scope.failure
		}
		r.seen = !wanted
	}
	return wanted, err
}

// readRow gives the assembler the cells of a row from each scanner that offers it.
func (r *reader) readRow(key string) error {
	wanted, err := r.wants(key)
	if err != nil {
		return err
	}
	for _, s := range r.scanners {
		for more := wanted && s.StartRow(key); more && wanted; {
			start := len(r.cells)
			if r.cells, more = s.Take(r.cells, r.mostCells()); !more && r.check(s) != nil {
				return r.failure
			}
			if wanted, err = r.took(start); err != nil {
				return err
			}
		}
	}
	return r.endRow()
}

// lastOfColumn returns the oldest of a column's newest versions in a range of time.
func (r *reader) lastOfColumn(stack *family.Stack, now int64, row, qualifier string, times model.TimeRange, versions int) (
	last model.Cell, found bool, err error,
) {
	r.ranges = append(r.ranges, model.Only(qualifier))
	s := r.addScanner(stack, now, family.Selection{Qualifiers: r.ranges, Times: times, Versions: versions})
	s.SeekOnly(row, layer.HashRow(row))
	for more := s.StartRow(row); more; r.cells = r.cells[:0] {
		if r.cells, more = s.Take(r.cells, r.pieceCells); len(r.cells) > 0 {
			last, found = r.cells[len(r.cells)-1], true
			r.used = max(r.used, len(r.cells))
		}
	}
	return last, found, s.Err()
}
