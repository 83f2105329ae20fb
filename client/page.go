package client

import (
	"context"
	"encoding/base64"
	"iter"
	"math"
	"strings"

	"github.com/tartandb/tartan/model"
)

const (
	// DefaultPageSize is the size of a page whose PageRequest gives none.
	DefaultPageSize = 100

	maxPageBytes   = 16 << 20 // a page of large values ends early, after the cell that passes this
	streamPageSize = 2000
)

// PageRequest asks for a run of the columns in one family of a row. The zero PageRequest is the first page.
type PageRequest struct {
	Limit   int    // the most items; 0 is DefaultPageSize
	Reverse bool   // from the last column backwards
	Cursor  string // the Next of the page before, in the same direction
}

// Page is a run of items. Its cost depends on its size, not on the row's width or on how far in it starts. Each page is
// a separate read, which sees the writes made since the one before.
type Page[T any] struct {
	Items []T
	Next  string // the cursor of the next page, safe in a URL; empty on the last page
}

// Page returns the newest version of some of a family's columns in one row. A missing row gives an empty page.
func (t *Table) Page(ctx context.Context, key, family string, qualifiers Range, request PageRequest) (Page[Cell], error) {
	limit := min(request.Limit, math.MaxInt-1)
	switch {
	case limit < 0:
		return Page[Cell]{}, ErrInvalid.Errorf("a page's limit cannot be negative")
	case limit == 0:
		limit = DefaultPageSize
	}
	qualifiers, err := request.remaining(qualifiers)
	if err != nil {
		return Page[Cell]{}, err
	}
	read := Read{
		Keys: []string{key}, Columns: []model.Columns{{Family: family, Qualifiers: qualifiers}},
		ReverseColumns: request.Reverse, ColumnLimit: limit + 1, // one more shows whether there is a next page
	}
	var page Page[Cell]
	size := 0
	err = t.readPieces(ctx, read, func(piece Row) error {
		for i := range piece.Cells {
			if len(page.Items) == limit || size > maxPageBytes {
				page.Next = request.cursorPrefix() + base64.RawURLEncoding.EncodeToString([]byte(page.Items[len(page.Items)-1].Qualifier))
				if size > maxPageBytes {
					return errStop
				}
				break
			}
			page.Items, size = append(page.Items, piece.Cells[i]), size+piece.Cells[i].Size()
		}
		return nil
	}, func() { page, size = Page[Cell]{}, 0 })
	if err != nil && page.Next == "" {
		return Page[Cell]{}, err
	}
	return page, nil
}

// cursorPrefix also keeps the cursor after the empty qualifier from being empty.
func (r PageRequest) cursorPrefix() string {
	if r.Reverse {
		return "r"
	}
	return "c"
}

// remaining returns the qualifiers that lie beyond the cursor.
func (r PageRequest) remaining(qualifiers Range) (Range, error) {
	if r.Cursor == "" {
		return qualifiers, nil
	}
	encoded, prefixed := strings.CutPrefix(r.Cursor, r.cursorPrefix())
	last, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || !prefixed || !qualifiers.Contains(string(last)) || (r.Reverse && len(last) == 0) {
		return Range{}, ErrInvalid.Errorf("cursor %s is not from a page of these columns in this direction", model.Quote(r.Cursor))
	}
	if r.Reverse {
		return Range{Start: qualifiers.Start, End: string(last)}, nil
	}
	return Range{Start: After(string(last)), End: qualifiers.End}, nil
}

// CountColumns counts a range of a family's columns in one row, at one instant. It reads each, but fetches no value.
func (t *Table) CountColumns(ctx context.Context, key, family string, qualifiers Range) (count int, err error) {
	read := Read{Keys: []string{key}, Columns: []model.Columns{{Family: family, Qualifiers: qualifiers}}, Filter: StripValueFilter()}
	err = t.readPieces(ctx, read, func(piece Row) error {
		count += len(piece.Cells)
		return nil
	}, func() { count = 0 })
	if err != nil {
		return 0, err
	}
	return count, nil
}

// Cells streams the newest version of a range of a family's columns in one row, however wide, a page at a time.
func (t *Table) Cells(ctx context.Context, key, family string, qualifiers Range) iter.Seq2[Cell, error] {
	return t.cells(ctx, key, family, qualifiers, false)
}

// CellsBackward is Cells from the last column to the first.
func (t *Table) CellsBackward(ctx context.Context, key, family string, qualifiers Range) iter.Seq2[Cell, error] {
	return t.cells(ctx, key, family, qualifiers, true)
}

func (t *Table) cells(ctx context.Context, key, family string, qualifiers Range, reverse bool) iter.Seq2[Cell, error] {
	return sequenceOf(func(emit func(Cell) error) error {
		// Pages start small, for the loop that wants only a few cells.
		for request := (PageRequest{Limit: DefaultPageSize, Reverse: reverse}); ; request.Limit = streamPageSize {
			page, err := t.Page(ctx, key, family, qualifiers, request)
			for i := 0; err == nil && i < len(page.Items); i++ {
				err = emit(page.Items[i])
			}
			if request.Cursor = page.Next; err != nil || page.Next == "" {
				return err
			}
		}
	})
}
