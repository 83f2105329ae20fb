// Package reference is a naive, in-memory model of a model.Store's schema, writes and reads. Property tests hold the
// real store against it, so it is written to be plainly right and makes no attempt to be fast: a row is a sorted slice
// of cells, and a version is erased at the moment that a rule hides it.
package reference

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/model"
)

// Store implements model.Schema and the Write, DeleteRange and Read of model.Data. It is safe for concurrent use.
//
// It has one clock, in microseconds. Each Write moves it to the later of now and one past its last value, as a log
// entry moves a region's, and any other call moves it up to now. A test that can see the real clock calls Pin instead.
type Store struct {
	mutex  sync.Mutex
	now    func() time.Time // nil once pinned
	clock  int64
	tables map[string]*table
	lastID uint64
}

type table struct {
	schema   model.Table
	rows     map[string][]model.Cell
	receipts map[rowToken]receipt
}

// New returns an empty store. With a nil now, only Pin moves its clock.
func New(now func() time.Time) *Store {
	return &Store{now: now, tables: map[string]*table{}}
}

// Pin stops the clock at a time in microseconds. Until the next Pin, server timestamps and ages use exactly that time.
func (s *Store) Pin(clock int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.now, s.clock = nil, clock
}

// open returns a table without the versions that its rules hide, after moving the clock by at least step.
func (s *Store) open(name string, step int64) (*table, error) {
	t, found := s.tables[name]
	if !found {
		return nil, model.ErrNotFound.Errorf("table %s does not exist", model.Quote(name))
	}
	if s.now != nil {
		s.clock = max(s.clock+step, s.now().UnixMicro())
	}
	if slices.ContainsFunc(t.schema.Families, func(f model.Family) bool { return f.Rule.Expires() }) {
		t.eraseHidden(s.clock)
	}
	return t, nil
}

func (t *table) eraseHidden(clock int64) {
	for key, cells := range t.rows {
		t.rows[key] = t.live(cells, clock)
	}
}

// live returns the cells whose family exists and whose rule keeps them.
func (t *table) live(cells []model.Cell, clock int64) []model.Cell {
	var kept []model.Cell
	for i, cell := range cells {
		family, err := t.schema.Family(cell.Family)
		if err == nil && !family.Rule.Hides(newerVersions(cells, i), cell.Timestamp, clock) {
			kept = append(kept, cell)
		}
	}
	return kept
}

// CreateTable ignores splits, which never change an answer.
func (s *Store) CreateTable(_ context.Context, schema model.Table, _ []string) (model.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lastID++
	schema, err := schema.Created(s.lastID)
	if err != nil {
		return model.Table{}, err
	}
	if _, found := s.tables[schema.Name]; found {
		return model.Table{}, model.ErrAlreadyExists.Errorf("table %q already exists", schema.Name)
	}
	s.tables[schema.Name] = &table{schema: schema, rows: map[string][]model.Cell{}, receipts: map[rowToken]receipt{}}
	return schema, nil
}

// AlterTable implements model.Schema.
func (s *Store) AlterTable(_ context.Context, name string, alteration model.Alteration) (model.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t, err := s.open(name, 0)
	if err != nil {
		return model.Table{}, err
	}
	altered, err := t.schema.Altered(alteration)
	if err != nil {
		return model.Table{}, err
	}
	for _, cells := range t.rows {
		kept := where(cells, func(c model.Cell) bool {
			return !slices.ContainsFunc(alteration.Families, func(change model.FamilyChange) bool {
				return change.Name == c.Family && change.Action == model.FamilyDrop
			})
		})
		if err := checkTypes(&altered, kept); err != nil {
			return model.Table{}, err
		}
	}
	for _, change := range alteration.Families {
		if change.Action == model.FamilyDrop {
			for key, cells := range t.rows {
				t.rows[key] = where(cells, func(c model.Cell) bool { return c.Family != change.Name })
			}
		}
	}
	t.schema = altered
	t.eraseHidden(s.clock)
	return altered, nil
}

// checkTypes refuses a row in which the newest version of a column does not fit its declared type.
func checkTypes(schema *model.Table, cells []model.Cell) error {
	for i, cell := range cells {
		family, err := schema.Family(cell.Family)
		if err != nil {
			return err
		}
		if declared, found := family.Columns[cell.Qualifier]; found && newerVersions(cells, i) == 0 && !declared.Fits(cell.Value) {
			return model.ErrFailedPrecondition.Errorf("%s is not %s", model.Quote(cell.Value), declared)
		}
	}
	return nil
}

// DropTable implements model.Schema.
func (s *Store) DropTable(_ context.Context, name string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t, err := s.open(name, 0)
	if err != nil {
		return err
	}
	if err := t.schema.CheckUnprotected("dropping it"); err != nil {
		return err
	}
	delete(s.tables, name)
	return nil
}

// DescribeTable implements model.Schema.
func (s *Store) DescribeTable(_ context.Context, name string) (model.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t, err := s.open(name, 0)
	if err != nil {
		return model.Table{}, err
	}
	return t.schema, nil
}

// ListTables implements model.Schema.
func (s *Store) ListTables(context.Context) ([]model.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var schemas []model.Table
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		schemas = append(schemas, s.tables[name].schema)
	}
	return schemas, nil
}

// DeleteRange removes the rows in keys.
func (s *Store) DeleteRange(_ context.Context, name string, keys model.Range) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t, err := s.open(name, 0)
	if err != nil {
		return err
	}
	if err := (&model.Read{Ranges: []model.Range{keys}}).Validate(&t.schema); err != nil {
		return err
	}
	if err := t.schema.CheckUnprotected("deleting a range of rows"); err != nil {
		return err
	}
	maps.DeleteFunc(t.rows, func(key string, _ []model.Cell) bool { return keys.Contains(key) })
	return nil
}
