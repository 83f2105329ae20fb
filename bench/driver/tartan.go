package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

// Tartan is Tartan through its Go table API, embedded or over the network.
type Tartan struct{ DB *client.DB }

// OpenTartan opens a database in this process.
func OpenTartan(dir string, memoryBytes int64) (Engine, error) {
	db, err := tartan.Open(dir, tartan.WithMemory(memoryBytes))
	return Tartan{db}, err
}

// WithTartan opens a database in this process for the length of use.
func WithTartan(dir string, memoryBytes int64, use func(Tartan) error) error {
	return Opener(OpenTartan).With(dir, memoryBytes, func(engine Engine) error { return use(engine.(Tartan)) })
}

// DialTartan connects to the nodes at a list of gRPC addresses.
func DialTartan(ctx context.Context, addrs string) (Tartan, error) {
	db, err := client.Dial(ctx, addrs)
	return Tartan{db}, err
}

// CreateTable creates a table of one region.
func (t Tartan) CreateTable(ctx context.Context, schema model.Table) error {
	_, err := t.DB.CreateTableFrom(ctx, schema)
	return err
}

// Table returns a handle.
func (t Tartan) Table(name string) Table { return tartanTable{t.DB.Table(name)} }

// Flush writes a table's memtables to SSTables.
func (t Tartan) Flush(ctx context.Context, table string) error { return t.DB.Store().Flush(ctx, table) }

// Compact merges a table's memtables and SSTables.
func (t Tartan) Compact(ctx context.Context, table string) error {
	return t.DB.Store().Compact(ctx, table)
}

// DiskBytes is the size of a table's SSTables.
func (t Tartan) DiskBytes(ctx context.Context, table string) (total float64, err error) {
	families, err := t.DB.Store().Usage(ctx, table)
	for _, family := range families {
		total += float64(family.DiskBytes)
	}
	return total, err
}

// Close closes the database or the connections.
func (t Tartan) Close() error { return t.DB.Close() }

// CountResults runs a statement.
func (t Tartan) CountResults(ctx context.Context, sql string) (rows int, err error) {
	_, err = t.DB.Store().Query(ctx, model.Query{SQL: sql}, func(batch model.QueryBatch) error {
		rows += len(batch.Rows)
		return nil
	})
	return rows, err
}

// AwaitReplicas waits until each region of a table has a leader and this many voters, and returns the regions.
func (t Tartan) AwaitReplicas(ctx context.Context, table string, voters int) ([]model.Region, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		regions, err := t.DB.Store().Regions(ctx, table)
		for _, region := range regions {
			if region.Leader == "" || len(region.Replicas) != voters {
				err = fmt.Errorf("region %d has leader %q and voters %v", region.ID, region.Leader, region.Replicas)
			}
		}
		if err == nil || ctx.Err() != nil {
			return regions, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Leader waits as AwaitReplicas does, and returns the position of the node that leads the table's first region.
func (t Tartan) Leader(ctx context.Context, table string, nodes process.Nodes) (int, error) {
	regions, err := t.AwaitReplicas(ctx, table, len(nodes))
	if err != nil {
		return 0, err
	}
	members, err := t.DB.Store().Nodes(ctx)
	if err != nil {
		return 0, err
	}
	for i, node := range nodes {
		if slices.ContainsFunc(members, func(m model.Node) bool { return m.ID == regions[0].Leader && m.GRPC == node.GRPC }) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("the leader %s is none of %v", regions[0].Leader, members)
}

type tartanTable struct{ table *client.Table }

func (t tartanTable) Write(ctx context.Context, writes []model.Write) error {
	results, err := t.table.WriteBatch(ctx, writes)
	for i := range results {
		if results[i].Err != nil {
			return results[i].Err
		}
		if !results[i].Matched {
			return errUnmatched
		}
	}
	return err
}

func (t tartanTable) Read(ctx context.Context, read *model.Read, tally *Tally) error {
	if !isPlainGet(read) {
		return t.scan(ctx, read, tally)
	}
	row, err := t.table.Get(ctx, read.Keys[0])
	if errors.Is(err, client.ErrNoRow) {
		return nil
	}
	addRow(tally, row)
	return err
}

func (t tartanTable) scan(ctx context.Context, read *model.Read, tally *Tally) error {
	return t.table.Each(ctx, client.Range{}, func(row client.Row) error {
		addRow(tally, row)
		return nil
	}, func(options *client.Read) { *options = *read })
}

func (t tartanTable) DeletePrefix(ctx context.Context, prefix string) error {
	return t.table.DeleteRange(ctx, model.Prefix(prefix))
}

func isPlainGet(read *model.Read) bool {
	return len(read.Keys) == 1 && len(read.Ranges)+len(read.Columns) == 0 && read.Versions == 0 && read.ColumnLimit == 0 &&
		read.Filter.Kind == model.FilterPassAll
}

func addRow(tally *Tally, row model.Row) {
	tally.StartRow(row.Key)
	for i := range row.Cells {
		tally.AddCell(row.Cells[i].Qualifier, row.Cells[i].Value)
	}
}
