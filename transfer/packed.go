package transfer

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm/bulk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/sstable"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// packedRows are some flat records in order of key, as the compressed columns that their table will store. Where each column
// goes, and what a numbered record's key is, are known only once all the files have been read. So this form leaves them open:
//
//	rows uvarint | positions in the files, as ints | keys text, empty if they are numbered | (column's number uvarint | packed text)...
type packedRows string

// packer makes packedRows. It has megabytes of scratch space, so it is reused.
type packer struct {
	builder column.Builder
	columns sstable.Packer
	values  []columnValues // by column's number
	rows    []int32
	texts   []string
	data    []byte
}

// columnValues lie end to end, so that encoding them reads memory in order, and the collector has no pointer to follow.
type columnValues struct {
	cells []cellEnd
	text  []byte
}

type cellEnd struct{ row, end int32 }

func (c *columnValues) add(row int32, value string) {
	c.text = append(c.text, value...)
	c.cells = append(c.cells, cellEnd{row, int32(len(c.text))})
}

// packers holds those that are idle. A sync.Pool would lose them to the collector, which runs many times a second in an import.
type packers chan *packer

// get returns a packer with room for the values of so many columns.
func (idle packers) get(columns int) (p *packer) {
	select {
	case p = <-idle:
	default:
		p = new(packer)
	}
	p.values = slices.Grow(p.values[:0], columns)[:columns]
	return p
}

func (idle packers) put(p *packer) {
	for i, c := range p.values {
		p.values[i] = columnValues{c.cells[:0], c.text[:0]}
	}
	select {
	case idle <- p:
	default:
	}
}

// addValues packs one of values under a column's number, and reports whether it has any.
func (p *packer) addValues(i, number, rows int) bool {
	cells, text, start := p.values[i].cells, codec.Borrow(p.values[i].text), int32(0)
	p.rows, p.texts = slices.Grow(p.rows[:0], len(cells)), slices.Grow(p.texts[:0], len(cells))
	filled, texts := p.rows[:len(cells)], p.texts[:len(cells)]
	for n, cell := range cells {
		filled[n], texts[n], start = cell.row, text[start:cell.end], cell.end
	}
	if len(texts) > 0 {
		p.add(number, p.builder.BuildFrom(filled, texts, rows))
	}
	return len(texts) > 0
}

// start begins some rows. Their keys are nil if they are numbered.
func (p *packer) start(positions []int64, keys []string) {
	p.data = new(column.NewInts(positions)).AppendTo(binary.AppendUvarint(p.data[:0], uint64(len(positions))))
	var stored []byte
	if keys != nil {
		stored = column.NewStrings(keys).AppendTo(nil)
	}
	p.data = codec.AppendText(p.data, codec.String(stored))
}

func (p *packer) add(number int, v *column.Vector) {
	p.data = codec.AppendText(binary.AppendUvarint(p.data, uint64(number)), p.columns.Pack(v))
}

// packEntries packs flat records, all of which have keys that ascend or none of which has one. It reports false if they are
// not a table, are too large, or need more than their values stored.
func (idle packers) packEntries(entries []spool.Entry, names []string, clearBlanks bool) (packedRows, bool) {
	p := idle.get(len(names))
	defer idle.put(p)
	if !p.distribute(entries, clearBlanks) {
		return "", false
	}
	used, cells := 0, 0
	for number, values := range p.values {
		if used, cells = used+min(1, len(values.cells)), cells+len(values.cells); len(names[number]) > maxPackedName && len(values.cells) > 0 {
			return "", false
		}
	}
	if used > 32+4*cells/len(entries) { // as sstable decides which qualifiers get a chunk
		return "", false
	}
	positions, keys := make([]int64, len(entries)), make([]string, len(entries))
	for i := range entries {
		positions[i], keys[i] = entries[i].Line, entries[i].Key
	}
	if keys[0] == "" {
		keys = nil
	}
	p.start(positions, keys)
	for number := range names {
		p.addValues(number, number, len(entries))
	}
	return packedRows(p.data), true
}

// maxPackedName is the longest name of a packed column. With record.MaxBlockBytes it keeps a block under bulk.MaxColumnarBytes.
const maxPackedName = 256

// distribute gives each field to its column.
func (p *packer) distribute(entries []spool.Entry, clearBlanks bool) bool {
	size := 0
	for row := range entries {
		filled := false
		for payload := codec.NewReader(entries[row].Payload); payload.Len() > 0; {
			if tag := payload.Uvarint(); tag%2 == 0 {
				p.values[tag/2].add(int32(row), payload.Text())
				filled = true
			} else if clearBlanks {
				return false
			}
		}
		if size += len(entries[row].Payload); !filled || size > record.MaxBlockBytes {
			return false
		}
	}
	return true
}

// rows returns how many there are.
func (r packedRows) rows() int { return int(codec.NewReader(string(r)).Uvarint()) }

// open returns the positions, the keys unless the rows are numbered, and a reader of the columns.
func (r packedRows) open() (positions column.Ints, keys *column.Strings, columns *codec.Reader, err error) {
	columns = codec.NewReader(string(r))
	positions, err = column.ReadInts(columns, int(columns.Uvarint()), 0, math.MaxInt64)
	if stored := columns.Text(); err == nil && stored != "" {
		keys, err = column.ReadStrings(codec.NewReader(stored))
	}
	return positions, keys, columns, err
}

// block returns the rows for their table. If they are numbered, so many records come before them.
func (r packedRows) block(places []place, before int64) (model.Block, error) {
	_, keys, fields, err := r.open()
	if err != nil {
		return model.Block{}, err
	}
	if keys == nil {
		keys = column.NewStrings(numberedKeys(before, r.rows()))
	}
	var columns []bulk.PackedColumn
	for fields.Len() > 0 {
		to := places[fields.Uvarint()]
		columns = append(columns, bulk.PackedColumn{Family: to.family, Qualifier: to.qualifier, Packed: fields.Text()})
	}
	return bulk.Columnar(keys, columns), fields.Err()
}

// entries takes the rows apart again.
func (r packedRows) entries() ([]spool.Entry, error) {
	positions, keys, fields, err := r.open()
	var numbers []uint64
	var columns []sstable.Column
	for fields.Len() > 0 && err == nil {
		var c sstable.Column
		numbers = append(numbers, fields.Uvarint())
		c, err = sstable.Unpack("", fields.Text())
		columns = append(columns, c)
	}
	if err != nil {
		return nil, err
	}
	entries := make([]spool.Entry, r.rows())
	var printer column.Printer
	var payload []byte
	for row := range entries {
		payload = payload[:0]
		for i := range columns {
			if v := columns[i].Vector; v.Has(row) {
				payload = codec.AppendText(binary.AppendUvarint(payload, 2*numbers[i]), printer.Value(v, row))
			}
		}
		if entries[row] = (spool.Entry{Line: positions.At(row), Payload: string(payload)}); keys != nil {
			entries[row].Key = keys.At(row)
		}
	}
	return entries, nil
}

// numberedKeys returns the keys of so many numbered records, after some others.
func numberedKeys(before int64, count int) []string {
	const digits = 10
	text, keys := make([]byte, 0, count*digits), make([]string, count)
	key := []byte("0000000000")
	for i := digits - 1; before > 0 && i >= 0; i, before = i-1, before/10 {
		key[i] += byte(before % 10)
	}
	for range count {
		i := digits - 1
		for ; key[i] == '9' && i > 0; i-- {
			key[i] = '0'
		}
		key[i]++
		text = append(text, key...)
	}
	for i, all := 0, codec.String(text); i < count; i++ {
		keys[i] = all[i*digits : (i+1)*digits]
	}
	return keys
}
