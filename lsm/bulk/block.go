// Package bulk turns the blocks of a bulk load into SSTables, without a memtable between.
//
// A block comes from a client, so nothing in it is trusted. The node checks it as it would check writes, and then writes the
// files itself. Their indexes, filters and projections are therefore its own work. docs/formats/batch.md describes the bytes.
package bulk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/sstable"
)

// MaxColumnarBytes bounds a block of columns, both as it is unpacked and as its values print.
const MaxColumnarBytes = 64 << 20

// PackedColumn is what an sstable.Packer made of one column.
type PackedColumn struct{ Family, Qualifier, Packed string }

// Columnar returns the block of some columns, which it sorts. Their cells will have the server's time.
func Columnar(keys *column.Strings, columns []PackedColumn) model.Block {
	slices.SortFunc(columns, compareColumns)
	data := codec.AppendText(nil, codec.String(keys.AppendTo(nil)))
	size := 0
	for _, c := range columns {
		size += len(c.Family) + len(c.Qualifier) + len(c.Packed) + 3*binary.MaxVarintLen32
	}
	data = append(codec.Allocate(len(data) + size)[:0], data...)
	for _, c := range columns {
		data = codec.AppendText(codec.AppendText(codec.AppendText(data, c.Family), c.Qualifier), c.Packed)
	}
	first, last := strings.Clone(keys.At(0)), strings.Clone(keys.At(keys.Len()-1))
	return model.Block{First: first, Last: last, Columnar: true, Data: codec.String(data)}
}

func compareColumns(a, b PackedColumn) int {
	return cmp.Or(strings.Compare(a.Family, b.Family), strings.Compare(a.Qualifier, b.Qualifier))
}

// Rows are the rows of a block that lie in one region. They have been checked against a schema.
type Rows struct {
	decoder codec.WriteDecoder
	writes  []model.Write

	// In a block of columns:
	keys     *sstable.Keys
	from, to int
	families []familyColumns
}

type familyColumns struct {
	family  *model.Family
	columns []sstable.Column
}

var (
	errOrder    = errors.New("its keys are out of order, or are not those that it names")
	errTooLarge = model.ErrTooLarge.Errorf("a block of columns is over the limit of %d bytes", MaxColumnarBytes)
)

// Decode replaces the rows by those of a block that are in keys, and reuses their memory. It calls yield between pieces of the work.
func (r *Rows) Decode(block model.Block, table *model.Table, keys model.Range, yield func()) error {
	*r = Rows{decoder: r.decoder}
	decode := r.decodeWrites
	if block.Columnar {
		decode = r.decodeColumns
	}
	err := decode(block, table, keys, yield)
	if code := model.CodeOf(err); err != nil && (code == model.ErrCorrupt || code == model.ErrInternal) {
		err = model.ErrInvalid.Errorf("a block of rows is malformed: %v", err)
	}
	return err
}

func (r *Rows) decodeWrites(block model.Block, table *model.Table, keys model.Range, _ func()) error {
	r.decoder.Untrusted = true
	writes, err := r.decoder.Decode(block.Data)
	if err != nil {
		return err
	}
	previous := block.First
	for i := range writes {
		w := &writes[i]
		if w.Key < previous || w.Key > block.Last {
			return errOrder
		}
		if err := cmp.Or(w.CheckRepeatable(), w.Validate(table)); err != nil {
			return model.CodeOf(err).Errorf("row %s: %w", model.Quote(w.Key), err)
		}
		previous = w.Key
	}
	r.writes = slices.DeleteFunc(writes, func(w model.Write) bool { return !keys.Contains(w.Key) })
	return nil
}

func (r *Rows) decodeColumns(block model.Block, table *model.Table, keys model.Range, yield func()) (err error) {
	fields := codec.NewReader(block.Data)
	if r.keys, err = sstable.ReadKeys(fields.Text()); err != nil {
		return err
	}
	if r.keys.At(0) != block.First || r.keys.At(r.keys.Len()-1) != block.Last {
		return errOrder
	}
	yield()
	for row := range r.keys.Len() {
		if err := model.ValidateKey(r.keys.At(row)); err != nil {
			return err
		}
	}
	if r.from, r.to = r.keys.Search(keys.Start), r.keys.Len(); keys.End != "" {
		r.to = r.keys.Search(keys.End)
	}
	var previous PackedColumn
	for size, unpacked := int64(0), 0; fields.Len() > 0; yield() {
		packed := PackedColumn{fields.Text(), fields.Text(), fields.Text()}
		if fields.Err() != nil || compareColumns(previous, packed) >= 0 {
			return errors.New("its columns are out of order")
		}
		declared, err := sstable.UnpackedBytes(packed.Packed)
		if err != nil {
			return err
		}
		if unpacked += declared; unpacked > MaxColumnarBytes {
			return errTooLarge
		}
		c, err := r.addColumn(packed, table)
		if err != nil {
			return err
		}
		// A row layout stores the qualifier and the timestamp of every cell, however well they packed.
		if size += max(int64(c.Size()), c.ValueBytes+int64(c.Count*(1+len(c.Qualifier)/64))); size > MaxColumnarBytes {
			return errTooLarge
		}
		previous = packed
	}
	return nil
}

func (r *Rows) addColumn(packed PackedColumn, table *model.Table) (c sstable.Column, err error) {
	family, err := table.Family(packed.Family)
	if err != nil {
		return c, err
	}
	if c, err = sstable.Unpack(packed.Qualifier, packed.Packed); err != nil {
		return c, err
	}
	if c.Rows != r.keys.Len() {
		return c, errors.New("a column and the keys differ in length")
	}
	if n := len(r.families); n == 0 || r.families[n-1].family != family {
		r.families = append(r.families, familyColumns{family: family})
	}
	last := &r.families[len(r.families)-1]
	last.columns = append(last.columns, c)
	return c, r.validate(table, family, &c)
}

// validate checks a column as writes of its values would be checked. Unless the family restricts them, one stands for all.
func (r *Rows) validate(table *model.Table, family *model.Family, c *sstable.Column) error {
	restricted := family.HasType(c.Qualifier) || family.Aggregate != model.AggregateNone
	var printer column.Printer
	write := model.Write{Mutations: make([]model.Mutation, 1)}
	for row := range c.Rows {
		if !c.Has(row) {
			continue
		}
		write.Key, write.Mutations[0] = r.keys.At(row), model.Set(family.Name, c.Qualifier, printer.Value(c.Vector, row))
		if err := write.Validate(table); err != nil {
			return model.CodeOf(err).Errorf("row %s: %w", model.Quote(write.Key), err)
		}
		if !restricted {
			break
		}
	}
	return nil
}

// OnlySets reports whether the rows need nothing of the cells that the table has, so that a Builder can take them.
func (r *Rows) OnlySets() bool {
	return !slices.ContainsFunc(r.writes, func(w model.Write) bool {
		return slices.ContainsFunc(w.Mutations, func(m model.Mutation) bool { return m.Kind != model.MutationSet || m.IsRounded() })
	})
}

// Writes yields the rows as ordinary writes, a batch at a time. The slices are borrowed.
func (r *Rows) Writes(yield func([]model.Write) error) error {
	const batchBytes = 1 << 20
	if r.keys == nil {
		return yield(r.writes)
	}
	var printer column.Printer
	var writes []model.Write
	var sets []model.Mutation
	for row, size := r.from, 0; row < r.to; row++ {
		start := len(sets)
		for _, f := range r.families {
			for i := range f.columns {
				if c := &f.columns[i]; c.Has(row) {
					sets = append(sets, model.Set(f.family.Name, c.Qualifier, printer.Value(c.Vector, row)))
				}
			}
		}
		if len(sets) > start {
			writes = append(writes, model.Write{Key: r.keys.At(row), Mutations: sets[start:]})
			size += writes[len(writes)-1].Size()
		}
		if size >= batchBytes || row == r.to-1 {
			if err := yield(writes); err != nil {
				return err
			}
			writes, sets, size = writes[:0], sets[:0], 0
		}
	}
	return nil
}
