package sstable

import (
	"sort"

	"github.com/tartandb/tartan/model/layer"
)

// Offset estimates how many of the file's bytes are spent on cells before key. It reads only indexes and keys.
func (r *Reader) Offset(key layer.Key) (int64, error) {
	if !r.HasGroups() {
		return r.blockOffset(key)
	}
	number := r.groupAt(key.Row)
	if number == len(r.groups) {
		return r.size, nil
	}
	g := r.groups[number]
	offset := g.start
	if g.Loose() {
		within, err := r.blockOffset(key)
		if err != nil {
			return 0, err
		}
		offset = min(max(within, g.start), g.end)
	} else if start := layer.RowStart(g.First); start.Less(&key) {
		keys, err := g.Keys(&layer.Access{})
		if err != nil {
			return 0, err
		}
		row := keys.Search(key.Row)
		if keys.At(row) == key.Row && key != layer.RowStart(key.Row) {
			row++
		}
		offset += (g.end - g.start) * int64(row) / int64(g.Rows)
	}
	return int64(float64(offset) / r.groupedShare()), nil
}

// groupedShare is the part of the file that lies in groups. The rest, such as projections, is spread over them evenly.
func (r *Reader) groupedShare() float64 {
	return float64(max(r.groups[len(r.groups)-1].end, 1)) / float64(r.size)
}

// RowAt is the inverse of Offset: it returns a row whose cells lie about there, or false if the file has no cell.
func (r *Reader) RowAt(offset int64) (row string, found bool, err error) {
	if !r.HasGroups() {
		return r.blockRowAt(offset)
	}
	offset = int64(float64(offset) * r.groupedShare())
	g := r.groups[sort.Search(len(r.groups)-1, func(i int) bool { return r.groups[i].end > offset })]
	if g.Loose() {
		row, _, err = r.blockRowAt(offset)
		return min(max(row, g.First), g.Last), err == nil, err
	}
	keys, err := g.Keys(&layer.Access{})
	if err != nil {
		return "", false, err
	}
	position := (offset - g.start) * int64(g.Rows) / max(g.end-g.start, 1)
	return keys.At(min(max(int(position), 0), g.Rows-1)), true, nil
}

func (r *Reader) blockOffset(key layer.Key) (int64, error) {
	if r.rows == nil {
		return 0, nil
	}
	pages := r.rows.countBefore(&key)
	if pages == 0 {
		return 0, nil
	}
	page, err := r.page(r.rows, pages-1, &layer.Access{})
	if err != nil {
		return 0, err
	}
	blocks := page.countBefore(&key)
	if pages == len(r.rows.entries) && blocks == len(page.entries) {
		return r.size, nil
	}
	return page.entries[blocks-1].at.end(), nil
}

func (r *Reader) blockRowAt(offset int64) (row string, found bool, err error) {
	if r.rows == nil {
		return "", false, nil
	}
	reaching := func(entries []indexEntry) int {
		return sort.Search(len(entries)-1, func(i int) bool { return entries[i].at.end() > offset })
	}
	page, err := r.page(r.rows, reaching(r.rows.entries), &layer.Access{})
	if err != nil {
		return "", false, err
	}
	return page.first(reaching(page.entries)).Row, true, nil
}
