package sstable

import (
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// mostCuts bounds the cuts that are told apart among some rows. Any more become one that may reach every column.
const mostCuts = 16

// Deleted says what a layer's tombstones do to some rows.
type Deleted struct {
	Covered column.Bitmap // the rows that are deleted whole; nil if none is
	Cuts    []Cut
}

// Cut is the deletion of the same columns from several rows.
type Cut struct {
	Qualifiers model.Range
	Whole      bool // it takes every version of each; otherwise it may leave any
	Rows       column.Bitmap
}

func (d *Deleted) bytes() int64 {
	bytes := 8 * len(d.Covered)
	for _, cut := range d.Cuts {
		bytes += 64 + len(cut.Qualifiers.Start) + len(cut.Qualifiers.End) + 8*len(cut.Rows)
	}
	return int64(bytes)
}

// RowsDeleted finds what tombstones do to the rows of some sorted keys.
func RowsDeleted(keys *column.Strings, tombstones layer.Tombstones) (Deleted, error) {
	d := Deleted{Covered: column.NewBitmap(keys.Len())}
	for row, gap, from := 0, 0, layer.RowStart(keys.At(0)); row < keys.Len(); {
		span, found, err := tombstones.After(from)
		if err != nil {
			return Deleted{}, err
		}
		if !found {
			break
		}
		first := keys.SearchAhead(span.Start.Row, row, gap)
		row, gap, from = first, first-row, span.Start
		if !span.Empty() {
			row, from = d.add(span, keys, row), span.End
		}
		if row < keys.Len() && from.Row < keys.At(row) {
			from = layer.RowStart(keys.At(row))
		}
	}
	d.Covered = d.Covered.OrNil()
	return d, nil
}

// add takes a tombstone that starts in or before a row. It returns the first row on which a later one may bear.
func (d *Deleted) add(span layer.Span, keys *column.Strings, row int) (next int) {
	end := keys.SearchFrom(span.End.Row, row) // the rows before this one are deleted to their ends
	if row < end && span.Start.Row == keys.At(row) && span.Start != layer.RowStart(span.Start.Row) {
		d.cut(layer.Span{Start: span.Start, End: layer.RowEnd(span.Start.Row)}, row, keys.Len())
		row++
	}
	d.Covered.SetRange(row, end)
	if end == keys.Len() || keys.At(end) != span.End.Row || span.End == layer.RowStart(span.End.Row) {
		return end
	}
	if span.Start.Row != span.End.Row {
		span.Start = layer.RowStart(span.End.Row)
	}
	if told := d.cut(span, end, keys.Len()); !told {
		return end + 1
	}
	return end
}

// cut takes a span within one of so many rows. It reports false if it has had to mark all the row's columns.
func (d *Deleted) cut(span layer.Span, row, rows int) (told bool) {
	cut := Cut{Qualifiers: model.Range{Start: span.Start.Qualifier}, Whole: span.Start.Timestamp == math.MaxInt64}
	switch end := span.End; {
	case end.EndsRow():
	case end.Timestamp == math.MaxInt64:
		cut.Qualifiers.End = end.Qualifier
	default:
		cut.Qualifiers.End, cut.Whole = model.After(end.Qualifier), cut.Whole && end.Timestamp < 0
	}
	same := func(other Cut) bool { return other.Qualifiers == cut.Qualifiers && other.Whole == cut.Whole }
	i := slices.IndexFunc(d.Cuts, same)
	if told = i >= 0 || len(d.Cuts) < mostCuts; !told {
		cut = Cut{}
		i = slices.IndexFunc(d.Cuts, same)
	}
	if i < 0 {
		qualifiers := model.Range{Start: strings.Clone(cut.Qualifiers.Start), End: strings.Clone(cut.Qualifiers.End)}
		i, d.Cuts = len(d.Cuts), append(d.Cuts, Cut{qualifiers, cut.Whole, column.NewBitmap(rows)})
	}
	d.Cuts[i].Rows.Set(row)
	return told
}
