package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// The catalog is a table with one region. See docs/formats/log.md for its rows.
const (
	catalogRegion = 1
	catalogFamily = "c"

	counterKey  = "counter"
	tablePrefix = "table/"
	nodePrefix  = "node/"
	valueColumn = "v"
)

var catalogSchema = model.Table{
	Name: "(catalog)", ID: region.CatalogTable, Version: 1, LastFamilyID: 1,
	Families: []model.Family{{
		Name: catalogFamily, ID: 1, Layout: model.LayoutRow, Compression: model.CompressionFast, Rule: model.Rule{MaxVersions: 1},
	}},
}

// tableRecord is a table's row in the catalog.
type tableRecord struct {
	Schema model.Table `json:"schema"`
	// Unborn lists the table's first regions until they all exist, so that any node can finish creating it.
	Unborn []region.Descriptor `json:"unborn,omitempty"`
	// Dropping marks a table that is gone, but keeps its name while some nodes may still serve it.
	Dropping bool `json:"dropping,omitempty"`
	// Declaring is set while the schema has proposed types.
	Declaring declaration `json:"declaring,omitzero"`
	// Learned changes without the schema's version, and regions never hear of it.
	Learned model.LearnedTypes `json:"learned,omitempty"`

	stored string // the text that was read, on which a change is made conditional
}

// nodeState is what the catalog says of a node. Most nodes have none.
type nodeState string

const (
	nodeDraining nodeState = "draining"
	nodeRemoved  nodeState = "removed"
)

// catalog reads and writes the system table, and caches schemas for the data path.
//
// A stale schema is harmless there. A request that it rejects is checked again with a fresh one, and one that it passes is
// checked again by the region.
type catalog struct {
	router *router

	cache *xsync.Map[string, *tableRecord] // shared, so never modified
}

func newCatalog(router *router) *catalog {
	return &catalog{router: router, cache: xsync.NewMap[string, *tableRecord]()}
}

// resolve returns a table's schema and what check says of it. If check fails in a way that a cached schema may be to blame for, it
// is run again on a fresh one. The schema is nil if it could not be had.
func (c *catalog) resolve(ctx context.Context, name string, check func(*model.Table) error) (*model.Table, error) {
	if record := c.cached(name); record != nil {
		if err := check(&record.Schema); err == nil || !mayBeStale(err) {
			return &record.Schema, err
		}
	}
	record, err := c.table(ctx, name)
	if err != nil {
		return nil, err
	}
	return &record.Schema, check(&record.Schema)
}

// mayBeStale reports whether a newer schema might accept a request that has been refused.
func mayBeStale(refusal error) bool {
	return errors.Is(refusal, model.ErrNotFound) || errors.Is(refusal, model.ErrMisfit)
}

// check returns an error if the catalog can be read and no longer has the table.
func (c *catalog) check(ctx context.Context, table *model.Table) error {
	record, err := c.table(ctx, table.Name)
	if errors.Is(err, model.ErrNotFound) {
		return err
	}
	if err == nil && record.Schema.ID != table.ID {
		return model.ErrUnavailable.Errorf("table %q was dropped and created again during the request", table.Name)
	}
	return nil
}

func (c *catalog) cached(name string) *tableRecord {
	record, _ := c.cache.Load(name)
	return record
}

func (c *catalog) remember(record *tableRecord) {
	c.cache.Compute(record.Schema.Name, func(old *tableRecord, found bool) (*tableRecord, xsync.ComputeOp) {
		switch {
		case found && old.Schema.NewerThan(&record.Schema):
			return old, xsync.CancelOp
		case record.Dropping:
			return nil, xsync.DeleteOp
		}
		return record, xsync.UpdateOp
	})
}

func (c *catalog) forget(table uint64) {
	c.cache.DeleteMatching(func(_ string, record *tableRecord) (remove, stop bool) { return record.Schema.ID == table, false })
}

func (c *catalog) read(ctx context.Context, read model.Read, take func(key, value string) error) error {
	_, err := c.router.read(ctx, &catalogSchema, read, func(row model.Row) error { return take(row.Key, row.Cells[0].Value) })
	return err
}

func (c *catalog) ping(ctx context.Context) error {
	return c.read(ctx, model.Read{Keys: []string{counterKey}}, func(_, _ string) error { return nil })
}

func (c *catalog) readTables(ctx context.Context, read model.Read) (records []*tableRecord, err error) {
	err = c.read(ctx, read, func(key, value string) error {
		record := c.cached(strings.TrimPrefix(key, tablePrefix))
		if record == nil || record.stored != value { // every query reads its table's record, and parsing it is the slow part
			record = &tableRecord{stored: strings.Clone(value)}
			if err := json.Unmarshal([]byte(value), record); err != nil {
				return err
			}
			c.remember(record)
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

func (c *catalog) tables(ctx context.Context) ([]*tableRecord, error) {
	return c.readTables(ctx, model.Read{Ranges: []model.Range{model.Prefix(tablePrefix)}})
}

func (c *catalog) table(ctx context.Context, name string) (*tableRecord, error) {
	record, err := c.record(ctx, name)
	if err == nil && record.Dropping {
		return nil, noTable(name)
	}
	return record, err
}

func noTable(name string) error {
	return model.ErrNotFound.Errorf("there is no table %s", model.Quote(name))
}

// record is table, but also finds one that is being dropped.
func (c *catalog) record(ctx context.Context, name string) (*tableRecord, error) {
	records, err := c.readTables(ctx, model.Read{Keys: []string{tablePrefix + name}})
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		c.cache.Delete(name)
		return nil, noTable(name)
	}
	return records[0], nil
}

// write applies one write exactly once, through failovers.
func (c *catalog) write(ctx context.Context, write model.Write) (model.WriteResult, error) {
	write.Token = rand.Text()
	var retry retrier
	var unknown error
	for {
		results := make([]model.WriteResult, 1)
		c.router.write(ctx, &catalogSchema, []model.Write{write}, results)
		err := results[0].Err
		if !errors.Is(err, model.ErrOutcomeUnknown) {
			if err != nil && unknown != nil {
				err = unknown
			}
			return results[0], err
		}
		if unknown = err; retry.pause(ctx, err) != nil {
			return results[0], err
		}
	}
}

// swap replaces a table's record if it is still old, and reports whether it was. A nil record is one that is absent.
func (c *catalog) swap(ctx context.Context, name string, old, next *tableRecord) (bool, error) {
	write := model.Write{Key: tablePrefix + name, If: model.IfMissing(catalogFamily, valueColumn), Mutations: []model.Mutation{model.DeleteRow()}}
	if old != nil {
		write.If = model.IfEquals(catalogFamily, valueColumn, old.stored)
	}
	if next != nil {
		data, err := json.Marshal(next)
		if err != nil {
			return false, err
		}
		next.stored = string(data)
		write.Mutations[0] = model.Set(catalogFamily, valueColumn, next.stored)
	}
	result, err := c.write(ctx, write)
	if result.Matched && next != nil {
		c.remember(next)
	}
	return result.Matched, err
}

// allocate returns the first of count consecutive ids for tables and regions, which are never used again.
func (c *catalog) allocate(ctx context.Context, count int) (uint64, error) {
	result, err := c.write(ctx, model.Write{Key: counterKey, Mutations: []model.Mutation{model.Increment(catalogFamily, valueColumn, int64(count))}})
	if errors.Is(err, model.ErrOutcomeUnknown) {
		return 0, model.ErrUnavailable.Errorf("the catalog cannot be written: %s", err.Error()) // ids that go unused do no harm
	}
	if err != nil {
		return 0, err
	}
	used, err := strconv.ParseUint(result.Cells[0].Value, 10, 64)
	return catalogRegion + 1 + used - uint64(count), err
}

func (c *catalog) nodeStates(ctx context.Context) (map[region.NodeID]nodeState, error) {
	states := map[region.NodeID]nodeState{}
	err := c.read(ctx, model.Read{Ranges: []model.Range{model.Prefix(nodePrefix)}}, func(key, value string) error {
		id, err := strconv.ParseUint(strings.TrimPrefix(key, nodePrefix), 16, 64)
		states[region.NodeID(id)] = nodeState(value)
		return err
	})
	return states, err
}

func (c *catalog) setNodeState(ctx context.Context, node region.NodeID, state nodeState) error {
	_, err := c.write(ctx, model.Write{Key: nodePrefix + node.String(), Mutations: []model.Mutation{model.Set(catalogFamily, valueColumn, string(state))}})
	return err
}
