package driver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"cloud.google.com/go/bigtable"

	"github.com/tartandb/tartan/model"
)

// Bigtable is any server of the Cloud Bigtable protocol, through the official Go client.
type Bigtable struct {
	client *bigtable.Client
	admin  *bigtable.AdminClient
}

// DialBigtable connects as to an emulator, so the client looks for no credentials and exports no metrics.
func DialBigtable(ctx context.Context, addr string) (Store, error) {
	const local = "local" // the project and instance whose tables have plain names in Tartan
	if err := os.Setenv("BIGTABLE_EMULATOR_HOST", addr); err != nil {
		return nil, err
	}
	client, err := bigtable.NewClientWithConfig(ctx, local, local, bigtable.ClientConfig{
		MetricsProvider: bigtable.NoopMetricsProvider{}, DisableDirectAccess: true, DisableSession: true,
	})
	if err != nil {
		return nil, err
	}
	admin, err := bigtable.NewAdminClient(ctx, local, local)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return Bigtable{client, admin}, nil
}

// CreateTable keeps of each family's options only the number of versions.
func (b Bigtable) CreateTable(ctx context.Context, schema model.Table) error {
	families := map[string]bigtable.Family{}
	for _, family := range schema.Families {
		policy := bigtable.NoGcPolicy()
		if family.Rule.MaxVersions > 0 {
			policy = bigtable.MaxVersionsPolicy(family.Rule.MaxVersions)
		}
		families[family.Name] = bigtable.Family{GCPolicy: policy}
	}
	return b.admin.CreateTableFromConf(ctx, &bigtable.TableConf{TableID: schema.Name, ColumnFamilies: families})
}

// Table returns a handle.
func (b Bigtable) Table(name string) Table { return bigtableTable{b.client.Open(name), b.admin, name} }

// Close closes the connections.
func (b Bigtable) Close() error { return errors.Join(b.client.Close(), b.admin.Close()) }

type bigtableTable struct {
	table *bigtable.Table
	admin *bigtable.AdminClient
	name  string
}

func (t bigtableTable) Write(ctx context.Context, writes []model.Write) error {
	if len(writes) == 1 {
		return t.writeOne(ctx, &writes[0])
	}
	keys, mutations := make([]string, len(writes)), make([]*bigtable.Mutation, len(writes))
	for i := range writes {
		var err error
		keys[i] = writes[i].Key
		if mutations[i], err = bigtableMutation(writes[i].Mutations); err != nil {
			return err
		}
	}
	rowErrors, err := t.table.ApplyBulk(ctx, keys, mutations)
	return cmp.Or(err, cmp.Or(rowErrors...))
}

func (t bigtableTable) writeOne(ctx context.Context, write *model.Write) error {
	if first := write.Mutations[0]; first.Kind == model.MutationIncrement {
		rule := bigtable.NewReadModifyWrite()
		rule.Increment(first.Family, first.Qualifier+"64", first.Delta) // its counters are binary, so keep them apart
		_, err := t.table.ApplyReadModifyWrite(ctx, write.Key, rule)
		return err
	}
	mutation, err := bigtableMutation(write.Mutations)
	if err != nil {
		return err
	}
	if write.If == nil {
		return t.table.Apply(ctx, write.Key, mutation)
	}
	var matched bool
	conditional := bigtable.NewCondMutation(bigtableFilter(write.If.Filter), mutation, nil)
	if err = t.table.Apply(ctx, write.Key, conditional, bigtable.GetCondMutationResult(&matched)); err == nil && !matched {
		return errUnmatched
	}
	return err
}

func bigtableMutation(mutations []model.Mutation) (*bigtable.Mutation, error) {
	result := bigtable.NewMutation()
	for i := range mutations {
		switch m := &mutations[i]; m.Kind {
		case model.MutationSet:
			result.Set(m.Family, m.Qualifier, bigtable.Timestamp(m.Timestamp), bytesOf(m.Value))
		case model.MutationDeleteRow:
			result.DeleteRow()
		default:
			return nil, unsupported("this mutation")
		}
	}
	return result, nil
}

func (t bigtableTable) Read(ctx context.Context, read *model.Read, tally *Tally) error {
	if read.ReverseColumns {
		return unsupported("columns in reverse")
	}
	options := []bigtable.ReadOption{bigtable.RowFilter(bigtableSelection(read))}
	add := func(row bigtable.Row) bool {
		tally.StartRow(row.Key())
		for family, items := range row {
			for i := range items {
				tally.AddCell(strings.TrimPrefix(items[i].Column, family)[1:], TextOf(items[i].Value))
			}
		}
		return true
	}
	if len(read.Keys) == 1 {
		row, err := t.table.ReadRow(ctx, read.Keys[0], options...)
		if len(row) > 0 {
			add(row)
		}
		return err
	}
	if read.Limit > 0 {
		options = append(options, bigtable.LimitRows(int64(read.Limit)))
	}
	if read.Reverse {
		options = append(options, bigtable.ReverseScan())
	}
	return t.table.ReadRows(ctx, bigtableRows(read), add, options...)
}

func (t bigtableTable) DeletePrefix(ctx context.Context, prefix string) error {
	return t.admin.DropRowRange(ctx, t.name, prefix)
}

func bigtableRows(read *model.Read) bigtable.RowSet {
	if len(read.Keys) > 0 {
		return bigtable.RowList(read.Keys)
	}
	keys := firstRange(read)
	if keys.End == "" {
		return bigtable.InfiniteRange(keys.Start)
	}
	return bigtable.NewRange(keys.Start, keys.End)
}

// bigtableSelection says in filters what a Read says in fields.
func bigtableSelection(read *model.Read) bigtable.Filter {
	var chain []bigtable.Filter
	for _, columns := range read.Columns {
		chain = append(chain, bigtable.ColumnRangeFilter(columns.Family, columns.Qualifiers.Start, columns.Qualifiers.End))
	}
	if read.Versions != model.AllVersions {
		chain = append(chain, bigtable.LatestNFilter(max(read.Versions, 1)))
	}
	if read.ColumnLimit > 0 {
		chain = append(chain, bigtable.CellsPerRowLimitFilter(read.ColumnLimit))
	}
	if read.Filter.Kind != model.FilterPassAll || len(chain) == 0 {
		chain = append(chain, bigtableFilter(read.Filter))
	}
	if len(chain) == 1 {
		return chain[0]
	}
	return bigtable.ChainFilters(chain...)
}

// bigtableFilter translates the kinds of filter that the suites use.
func bigtableFilter(filter model.Filter) bigtable.Filter {
	switch filter.Kind {
	case model.FilterPassAll:
		return bigtable.PassAllFilter()
	case model.FilterChain:
		var chain []bigtable.Filter
		for _, part := range filter.Filters {
			chain = append(chain, bigtableFilter(part))
		}
		return bigtable.ChainFilters(chain...)
	case model.FilterColumns:
		return bigtable.ColumnRangeFilter(filter.Family, filter.Range.Start, filter.Range.End)
	case model.FilterValueRegex:
		return bigtable.ValueFilter(filter.Pattern)
	case model.FilterKeyRegex:
		return bigtable.RowKeyFilter(filter.Pattern)
	default:
		panic("driver: no translation for this kind of filter")
	}
}
