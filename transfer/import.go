package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/ordered"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

const defaultSortBytes = 128 << 20

// unfinishedImport is the Unfinished of a table that an import is creating. A later import knows such a table by this text.
const unfinishedImport = "its import is still running or was cut short. If it has stopped, drop the table or run the import again"

// ImportResult counts what an import did.
type ImportResult struct {
	Records    int64 `json:"records"` // stored
	Rows       int64 `json:"rows"`
	EmptyKeys  int64 `json:"skipped_empty_keys"`
	Duplicates int64 `json:"skipped_duplicates"`
	Cellless   int64 `json:"skipped_without_values"` // such as rows of bare delimiters
	Created    bool  `json:"created"`                // the table is new
}

// Import is ImportFiles for one stream.
func Import(ctx context.Context, store model.Store, table string, file io.Reader, options ImportOptions) (ImportResult, error) {
	return ImportFiles(ctx, store, table, []File{Stream(file)}, options)
}

// ImportFiles loads files, which may be compressed, into a table. It creates the table and its families as needed.
//
// It reads, checks and sorts all the files before it changes anything, so if it refuses one the table stays as it was. If
// writing then fails, the error says what was stored. A table that it creates is unfinished until all the records are in it,
// and the next import replaces one that was left so.
func ImportFiles(ctx context.Context, store model.Store, table string, files []File, options ImportOptions) (ImportResult, error) {
	if err := options.validate(table); err != nil {
		return ImportResult{}, err
	}
	job := importJob{
		store: store, name: table, options: &options, inputs: newInputs(files), tally: newTally(),
		held: newHolding(cmp.Or(options.MemoryBytes, defaultSortBytes)),
	}
	defer job.held.close()
	for _, step := range []func(context.Context) error{job.describe, job.read, job.checkKeys, job.place, job.checkBlanks, job.checkSchema, job.noteExpired} {
		if err := step(ctx); err != nil {
			return ImportResult{}, fmt.Errorf("nothing was stored: %w", err)
		}
	}
	if err := job.changeSchema(ctx); err != nil {
		return ImportResult{}, err
	}
	if err := job.stateTypes(ctx); err != nil {
		return ImportResult{}, fmt.Errorf("no record was stored: %w", err)
	}
	err := job.write(ctx)
	return job.result, err
}

// importJob is the state of one import, which each step adds to.
type importJob struct {
	store   model.Store
	name    string
	options *ImportOptions

	table    *model.Table // nil if it does not exist, or is to be replaced
	occupied bool         // it has rows
	leftover string       // the load name of the unfinished table that is to be replaced
	loadName string       // of the new table, which this import must finish
	inputs   *inputs
	held     *holding
	tally    tally
	places   []place // of flat records, by column; one with no family is left alone
	decode   payloadDecoder
	missing  []model.Family
	result   ImportResult
}

func (j *importJob) describe(ctx context.Context) error {
	table, err := j.store.DescribeTable(ctx, j.name)
	if errors.Is(err, model.ErrNotFound) {
		return nil
	}
	if err == nil && table.Unfinished == unfinishedImport {
		j.leftover = table.LoadName()
		return nil
	}
	if j.table = &table; err != nil {
		return err
	}
	return j.lookForRows(ctx)
}

func (j *importJob) lookForRows(ctx context.Context) error {
	_, err := j.store.Read(ctx, j.name, model.Read{Limit: 1, ColumnLimit: 1, Filter: model.Filter{Kind: model.FilterStripValue}},
		func(model.Row) error {
			j.occupied = true
			return nil
		})
	return err
}

// tracksBlanks reports whether empty fields could meet values that they do not just leave.
func (j *importJob) tracksBlanks() bool { return j.occupied && j.options.Blanks != KeepBlanks }

// parsedBatch is the outcome of parsing a part of a file.
type parsedBatch struct {
	parts     []part
	tally     tally
	bytesRead int64
}

// read parses the files, and holds their records.
func (j *importJob) read(ctx context.Context) error {
	size := j.inputs.size()
	err := ordered.Run(ctx, func(submit func(ordered.Job[parsedBatch]) error) error {
		var bytesRead int64
		for _, in := range j.inputs.files {
			if err := j.readFile(in, bytesRead, submit); err != nil {
				return in.blame(err)
			}
			bytesRead += in.Size
		}
		return nil
	}, func(batch parsedBatch) error {
		j.tally.add(batch.tally)
		j.options.Progress.report(Reading, batch.bytesRead, size)
		for _, p := range batch.parts {
			if err := j.held.add(ctx, p); err != nil {
				return err
			}
		}
		return nil
	})
	for _, note := range j.inputs.notes() {
		j.options.notify(note)
	}
	return err
}

func (j *importJob) readFile(in *input, bytesBefore int64, submit func(ordered.Job[parsedBatch]) error) error {
	defer in.close()
	records, err := in.open(j.options)
	if err != nil || records == nil {
		return err
	}
	columns, err := j.inputs.join(in)
	if err != nil {
		return err
	}
	if err := j.checkNamedColumns(in); err != nil {
		return err
	}
	return records(func(batch record.Batch) error {
		return submit(func() (parsedBatch, error) {
			maker := newEntryMaker(j.options, columns, j.held, j.tracksBlanks())
			parts, err := maker.parse(batch)
			return parsedBatch{parts, maker.tally, bytesBefore + in.counter.Load()}, in.blame(err)
		})
	})
}

// checkNamedColumns refuses at once a file whose header lacks a column that it needs. Each of several needs only the keys.
func (j *importJob) checkNamedColumns(in *input) error {
	named := j.options.namedColumns()
	if in.format == JSONLines {
		return nil
	} else if in.several {
		named = j.options.keyColumns()
	}
	for _, wanted := range named {
		if _, err := findColumn(in.columns.Names(), wanted); err != nil {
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
		return model.ErrInvalid.Errorf("%s: the key (%s) is empty; pass --key %[2]s --skip-empty-keys to leave out such records",
			j.inputs.where(j.tally.unkeyed), record.KeyColumn)
	case j.numbered():
		return j.checkEmptyTable(ctx)
	case j.tally.records+j.tally.emptyKeys+j.tally.cellless == 0:
		j.options.notify("the file has no records")
	default:
		// A JSON Lines file shows its columns only as it goes, and may spell one in several ways.
		if err := checkPresent(j.inputs.columns.Names(), j.options.keyColumns()); err != nil {
			return err
		}
	}
	return j.checkDuplicates(ctx)
}

func (j *importJob) checkEmptyTable(ctx context.Context) error {
	if j.table == nil {
		return nil
	}
	if err := j.lookForRows(ctx); err != nil || !j.occupied { // again, since reading the files took time
		return err
	}
	return model.ErrFailedPrecondition.Errorf(
		"table %q has rows, and numbered records could overwrite them; name the key columns with --key", j.name)
}

// checkDuplicates names the first repeat in the file.
func (j *importJob) checkDuplicates(ctx context.Context) error {
	if j.held.inOrder != nil {
		return nil
	}
	var previous, original, repeat spool.Entry
	err := j.held.each(ctx, func(entry *spool.Entry) error {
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
	} else if j.inputs.ownRows() {
		flag = ""
	}
	return model.ErrInvalid.Errorf("%s have the same %s (repeats in all: %d); %skeep one with --duplicates first or last",
		j.inputs.whereBoth(original.Line, repeat.Line), key, j.result.Duplicates, flag)
}

// place finds where the columns go, and which families that needs.
func (j *importJob) place(ctx context.Context) error {
	needed := j.tally.families
	for _, family := range j.options.Families {
		needed[family.Family] = true
	}
	switch {
	case j.inputs.ownRows():
		j.decode = decodeOwnRow
	case len(j.options.ColumnKey) > 0:
		family := cmp.Or(j.options.restFamily(), DefaultFamily)
		j.decode, needed[family] = objectDecoder(family), true
	case j.tally.records > 0:
		if err := j.placeFlat(ctx, needed); err != nil {
			return err
		}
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

// placeFlat places the columns of flat records, and adds the families that they need.
func (j *importJob) placeFlat(ctx context.Context, needed map[string]bool) (err error) {
	names, placed := j.inputs.columns.Names(), maps.Clone(j.tally.stored)
	if !j.occupied || j.tracksBlanks() { // or else looking for a column with no values would scan the table for nothing
		for number, name := range names {
			placed[number] = placed[number] || name != record.KeyColumn
		}
	}
	if j.places, err = placeColumns(ctx, j.store, j.table, j.options, names, placed); err != nil {
		return err
	}
	for number := range j.tally.stored {
		needed[j.places[number].family] = true
	}
	markerFamily := ""
	if j.tally.valueless {
		first := slices.IndexFunc(j.places, func(p place) bool { return p.family != "" })
		if markerFamily = cmp.Or(j.options.restFamily(), DefaultFamily); first >= 0 {
			markerFamily = j.places[first].family
		}
		needed[markerFamily] = true
	}
	for number, p := range j.places {
		if !needed[p.family] && (j.table == nil || !hasFamily(j.table, p.family)) {
			j.places[number] = place{}
		}
	}
	j.decode = flatDecoder(j.places, markerFamily, j.options.Blanks == ClearBlanks)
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
	restricted := slices.ContainsFunc(table.Families, func(f model.Family) bool {
		return f.Aggregate != model.AggregateNone || len(f.Columns) > 0
	})
	if err != nil || (!table.Milliseconds && !restricted) {
		return err
	}
	var mutations []model.Mutation
	return j.eachKept(ctx, func(entry *spool.Entry) error {
		mutations = j.decode(mutations[:0], entry)
		if err := (&model.Write{Key: entry.Key, Mutations: mutations}).Validate(&table); err != nil {
			return fmt.Errorf("%s: %w", j.inputs.where(entry.Line), err)
		}
		return nil
	})
}

// noteExpired counts the cells whose own timestamps are older than their family's ttl, since no read will show them.
func (j *importJob) noteExpired(ctx context.Context) error {
	if j.table == nil || !j.inputs.ownRows() || !slices.ContainsFunc(j.table.Families, func(f model.Family) bool { return f.Rule.Expires() }) {
		return nil
	}
	var mutations []model.Mutation
	expired, now := 0, time.Now().UnixMicro()
	err := j.eachKept(ctx, func(entry *spool.Entry) error {
		mutations = j.decode(mutations[:0], entry)
		for i := range mutations {
			m := &mutations[i]
			if family, err := j.table.Family(m.Family); err == nil && m.Timestamp != model.ServerTime && family.Rule.Hides(0, m.Timestamp, now) {
				expired++
			}
		}
		return nil
	})
	if err == nil && expired > 0 {
		j.options.notify(fmt.Sprintf("%d of the cells are older than their family's ttl, so they expire at once; "+
			"to keep them, raise the ttl and import again", expired))
	}
	return err
}

func (j *importJob) changeSchema(ctx context.Context) (err error) {
	if j.table == nil {
		if err := j.create(ctx); err != nil || j.result.Created {
			return err
		}
	}
	if len(j.missing) > 0 {
		_, err = j.store.AlterTable(ctx, j.target(), j.alteration())
	}
	return err
}

// create makes the table, unfinished. Another import may have just done so. Records with keys can then share its table, and
// whichever import ends first finishes it. So no import that has succeeded has rows in a table that may be replaced.
func (j *importJob) create(ctx context.Context) error {
	if j.leftover != "" {
		if err := j.store.DropTable(ctx, j.leftover); err == nil {
			j.options.notify("an earlier import did not finish this table, so it is begun again")
		} else if !errors.Is(err, model.ErrNotFound) {
			return err
		}
	}
	table, err := j.store.CreateTable(ctx, model.Table{Name: j.name, Families: j.missing, Unfinished: unfinishedImport}, nil)
	if j.result.Created = err == nil; errors.Is(err, model.ErrAlreadyExists) && !j.numbered() {
		table, err = j.store.DescribeTable(ctx, j.name)
	}
	if err == nil && table.Unfinished == unfinishedImport {
		j.loadName = table.LoadName()
	}
	return err
}

// target is the name by which this import reaches its table.
func (j *importJob) target() string { return cmp.Or(j.loadName, j.name) }
