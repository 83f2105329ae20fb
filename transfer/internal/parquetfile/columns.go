package parquetfile

// This file reads a file whose fields are all plain values, a column at a time. Its numbers reach vectors without becoming text.
//
// Pages end at other rows in each column. So a block's part of a column is a list of stretches, each some rows of one page.
// With pages of 10,000 rows, the second block of 16,384 has 3,616 rows of page 2, all of page 3, and 2,768 rows of page 4.

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// isFlat reports whether no field is a list, a map or a struct.
func (r *reader) isFlat() bool {
	return !slices.ContainsFunc(r.root.children, func(field *node) bool { return field.print == nil || field.repeated })
}

// blockRows returns how many rows make a block that is not too large.
func (r *reader) blockRows() int {
	const cellBytes = 16
	rowBytes := int64(cellBytes * len(r.root.children))
	for _, group := range r.file.Metadata().RowGroups {
		var size int64
		for i := range group.Columns {
			size += group.Columns[i].MetaData.TotalUncompressedSize
		}
		if size > record.MaxBlockBytes { // a small group would only say that dictionaries are large
			rowBytes = max(rowBytes, size/max(group.NumRows, 1))
		}
	}
	return int(max(1, min(record.BlockRows, record.MaxBlockBytes/rowBytes)))
}

// blocks is the record.Source of a flat file.
func (r *reader) blocks(submit func(record.Batch) error) (err error) {
	defer refuseDamage(&err)
	var total int64
	groups := r.file.RowGroups()
	for _, group := range groups {
		total += max(group.NumRows(), 0)
	}
	columns := make([]*pageReader, len(r.root.children))
	for i := range columns {
		columns[i] = &pageReader{groups: groups, leaf: i}
		defer columns[i].close()
	}
	for first, size := int64(1), int64(r.blockRows()); first <= total; first += size {
		b := &block{fields: r.root.children, first: first, rows: int(min(size, total-first+1)), columns: make([][]stretch, len(columns))}
		var reading errgroup.Group
		reading.SetLimit(sched.Cores())
		for i, pages := range columns {
			reading.Go(func() (err error) {
				b.columns[i], err = pages.take(b.rows)
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		if err := submit(b.parseAndRelease); err != nil {
			return err
		}
	}
	return nil
}

// stretch is some rows of a page.
type stretch struct {
	page  parquet.Page
	row   int // in the page
	value int // in its data, which leaves out nulls
	rows  int
	nulls bool // the page has some
}

// levels has a zero for each row that is null. It is nil if the page has none.
func (s *stretch) levels() []byte {
	if !s.nulls {
		return nil
	}
	return s.page.DefinitionLevels()[s.row : s.row+s.rows]
}

func (s *stretch) values() int { return s.rows - bytes.Count(s.levels(), []byte{0}) }

// cut returns the first rows of some stretches, and the rest.
func cut(stretches []stretch, rows int) (head, tail []stretch) {
	for i, s := range stretches {
		if rows < s.rows {
			first := s
			first.rows = rows
			s.row, s.value, s.rows = s.row+rows, s.value+first.values(), s.rows-rows
			return append(stretches[:i:i], first), append([]stretch{s}, stretches[i+1:]...)
		}
		rows -= s.rows
	}
	return stretches, nil
}

// pageReader reads one column through all the row groups.
type pageReader struct {
	groups []parquet.RowGroup // after the one that is open
	leaf   int
	pages  parquet.Pages
	left   int64     // rows of the open group that are not yet read
	read   []stretch // and not yet taken
}

func (p *pageReader) take(rows int) (taken []stretch, err error) {
	defer refuseDamage(&err)
	held := 0
	for _, s := range p.read {
		held += s.rows
	}
	for held < rows {
		for p.left <= 0 {
			p.close()
			p.pages, p.left, p.groups = p.groups[0].ColumnChunks()[p.leaf].Pages(), p.groups[0].NumRows(), p.groups[1:]
		}
		page, err := p.pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil, damaged("a row group has fewer rows than it declares")
		} else if err != nil {
			return nil, damaged(err)
		}
		count := int(min(page.NumValues(), p.left))
		p.read, p.left, held = append(p.read, stretch{page: page, rows: count, nulls: page.NumNulls() > 0}), p.left-int64(count), held+count
	}
	// Each block releases its pages, so one that it shares with the next needs another reference.
	if taken, p.read = cut(p.read, rows); len(p.read) > 0 {
		parquet.Retain(p.read[0].page)
	}
	return taken, nil
}

func (p *pageReader) close() {
	if p.pages != nil {
		p.pages.Close()
		p.pages = nil
	}
}

// block is some rows of every column.
type block struct {
	fields  []*node
	first   int64 // the number of its first row
	rows    int
	columns [][]stretch
}

func (b *block) parseAndRelease(yield func(*record.Record) error) error {
	err := b.parse(yield)
	for _, s := range slices.Concat(b.columns...) {
		parquet.Release(s.page)
	}
	return err
}

func (b *block) parse(yield func(*record.Record) error) (err error) {
	defer refuseDamage(&err)
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	vectors, room := make([]*column.Vector, len(b.fields)), record.MaxBlockBytes
	for i, field := range b.fields {
		if vectors[i] = d.numbers(field, b.columns[i], b.rows); vectors[i] != nil {
			continue
		}
		if room -= d.readTexts(field, b.columns[i]); room < 0 && b.rows > 1 {
			return b.parseHalves(yield)
		}
		vectors[i] = d.buildText(b.rows)
	}
	return yield(&record.Record{Line: b.first, Vectors: vectors})
}

// parseHalves is parse for a block with more text than was expected.
func (b *block) parseHalves(yield func(*record.Record) error) error {
	head := block{fields: b.fields, first: b.first, rows: b.rows / 2}
	tail := block{fields: b.fields, first: b.first + int64(head.rows), rows: b.rows - head.rows}
	for _, stretches := range b.columns {
		first, rest := cut(stretches, head.rows)
		head.columns, tail.columns = append(head.columns, first), append(tail.columns, rest)
	}
	if err := head.parse(yield); err != nil {
		return err
	}
	return tail.parse(yield)
}

// decoder makes vectors of stretches, and reuses its memory.
type decoder struct {
	builder column.Builder
	slots   []int64
	rows    []int32  // that have a value
	texts   []string // borrowed from the pages; one for each of rows, unless there are codes
	codes   []int32  // each row's position in texts
	seen    []int32  // for each entry of a dictionary, its position in texts plus one
	values  []parquet.Value
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// numberBuilder is one of column.Builder's methods for numbers.
type numberBuilder func(b *column.Builder, numbers []int64, present column.Bitmap) *column.Vector

// numberBuilderFor returns the builder whose vectors print as printerFor's printer does, or nil if there is none.
func numberBuilderFor(t parquet.Type) numberBuilder {
	decimals := func(scale int) numberBuilder {
		return func(b *column.Builder, numbers []int64, present column.Bitmap) *column.Vector {
			return b.BuildDecimals(numbers, present, scale)
		}
	}
	var annotation format.LogicalTypeValue
	if logical := t.LogicalType(); logical != nil {
		annotation = logical.Value
	}
	if t.Kind() == parquet.Double && annotation == nil {
		return (*column.Builder).BuildFloats
	} else if t.Kind() != parquet.Int32 && t.Kind() != parquet.Int64 {
		return nil
	}
	switch a := annotation.(type) {
	case nil:
		return decimals(0)
	case *format.IntType:
		return func(b *column.Builder, numbers []int64, present column.Bitmap) *column.Vector {
			if !a.IsSigned && slices.Min(numbers) < 0 { // its top bit is set
				return nil
			}
			return b.BuildDecimals(numbers, present, 0)
		}
	case *format.DecimalType:
		return decimals(int(a.Scale))
	case *format.DateType:
		return (*column.Builder).BuildDates
	case *format.TimestampType:
		digits, zone := 9, ""
		for tick := a.Unit.Value.Duration(); tick > 1; tick /= 10 {
			digits--
		}
		if a.IsAdjustedToUTC {
			zone = "Z"
		}
		return func(b *column.Builder, numbers []int64, present column.Bitmap) *column.Vector {
			return b.BuildTimes(numbers, present, digits, zone)
		}
	}
	return nil
}

// numbers returns the vector of a column of numbers, or nil if it must be printed.
func (d *decoder) numbers(field *node, stretches []stretch, rows int) *column.Vector {
	if field.build == nil {
		return nil
	}
	d.slots = d.slots[:0]
	for _, s := range stretches {
		data, codes := s.data()
		switch data.Kind() {
		case encoding.Int32:
			d.slots = appendNumbers(d.slots, data.Int32(), codes, s)
		case encoding.Int64:
			d.slots = appendNumbers(d.slots, data.Int64(), codes, s)
		default:
			raw, _ := data.Data()
			bits := encoding.Int64ValuesFromBytes(raw)
			d.slots = appendNumbers(d.slots, bits.Int64(), codes, s)
		}
	}
	if len(d.slots) == rows {
		return field.build(&d.builder, d.slots, nil)
	} else if len(d.slots) == 0 {
		return column.Absent(rows)
	}
	d.findRows(stretches)
	present := column.NewBitmap(rows)
	d.slots = append(d.slots, make([]int64, rows-len(d.slots))...)
	for i, row := range slices.Backward(d.rows) {
		d.slots[row] = d.slots[i]
		present.Set(int(row))
	}
	return field.build(&d.builder, d.slots, present)
}

// data returns the page's values or, with the stretch's codes, its dictionary's.
func (s *stretch) data() (data encoding.Values, codes []int32) {
	data = s.page.Data()
	if dictionary := s.page.Dictionary(); dictionary != nil {
		return dictionary.Page().Data(), slices.Clip(data.Int32())[s.value : s.value+s.values()]
	}
	return data, nil
}

func appendNumbers[T int32 | int64](dst []int64, data []T, codes []int32, s stretch) []int64 {
	start, count := len(dst), s.values()
	dst = slices.Grow(dst, count)[:start+count]
	added := dst[start:]
	if s.page.Dictionary() != nil {
		for i, code := range codes {
			added[i] = int64(data[code])
		}
		return dst
	}
	for i, number := range slices.Clip(data)[s.value : s.value+count] {
		added[i] = int64(number)
	}
	return dst
}

// findRows lists the rows that have a value.
func (d *decoder) findRows(stretches []stretch) {
	rows, first := d.rows[:0], 0
	for _, s := range stretches {
		levels := s.levels()
		for i := range s.rows {
			if levels == nil || levels[i] != 0 {
				rows = append(rows, int32(first+i))
			}
		}
		first += s.rows
	}
	d.rows = rows
}

// readTexts fills rows and texts, and returns the length of the texts.
func (d *decoder) readTexts(field *node, stretches []stretch) (size int) {
	d.findRows(stretches)
	d.texts, d.codes = d.texts[:0], d.codes[:0]
	coded := field.verbatim && !slices.ContainsFunc(stretches, func(s stretch) bool { return s.page.Dictionary() == nil })
	for i, s := range stretches {
		switch {
		case coded:
			size += d.appendCodes(s, i == 0 || s.page.Dictionary() != stretches[i-1].page.Dictionary())
		case field.verbatim:
			d.appendStrings(s)
		default:
			d.appendPrinted(field, s)
		}
	}
	if max(len(d.texts), len(d.codes)) != len(d.rows) {
		panic("a page has fewer values than it declares")
	}
	for i := 0; i < len(d.texts) && !coded; i++ {
		size += len(d.texts[i])
	}
	return size
}

func (d *decoder) buildText(rows int) *column.Vector {
	defer clear(d.texts)
	if len(d.codes) > 0 {
		return d.builder.BuildCoded(d.rows, d.codes, d.texts, rows)
	}
	return d.builder.BuildFrom(d.rows, d.texts, rows)
}

// appendCodes adds to texts only the entries of the dictionary that it lacks. It returns the length of the stretch's values.
func (d *decoder) appendCodes(s stretch, newDictionary bool) (size int) {
	data, codes := s.data()
	raw, offsets := data.ByteArray()
	if newDictionary {
		d.seen = append(d.seen[:0], make([]int32, len(offsets))...)
	}
	for _, code := range codes {
		start, end := offsets[code], offsets[code+1]
		if size += int(end - start); d.seen[code] == 0 {
			d.texts = append(d.texts, codec.Borrow(raw[start:end]))
			d.seen[code] = int32(len(d.texts))
		}
		d.codes = append(d.codes, d.seen[code]-1)
	}
	return size
}

func (d *decoder) appendStrings(s stretch) {
	data, codes := s.data()
	raw, offsets := data.ByteArray()
	text := codec.Borrow(raw)
	for _, code := range codes {
		d.texts = append(d.texts, text[offsets[code]:offsets[code+1]])
	}
	for i, end := s.value, s.value+s.values(); i < end && s.page.Dictionary() == nil; i++ {
		d.texts = append(d.texts, text[offsets[i]:offsets[i+1]])
	}
}

func (d *decoder) appendPrinted(field *node, s stretch) {
	var text []byte // only ever appended to, so that values can point into it
	d.values = slices.Grow(d.values[:0], s.rows)[:s.rows]
	defer clear(d.values)
	values := s.page.Slice(int64(s.row), int64(s.row+s.rows)).Values()
	for rest := d.values; len(rest) > 0; {
		n, err := values.ReadValues(rest)
		for _, value := range rest[:n] {
			if start := len(text); !value.IsNull() {
				text, _ = field.print(text, value)
				d.texts = append(d.texts, codec.String(text[start:]))
			}
		}
		if rest = rest[n:]; n == 0 || err != nil {
			break // readTexts counts the values
		}
	}
}
