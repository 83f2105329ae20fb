package codec

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model"
)

// The flags of a read.
const (
	readReverse = 1 << iota
	readReverseColumns
	readOneInstant
	readProgress
	readWhere
	readFlags = 1<<iota - 1
)

// maxSelections is the most keys, key ranges and column ranges in one read.
const maxSelections = 5_000_000

// AppendRead appends a read.
func AppendRead(dst []byte, read *model.Read) []byte {
	dst = append(dst, flag(read.Reverse, readReverse)|flag(read.ReverseColumns, readReverseColumns)|
		flag(read.OneInstant, readOneInstant)|flag(read.Progress, readProgress)|flag(read.Where != nil, readWhere))
	dst = appendCount(dst, len(read.Keys))
	for _, key := range read.Keys {
		dst = AppendText(dst, key)
	}
	dst = appendCount(dst, len(read.Ranges))
	for _, keys := range read.Ranges {
		dst = appendRange(dst, keys)
	}
	dst = AppendColumns(dst, read.Columns)
	for _, number := range [...]int{read.Limit, read.Versions, read.ColumnLimit} {
		dst = binary.AppendVarint(dst, int64(number))
	}
	dst = appendFilter(appendTimes(dst, read.Times), &read.Filter)
	if read.Where != nil {
		dst = appendCondition(dst, read.Where)
	}
	return dst
}

// DecodeRead reads what AppendRead wrote. A read with too many parts to hold is ErrTooLarge.
func DecodeRead(data string) (model.Read, error) {
	r := NewReader(data)
	flags := r.flags(readFlags)
	read := model.Read{
		Reverse: flags&readReverse != 0, ReverseColumns: flags&readReverseColumns != 0,
		OneInstant: flags&readOneInstant != 0, Progress: flags&readProgress != 0,
	}
	selections := quota{what: "keys, ranges and columns", limit: maxSelections}
	for left := selections.count(r); left > 0 && r.Err() == nil; left-- {
		read.Keys = append(read.Keys, r.Text())
	}
	for left := selections.count(r); left > 0 && r.Err() == nil; left-- {
		read.Ranges = append(read.Ranges, readRange(r))
	}
	read.Columns = readColumns(r, &selections)
	read.Limit, read.Versions, read.ColumnLimit = int(r.Varint()), int(r.Varint()), int(r.Varint())
	read.Times = readTimes(r)
	filters := quota{what: "filters", limit: maxFilters}
	read.Filter = readFilter(r, &filters, 1)
	if flags&readWhere != 0 {
		read.Where = new(readCondition(r, &filters, 1))
	}
	if err := r.Finish(); err != nil {
		return model.Read{}, err
	}
	return read, nil
}

func appendRange(dst []byte, r model.Range) []byte {
	return AppendText(AppendText(dst, r.Start), r.End)
}

func readRange(r *Reader) model.Range { return model.Range{Start: r.Text(), End: r.Text()} }

func appendTimes(dst []byte, times model.TimeRange) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, times.Start), times.End)
}

func readTimes(r *Reader) model.TimeRange { return model.TimeRange{Start: r.Varint(), End: r.Varint()} }
