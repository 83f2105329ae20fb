package features

import (
	"context"
	"errors"
	"fmt"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// catalog lists the features. Those that change a fixture follow those that read it.
var catalog = []feature{
	{name: "get among %s rows", size: 20_000, fixture: tall, call: (*trial).get},
	{name: "get of %s keys", size: 100, linear: true, fixture: tall, call: (*trial).getAll},
	{name: "scan of %s rows", size: 20_000, linear: true, fixture: tall, call: scanAll(false)},
	{name: "reverse scan of %s rows", size: 20_000, linear: true, fixture: tall, call: scanAll(true)},
	{name: "last 10 of %s rows", size: 20_000, fixture: tall, call: (*trial).lastRows},
	{name: "value filter over %s rows", size: 20_000, linear: true, fixture: tall, call: (*trial).filterValues},
	{name: "key filter over %s rows", size: 20_000, linear: true, fixture: tall, call: (*trial).filterKeys},
	{name: "get among %s rows, column layout", size: 20_000, fixture: columnar, call: (*trial).get},
	{name: "reverse scan of %s rows, column layout", size: 20_000, linear: true, fixture: columnar, call: scanAll(true)},
	{name: "SQL grouping of %s rows", size: 20_000, linear: true, fixture: tall, call: (*trial).group},
	{name: "SQL grouping of %s rows, column layout", size: 20_000, linear: true, fixture: columnar, call: (*trial).group},
	{name: "SQL result of %s rows", size: 20_000, linear: true, fixture: columnar, call: (*trial).selectAll},

	{name: "put among %s rows", size: 20_000, fixture: changing, call: (*trial).put},
	{name: "batch of %s rows", size: 1000, linear: true, fixture: changing, call: (*trial).putAll},
	{name: "delete among %s rows", size: 20_000, fixture: changing, call: (*trial).deleteRow},
	{name: "range delete of %s rows", size: 1000, fixture: changing, before: (*trial).refill, call: (*trial).deleteAll},
	{name: "first row after %s deletes", size: 20_000, linear: true, fixture: emptied, call: (*trial).firstRow},

	{name: "10 columns from the middle of %s", size: 100_000, fixture: wide, call: (*trial).middleColumns},
	{name: "last 10 of %s columns", size: 100_000, fixture: wide, call: (*trial).lastColumns},
	{name: "conditional write among %s columns", size: 100_000, fixture: wide, call: (*trial).setIfPresent},
	{name: "increment among %s columns", size: 100_000, fixture: wide, call: (*trial).increment},
	{name: "trim of half of %s columns", size: 100_000, fixture: wide, call: (*trial).trim},

	{name: "newest of %s versions", size: 5000, fixture: history, call: readVersions(false)},
	{name: "all of %s versions", size: 5000, linear: true, fixture: history, call: readVersions(true)},
	{name: "conditional write among %s versions", size: 5000, fixture: history, call: (*trial).setIfHistory},

	{name: "get of a %s-byte value", size: 100_000, linear: true, fixture: large, call: (*trial).get},
	{name: "put of a %s-byte value", size: 100_000, linear: true, fixture: large, call: (*trial).put},

	{name: "get of one of %s families", size: 10, fixture: spread, call: (*trial).getOneFamily},
	{name: "get of all %s families", size: 10, linear: true, fixture: spread, call: (*trial).getAllFamilies},
	{name: "put to all %s families", size: 10, linear: true, fixture: spread, call: (*trial).putAllFamilies},

	{name: "export of %s rows", size: 20_000, linear: true, fixture: tall, before: (*trial).newPath, call: (*trial).export},
	{name: "import of %s rows", size: 20_000, linear: true, fixture: tall, before: (*trial).exportOnce, call: (*trial).importFile},
	{name: "backup of %s rows", size: 20_000, linear: true, fixture: tall, before: (*trial).newPath, call: (*trial).backUp},
	{name: "increment over %s rows, with no history", size: 20_000, linear: true, fixture: tall, before: (*trial).backUpOnce, call: (*trial).backUpIncrement},
	{name: "restore of %s rows", size: 20_000, linear: true, fixture: columnar, before: (*trial).backUpAndDrop, call: (*trial).restore},
}

type call = func(*trial, context.Context) error

func (t *trial) get(ctx context.Context) error {
	i := t.anyRow()
	return t.expect(ctx, model.Read{Keys: []string{t.rows.Key(i)}}, t.rows.Hashed(i, 1))
}

func (t *trial) getAll(ctx context.Context) error {
	var read model.Read
	for i := range t.size {
		read.Keys = append(read.Keys, t.rows.Key(i))
	}
	return t.expect(ctx, read, t.rows.Counted(t.size))
}

func scanAll(reverse bool) call {
	return func(t *trial, ctx context.Context) error {
		return t.expect(ctx, model.Read{Reverse: reverse}, t.rows.Counted(t.size))
	}
}

// few is the length of a short read.
func (t *trial) few() int { return min(10, t.size/4) }

func (t *trial) lastRows(ctx context.Context) error {
	want := driver.Tally{Exact: true}
	for i := range t.few() {
		want.AddWrite(t.row(t.size - 1 - i))
	}
	return t.expect(ctx, model.Read{Reverse: true, Limit: t.few()}, want)
}

func (t *trial) firstRow(ctx context.Context) error {
	return t.expect(ctx, model.Read{Limit: 1}, t.rows.Hashed(t.size-1, 1))
}

// filterValues looks for the cells that end as one known cell does. Values overlap, so there may be a few.
func (t *trial) filterValues(ctx context.Context) error {
	var tally driver.Tally
	filter := model.Filter{Kind: model.FilterValueRegex, Pattern: ".*" + t.rows.Value(t.anyRow(), 1)[8:]}
	if err := t.table.Read(ctx, &model.Read{Filter: filter}, &tally); err != nil || (tally.Cells > 0 && tally.Cells < 10) {
		return err
	}
	return fmt.Errorf("wrong answer: %s", tally)
}

func (t *trial) filterKeys(ctx context.Context) error {
	i := t.anyRow()
	filter := model.Filter{Kind: model.FilterKeyRegex, Pattern: ".*" + t.rows.Key(i)[6:]}
	return t.expect(ctx, model.Read{Filter: filter}, t.rows.Hashed(i, 1))
}

func (t *trial) query(ctx context.Context, sql string, want int) error {
	querier, offered := t.store.(driver.Querier)
	if !offered {
		return errors.ErrUnsupported
	}
	rows, err := querier.CountResults(ctx, fmt.Sprintf(sql, t.name))
	if err == nil && rows != want {
		err = fmt.Errorf("wrong answer: %d rows, want %d", rows, want)
	}
	return err
}

func (t *trial) group(ctx context.Context) error {
	return t.query(ctx, "SELECT substr(field0, 1, 2) AS p, count(*) AS n, max(field1) FROM %s GROUP BY p ORDER BY n DESC LIMIT 5", 5)
}

func (t *trial) selectAll(ctx context.Context) error {
	return t.query(ctx, "SELECT _key, field2 FROM %s", t.size)
}

func (t *trial) put(ctx context.Context) error {
	return t.table.Write(ctx, []model.Write{t.row(t.anyRow())})
}

func (t *trial) putAll(ctx context.Context) error { return t.table.Write(ctx, writes(t.size, t.row)) }

func (t *trial) deleteRow(ctx context.Context) error {
	return t.apply(ctx, t.rows.Key(t.anyRow()), model.DeleteRow())
}

// refill loads and flushes the rows again, for a feature that deletes them.
func (t *trial) refill(ctx context.Context) error {
	if _, offered := t.table.(driver.PrefixDeleter); !offered {
		return errors.ErrUnsupported
	}
	return errors.Join(fillRows(t, ctx, t.site.admin.Table(t.name)), t.site.admin.Flush(ctx, t.name))
}

func (t *trial) deleteAll(ctx context.Context) error {
	if err := t.table.(driver.PrefixDeleter).DeletePrefix(ctx, workload.KeyPrefix); err != nil {
		return err
	}
	return t.expect(ctx, model.Read{Limit: 1}, driver.Tally{})
}

func (t *trial) wideRead(from string) model.Read {
	return model.Read{
		Keys: []string{workload.WideKey}, ColumnLimit: t.few(),
		Columns: []model.Columns{{Family: family, Qualifiers: model.Range{Start: from}}},
	}
}

func (t *trial) middleColumns(ctx context.Context) error {
	first := t.size/4 + t.anyRow()/2
	want := driver.Tally{Exact: true}
	want.AddWrite(t.rows.Wide(first, t.few()))
	return t.expect(ctx, t.wideRead(t.rows.Key(first)), want)
}

func (t *trial) lastColumns(ctx context.Context) error {
	read, want := t.wideRead(""), driver.Tally{Exact: true}
	read.ReverseColumns = true
	want.AddWrite(t.rows.Wide(t.size-t.few(), t.few()))
	return t.expect(ctx, read, want)
}

func (t *trial) setIf(ctx context.Context, key, present string) error {
	return t.table.Write(ctx, []model.Write{{
		Key: key, If: model.IfExists(family, present), Mutations: []model.Mutation{model.Set(family, "flag", "set")},
	}})
}

func (t *trial) setIfPresent(ctx context.Context) error {
	return t.setIf(ctx, workload.WideKey, t.rows.Key(t.anyRow()))
}

func (t *trial) setIfHistory(ctx context.Context) error {
	return t.setIf(ctx, historyKey, historyColumn)
}

func (t *trial) increment(ctx context.Context) error {
	return t.apply(ctx, workload.WideKey, model.Increment(family, t.rows.Key(t.anyRow())+"n", 1))
}

// trim deletes the first half of the wide row, and reads the first column that is left.
func (t *trial) trim(ctx context.Context) error {
	firstHalf := model.Range{Start: t.rows.Key(0), End: t.rows.Key(t.size / 2)}
	if err := t.apply(ctx, workload.WideKey, model.DeleteColumns(family, firstHalf)); err != nil {
		return err
	}
	read, want := t.wideRead(firstHalf.Start), driver.Tally{Exact: true}
	read.ColumnLimit = 1
	want.AddWrite(t.rows.Wide(t.size/2, 1))
	return t.expect(ctx, read, want)
}

func readVersions(all bool) call {
	return func(t *trial, ctx context.Context) error {
		if all {
			return t.expectCells(ctx, model.Read{Keys: []string{historyKey}, Versions: model.AllVersions}, t.size)
		}
		return t.expectCells(ctx, model.Read{Keys: []string{historyKey}}, 1)
	}
}

func (t *trial) getOneFamily(ctx context.Context) error {
	columns := []model.Columns{{Family: spreadFamily(t.random.IntN(t.size))}}
	return t.expectCells(ctx, model.Read{Keys: []string{t.rows.Key(t.anyRow())}, Columns: columns}, 1)
}

func (t *trial) getAllFamilies(ctx context.Context) error {
	return t.expectCells(ctx, model.Read{Keys: []string{t.rows.Key(t.anyRow())}}, t.size)
}

func (t *trial) putAllFamilies(ctx context.Context) error {
	return t.table.Write(ctx, []model.Write{t.spreadRow(t.anyRow())})
}
