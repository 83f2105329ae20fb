package sstable

import (
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// This file finds how the rows of a group relate to another file, for scans that read several layers or families as vectors.
//
// If one group has the keys a, b, c, d and another has b, d, e, then Shared is Own 0101 and Other 110, first row leftmost.
// Aligning the other's vector [1, 2, 3] gives [absent, 1, absent, 2]. Files never change, so such answers are cached.

// Shared says which rows two groups have in common, as positions in each. Both are in key order, so the nth row of Own
// is the nth of Other. They are nil if no row is shared.
type Shared struct {
	Own, Other column.Bitmap
}

// Touched says which of a group's rows another file bears on, other than by its chunks. Each is nil if none is.
type Touched struct {
	Loose column.Bitmap // the file has cells for them that are in no group with chunks
	Deleted
}

// SameRows reports whether two groups have the very same row keys. It reads nothing.
func (g *Group) SameRows(other *Group) bool {
	return g.keysDigest == other.keysDigest && g.Rows == other.Rows
}

// Shares finds the rows that g has in common with a group of another file.
func (g *Group) Shares(other *Group, access *layer.Access) (Shared, error) {
	if g.reader.overlaps.serial < other.reader.overlaps.serial {
		shared, err := other.Shares(g, access)
		return Shared{Own: shared.Other, Other: shared.Own}, err
	}
	home, key := g.pair(other.reader, other.number)
	shared, err := home.overlaps.shared.load(key, home, access, func() (*Shared, int64, error) {
		if g.SameRows(other) {
			all := column.FullBitmap(g.Rows)
			return &Shared{all, all}, 8 * int64(len(all)), nil
		}
		keys, err := g.Keys(access)
		if err != nil {
			return nil, 0, err
		}
		shared, err := other.SharedBy(keys, access)
		return &shared, 8 * int64(len(shared.Own)+len(shared.Other)), err
	})
	if err != nil {
		return Shared{}, err
	}
	return *shared, nil
}

// SharedBy is Intersect for some sorted keys, as the Own, and those of g. Where they are few, it looks each up by its hash.
func (g *Group) SharedBy(keys *column.Strings, access *layer.Access) (Shared, error) {
	const leastRowsPerKey = 16
	listed, err := g.Keys(access)
	if err != nil {
		return Shared{}, err
	}
	from := keys.Search(g.First)
	to := keys.SearchFrom(model.After(g.Last), from)
	if from == to || (to-from)*leastRowsPerKey > g.Rows {
		return Intersect(keys, listed), nil
	}
	contents, err := g.Contents(access)
	if err != nil {
		return Shared{}, err
	}
	directory, _ := contents.directory.Load(g.reader, access, func() (*column.Directory, int64, error) {
		directory := column.NewDirectory(listed)
		return directory, int64(directory.Size()), nil
	})
	shared := Shared{column.NewBitmap(keys.Len()), column.NewBitmap(g.Rows)}
	for i := from; i < to; i++ {
		if position, found := directory.Find(listed, keys.At(i)); found {
			shared.Own.Set(i)
			shared.Other.Set(position)
		}
	}
	return shared.orNone(), nil
}

func (s Shared) orNone() Shared {
	if s.Own.Empty() {
		return Shared{}
	}
	return s
}

// PairsAmong yields the position in the one group and in the other of each shared row that is in a set of the one's rows.
func (s *Shared) PairsAmong(rows column.Bitmap) iter.Seq2[int, int] {
	return func(yield func(own, other int) bool) {
		word, left := -1, uint64(0) // of Other, and its rows that are still to come
		behind := 0                 // so many of those belong to rows of Own that were passed over
		for w, shared := range s.Own {
			for wanted := shared & rows[w]; wanted != 0; wanted &= wanted - 1 {
				upTo := wanted ^ (wanted - 1)
				behind, shared = behind+bits.OnesCount64(shared&upTo)-1, shared&^upTo
				for behind >= bits.OnesCount64(left) {
					behind, word = behind-bits.OnesCount64(left), word+1
					left = s.Other[word]
				}
				for ; behind > 0; behind-- {
					left &= left - 1
				}
				if !yield(w*64+bits.TrailingZeros64(wanted), word*64+bits.TrailingZeros64(left)) {
					return
				}
				left &= left - 1
			}
			behind += bits.OnesCount64(shared)
		}
	}
}

// Align moves a vector of the other group to the positions of the one, which has this many rows.
func (s *Shared) Align(v *column.Vector, rows int) *column.Vector {
	positions := slices.Repeat([]int32{-1}, rows)
	for own, other := range s.PairsAmong(s.Own) {
		positions[own] = int32(other)
	}
	return v.Gather(positions)
}

// Aligned returns a chunk of a group in another file, moved to the positions of g's rows.
func (g *Group) Aligned(other *Group, chunk *Chunk, access *layer.Access) (*column.Vector, error) {
	home, key := g.pair(other.reader, other.number)
	key.name = strings.Clone(chunk.Qualifier)
	access.BytesRead += chunk.values.at.size
	return home.overlaps.aligned.load(key, home, access, func() (*column.Vector, int64, error) {
		shared, err := g.Shares(other, access)
		if err != nil {
			return nil, 0, err
		}
		v, err := chunk.Vector(&layer.Access{})
		if err != nil {
			return nil, 0, err
		}
		v = shared.Align(v, g.Rows)
		return v, int64(v.Size()), nil
	})
}

// Overlaps calls visit with each group of some other files that has chunks and rows of g, in the order of the files, until that
// reports false.
func (g *Group) Overlaps(files []*Reader, access *layer.Access, visit func(*Group, Shared) (more bool, err error)) error {
	for _, file := range files {
		for _, other := range file.Groups(g.Range()) {
			if other.Loose() {
				continue
			}
			shared, err := g.Shares(other, access)
			more := err == nil
			if more && shared.Own != nil {
				more, err = visit(other, shared)
			}
			if !more || err != nil {
				return err
			}
		}
	}
	return nil
}

// HeldBy returns the rows of g that some other files have in groups with chunks, or nil if they have none.
func (g *Group) HeldBy(files []*Reader, access *layer.Access) (column.Bitmap, error) {
	home, key, met := g.among(files, "")
	if !met {
		return nil, nil
	}
	held, err := home.overlaps.held.load(key, home, access, func() (*column.Bitmap, int64, error) {
		held := column.NewBitmap(g.Rows)
		err := g.Overlaps(files, access, func(_ *Group, shared Shared) (bool, error) {
			held.Or(shared.Own)
			return held.Count() < g.Rows, nil
		})
		held = held.OrNil()
		return &held, 8 * int64(len(held)), err
	})
	if err != nil {
		return nil, err
	}
	return *held, nil
}

// Filled returns what fill makes of a column of g and of some older files, which must depend on nothing else.
func (g *Group) Filled(qualifier string, older []*Reader, access *layer.Access, fill func() (*column.Vector, error)) (*column.Vector, error) {
	home, key, _ := g.among(older, qualifier)
	return home.overlaps.aligned.load(key, home, access, func() (*column.Vector, int64, error) {
		v, err := fill()
		if err != nil {
			return nil, 0, err
		}
		return v, int64(v.Size()), nil
	})
}

// Intersect finds the rows that two sorted lists of keys have in common.
func Intersect(own, other *column.Strings) Shared {
	shared := Shared{column.NewBitmap(own.Len()), column.NewBitmap(other.Len())}
	ownGap, otherGap := 0, 0 // of the last search in each
	for i, j := 0, 0; i < own.Len() && j < other.Len(); {
		switch a, b := own.At(i), other.At(j); {
		case a == b:
			shared.Own.Set(i)
			shared.Other.Set(j)
			i, j = i+1, j+1
		case a < b:
			found := own.SearchAhead(b, i+1, ownGap)
			i, ownGap = found, found-i-1
		default:
			found := other.SearchAhead(a, j+1, otherGap)
			j, otherGap = found, found-j-1
		}
	}
	return shared.orNone()
}

// LooseRanges returns the parts of keys in which the file may have cells that are in no group with chunks.
func (r *Reader) LooseRanges(keys model.Range) []model.Range {
	if !r.HasGroups() && r.rows != nil {
		return []model.Range{keys}
	}
	var ranges []model.Range
	for _, g := range r.Groups(keys) {
		if g.Loose() {
			ranges = append(ranges, g.Range().Intersect(keys))
		}
	}
	return ranges
}

// RowsCursor returns a cursor over the file's row blocks, which in its LooseRanges hold every cell.
func (r *Reader) RowsCursor(scratch *Scratch, access *layer.Access) layer.Cursor {
	scratch.rows.reset(r, r.rows, access)
	return &scratch.rows
}

// TouchedBy finds the rows of g that another file bears on, other than by its chunks.
func (g *Group) TouchedBy(other *Reader, access *layer.Access) (Touched, error) {
	loose := other.LooseRanges(g.Range())
	if len(loose) == 0 && other.tombstones == nil {
		return Touched{}, nil
	}
	home, key := g.pair(other, 0)
	touched, err := home.overlaps.touched.load(key, home, access, func() (*Touched, int64, error) {
		keys, err := g.Keys(access)
		if err != nil {
			return nil, 0, err
		}
		var scratch Scratch
		t := new(Touched)
		if t.Loose, err = RowsHeld(keys, other.RowsCursor(&scratch, access), loose); err == nil {
			t.Deleted, err = RowsDeleted(keys, other.Tombstones(&scratch, access))
		}
		return t, 8*int64(len(t.Loose)) + t.bytes(), err
	})
	if err != nil {
		return Touched{}, err
	}
	return *touched, nil
}

// RowsHeld returns those of the sorted keys within ranges that have a cell, or nil if none has. The cursor's
// heads must be cells, as those of row blocks and memtables are.
func RowsHeld(keys *column.Strings, cells layer.Cursor, ranges []model.Range) (column.Bitmap, error) {
	held := column.NewBitmap(keys.Len())
	for _, within := range ranges {
		for row := keys.Search(within.Start); row < keys.Len() && within.Contains(keys.At(row)); {
			head := cells.Seek(layer.RowStart(keys.At(row)))
			if head == nil {
				break
			}
			if head.Row == keys.At(row) {
				held.Set(row)
			}
			row = keys.SearchFrom(head.Row, row+1)
		}
	}
	return held.OrNil(), cells.Err()
}
