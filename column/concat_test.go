package column

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func concatenated(parts ...cells) *Vector {
	vectors := make([]*Vector, len(parts))
	for i, part := range parts {
		vectors[i] = part.build()
	}
	return Concat(vectors, 0)
}

// checkConcatenation checks a vector from Concat, and some rows that are selected from it. Neither has bounds on its texts.
func checkConcatenation(t rapid.TB, v *Vector, want cells, rows []int32) {
	picked := make(cells, len(rows))
	for i, row := range rows {
		if row >= 0 {
			picked[i] = want[row]
		}
	}
	checkRows(t, v, want)
	checkRows(t, v.Select(rows, nil), picked)
}

func TestConcatKeepsTheTypeOfMostRows(t *testing.T) {
	integers, dates := listed("1", "20", "-3", "4"), listed("2024-01-01", "2024-02-29")
	many := generated(MaxRows, func(row int) string { return fmt.Sprintf("%x said so", row*row) })
	for _, c := range []struct {
		name    string
		parts   []cells
		want    Type
		misfits int
	}{
		{"one part", []cells{dates}, Date, 0},
		{"absent rows", []cells{{nil, nil}, integers, {nil}}, Decimal, 0},
		{"nothing but absent rows", []cells{{nil}, {nil}}, Absent(2).Type, 0},
		{"two scales", []cells{integers, listed("1.50", "2.25")}, Decimal, 0},
		{"too wide for the common scale", []cells{listed("9223372036854775807"), listed("1.50", "2.25")}, Decimal, 1},
		{"another type", []cells{dates, integers}, Decimal, 2},
		{"dictionaries", []cells{listed("b", "a", "b"), listed("c", "a", ""), listed("7")}, Text, 0},
		{"more rows than a chunk", []cells{many, dates, many}, Text, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			v, want := concatenated(c.parts...), slices.Concat(c.parts...)
			if v.Type != c.want || v.MisfitCount != c.misfits {
				t.Errorf("got %v with %d misfits, want %v with %d", v.Type, v.MisfitCount, c.want, c.misfits)
			}
			last := int32(len(want) - 1)
			for _, rows := range [][]int32{{0}, {-1}, {last, 0, -1, last, 1}} {
				checkConcatenation(t, v, want, rows)
			}
		})
	}
}

func TestConcatAndSelectKeepEveryValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.Custom(drawCells), 1, 4).Draw(t, "parts")
		want := slices.Concat(parts...)
		checkConcatenation(t, concatenated(parts...), want, rapid.SliceOfN(rapid.Int32Range(-1, int32(len(want)-1)), 1, 200).Draw(t, "picked"))
	})
}
