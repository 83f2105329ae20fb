// Package columns knows which columns a table has and what type each is, and finds out what the catalog does not yet know.
//
// A schema lists only the columns whose types are declared. The first query that names any other lists the table's columns,
// surveys their values and records their types, so that later queries need no scan. A learned type is surveyed again when
// a query meets a value that does not fit it, and when the table has doubled.
package columns

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// MaxColumns is the most columns that a query has in its result. A family with more has qualifiers that are data.
const MaxColumns = model.MaxTypedColumns

// Store keeps schemas and learned types.
type Store interface {
	TableNames(ctx context.Context) ([]string, error)
	// Describe returns a table's schema and learned types, both read-only, from one read of the catalog.
	Describe(ctx context.Context, table string) (*model.Table, model.LearnedTypes, error)
	// Learn adds news to the table's learned types, by LearnedTypes.With. It leaves out families that have been dropped.
	Learn(ctx context.Context, table *model.Table, news model.LearnedTypes) error
}

// Data reads tables.
type Data interface {
	// Search returns the columns that have a live cell within some keys, sorted. It looks in the families that it is given,
	// for some sorted qualifiers or, if there are none, for any. It may stop once a family has more than MaxColumns.
	Search(ctx context.Context, table *model.Table, keys []model.Range, families, qualifiers []string) ([]plan.Field, error)
	// SurveyTurn waits until no other query on this node is surveying a table. The caller ends its turn with the function.
	SurveyTurn(ctx context.Context, table *model.Table) (end func(), err error)
	// Totals returns the one row of an Aggregate with no keys.
	Totals(ctx context.Context, n *plan.Node) ([]value.Value, error)
}

// Catalog is the tables of one query. One goroutine uses it. Its tables keep their first error for Err, and seem to have no
// columns after it.
type Catalog struct {
	ctx     context.Context
	store   Store
	data    Data
	tables  []*Table
	names   []string
	named   bool // names has been read
	changes []string
	err     error
}

// NewCatalog returns a catalog that has read nothing yet.
func NewCatalog(ctx context.Context, store Store, data Data) *Catalog {
	return &Catalog{ctx: ctx, store: store, data: data}
}

// Err returns the first failure to search or survey a table.
func (c *Catalog) Err() error { return c.err }

// Names lists the tables that the caller may read.
func (c *Catalog) Names() (_ []string, err error) {
	if !c.named {
		c.names, err = c.store.TableNames(c.ctx)
		c.named = err == nil
	}
	return c.names, err
}

// HasOneTable reports whether the query has asked about one table, and nothing else.
func (c *Catalog) HasOneTable() bool { return len(c.tables) == 1 && !c.named }

// Table returns a table by its name. With folding, a name that no table has may match one in another letter case.
func (c *Catalog) Table(name string, folding bool) (*Table, error) {
	if i := slices.IndexFunc(c.tables, func(t *Table) bool { return t.schema.Name == name }); i >= 0 {
		return c.tables[i], nil
	}
	schema, learned, err := c.store.Describe(c.ctx, name)
	if err == nil {
		c.tables = append(c.tables, &Table{catalog: c, schema: schema, learned: learned})
		return c.tables[len(c.tables)-1], nil
	}
	if !errors.Is(err, model.ErrNotFound) && !errors.Is(err, model.ErrPermissionDenied) {
		return nil, err
	}
	names, _ := c.Names() // without them there is just no suggestion
	alike := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(name, other) || name == other })
	if folding && len(alike) == 1 {
		return c.Table(alike[0], false)
	}
	return nil, model.CodeOf(err).Errorf("%w%s", err, Suggest(name, names))
}

// Relearn surveys again the learned types that the query has used, and reports whether any has changed. If rows is not nil,
// it surveys only those that were learned from at most half as many rows as that gives for a table, or for the cells of one
// of its families. It surveys a column at most once.
func (c *Catalog) Relearn(rows func(table *model.Table, cellsOf string) int64) (changed bool) {
	before := len(c.changes)
	for _, t := range c.tables {
		c.changes = append(c.changes, t.relearn(rows)...)
	}
	return len(c.changes) > before && c.err == nil
}

// Changes says, for the user, which types Relearn has changed.
func (c *Catalog) Changes() []string { return c.changes }
