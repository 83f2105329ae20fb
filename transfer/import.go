package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/ordered"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

const defaultSortBytes = 128 << 20

// ImportResult counts what an import did.
type ImportResult struct {
	Records    int64 `json:"records"` // stored
	Rows       int64 `json:"rows"`
	EmptyKeys  int64 `json:"skipped_empty_keys"`
	Duplicates int64 `json:"skipped_duplicates"`
	Cellless   int64 `json:"skipped_without_values"`
	Created    bool  `json:"created"` // the table is new
}

// Import loads a file, which may be gzipped, into a table. It creates the table and its families as needed.
//
// It reads, checks and sorts the whole file before it changes anything, so a file that it refuses leaves the table as it
// was. If writing then fails, the error says what was stored.
func Import(ctx context.Context, store model.Store, table string, file io.Reader, options ImportOptions) (ImportResult, error) {
	if err := options.validate(table); err != nil {
		return ImportResult{}, err
	}
	job := importJob{
		store: store, name: table, options: &options, input: &input{file: file}, tally: newTally(),
		sorter: spool.NewSorter(cmp.Or(options.MemoryBytes, defaultSortBytes)),
	}
	defer job.input.close()
	defer job.sorter.Close()
	for _, step := range []func(context.Context) error{job.describe, job.read, job.checkKeys, job.place, job.checkSchema} {
		if err := step(ctx); err != nil {
			return ImportResult{}, fmt.Errorf("nothing was stored: %w", err)
		}
	}
	if err := job.changeSchema(ctx); err != nil {
		return ImportResult{}, err
	}
	err := job.write(ctx)
	return job.result, err
}

// importJob is the state of one import, which each step adds to.
type importJob struct {
	store   model.Store
	name    string
	options *ImportOptions

	table   *model.Table // nil if it does not exist
	input   *input
	sorter  *spool.Sorter
	tally   tally
	decode  payloadDecoder
	missing []model.Family
	result  ImportResult
}

func (j *importJob) describe(ctx context.Context) error {
	table, err := j.store.DescribeTable(ctx, j.name)
	if errors.Is(err, model.ErrNotFound) {
		return nil
	}
	j.table = &table
	return err
}

// read parses the file into the sorter.
func (j *importJob) read(ctx context.Context) error {
	defer func() {
		for _, note := range j.input.notes {
			j.options.notify(note)
		}
	}()
	if err := j.input.open(j.options); err != nil {
		return err
	}
	if j.input.format != JSONLines {
		if err := j.checkNamedColumns(); err != nil {
			return err
		}
	}
	type sorted struct {
		run   spool.Run
		tally tally
	}
	return ordered.Run(ctx, func(submit func(ordered.Job[sorted]) error) error {
		return j.input.records(func(batch record.Batch) error {
			return submit(func() (sorted, error) {
				maker := newEntryMaker(j.options, j.input)
				err := batch(maker.add)
				return sorted{maker.finish(), maker.tally}, err
			})
		})
	}, func(batch sorted) error {
		j.tally.add(batch.tally)
		j.options.Progress.report(Reading, j.input.counter.Load(), j.input.size)
		return j.sorter.Add(ctx, batch.run)
	})
}

func (j *importJob) checkNamedColumns() error {
	for _, wanted := range j.options.namedColumns() {
		if _, err := findColumn(j.input.columns.Names(), wanted); err != nil {
			return err
		}
	}
	return nil
}

// numbered reports whether the records have no keys of their own.
func (j *importJob) numbered() bool { return !j.tally.keyed && j.tally.records > 0 }

func (j *importJob) checkKeys(ctx context.Context) error {
	switch {
	case j.tally.keyed && j.tally.unkeyed > 0:
		return model.ErrInvalid.Errorf("%s %d: the key (%s) is empty; pass --key %[3]s --skip-empty-keys to leave out such records",
			j.input.unit(), j.tally.unkeyed, record.KeyColumn)
	case j.numbered():
		return j.checkEmptyTable(ctx)
	case j.tally.records+j.tally.emptyKeys+j.tally.cellless == 0:
		j.options.notify("the file has no records")
	default:
		// A JSON Lines file shows its columns only as it goes, and may spell one in several ways.
		if err := checkPresent(j.input.columns.Names(), j.options.keyColumns()); err != nil {
			return err
		}
	}
	return j.checkDuplicates(ctx)
}

func (j *importJob) checkEmptyTable(ctx context.Context) error {
	if j.table == nil {
		return nil
	}
	_, err := j.store.Read(ctx, j.name, model.Read{Limit: 1, ColumnLimit: 1}, func(model.Row) error {
		return model.ErrFailedPrecondition.Errorf(
			"table %q has rows, and numbered records could overwrite them; name the key columns with --key", j.name)
	})
	return err
}

// checkDuplicates names the first repeat in the file.
func (j *importJob) checkDuplicates(ctx context.Context) error {
	var previous, original, repeat spool.Entry
	err := j.sorter.Each(ctx, func(entry *spool.Entry) error {
		if !entry.SamePlace(&previous) {
			previous = *entry
			return nil
		}
		if j.result.Duplicates++; repeat.Line == 0 || entry.Line < repeat.Line {
			original, repeat = previous, *entry
		}
		return nil
	})
	if err != nil || j.result.Duplicates == 0 || j.options.Duplicates == KeepFirst || j.options.Duplicates == KeepLast {
		return err
	}
	key, flag := "key "+model.Quote(repeat.Key), "add columns to --key, or "
	if len(j.options.ColumnKey) > 0 {
		key, flag = key+" and column key "+model.Quote(repeat.Subkey), "add columns to --column-key, or "
	} else if j.input.ownRows {
		flag = ""
	}
	return model.ErrInvalid.Errorf("%ss %d and %d have the same %s (repeats in the file: %d); %skeep one with --duplicates first or last",
		j.input.unit(), original.Line, repeat.Line, key, j.result.Duplicates, flag)
}

// place finds where the columns go, and which families that needs.
func (j *importJob) place(ctx context.Context) error {
	needed := j.tally.families
	for _, family := range j.options.Families {
		needed[family.Family] = true
	}
	switch {
	case j.input.ownRows:
		j.decode = decodeOwnRow
	case len(j.options.ColumnKey) > 0:
		family := cmp.Or(j.options.restFamily(), DefaultFamily)
		j.decode, needed[family] = objectDecoder(family), true
	case j.tally.records > 0:
		places, err := placeColumns(ctx, j.store, j.table, j.options, j.input.columns.Names(), j.tally.stored)
		if err != nil {
			return err
		}
		for number := range j.tally.stored {
			needed[places[number].family] = true
		}
		j.decode = flatDecoder(places)
	}
	if len(needed) == 0 && j.table == nil {
		needed[DefaultFamily] = true
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if j.table == nil || !hasFamily(j.table, name) {
			j.missing = append(j.missing, model.Family{Name: name, Layout: j.options.layout()})
		} else if family, _ := j.table.Family(name); j.options.Layout != "" && family.Layout != j.options.Layout {
			j.options.notify(fmt.Sprintf("family %q exists and keeps its layout, %s; change it with \"tartan table alter\"", name, family.Layout))
		}
	}
	return nil
}

func (j *importJob) alteration() model.Alteration {
	var alteration model.Alteration
	for _, family := range j.missing {
		alteration.Families = append(alteration.Families, model.FamilyChange{Name: family.Name, Layout: &family.Layout})
	}
	return alteration
}

// checkSchema makes sure that the table will take every write. Only its options can still forbid one.
func (j *importJob) checkSchema(ctx context.Context) error {
	if j.table == nil {
		_, err := model.Table{Name: j.name, Families: j.missing}.Created(0)
		return err
	}
	table, err := j.table.Altered(j.alteration())
	aggregates := slices.ContainsFunc(table.Families, func(f model.Family) bool { return f.Aggregate != model.AggregateNone })
	if err != nil || (!table.Milliseconds && !aggregates) {
		return err
	}
	var mutations []model.Mutation
	return j.eachKept(ctx, func(entry *spool.Entry) error {
		mutations = j.decode(mutations[:0], entry)
		if err := (&model.Write{Key: entry.Key, Mutations: mutations}).Validate(&table); err != nil {
			return fmt.Errorf("%s %d: %w", j.input.unit(), entry.Line, err)
		}
		return nil
	})
}

func (j *importJob) changeSchema(ctx context.Context) (err error) {
	if j.table == nil {
		_, err = j.store.CreateTable(ctx, model.Table{Name: j.name, Families: j.missing}, nil)
		// Another import may have just created it. Records with keys can share a table, and numbered ones cannot.
		if j.result.Created = err == nil; !errors.Is(err, model.ErrAlreadyExists) || j.numbered() {
			return err
		}
	}
	if len(j.missing) > 0 {
		_, err = j.store.AlterTable(ctx, j.name, j.alteration())
	}
	return err
}
