package resume

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tartandb/tartan/model"
)

// serve returns the keys that a Normalized read of ranges chooses.
func serve(table []string, read model.Read) []string {
	keys := slices.DeleteFunc(slices.Clone(table), func(key string) bool {
		return !slices.ContainsFunc(read.Ranges, func(r model.Range) bool { return r.Contains(key) })
	})
	if read.Reverse {
		slices.Reverse(keys)
	}
	if read.Limit > 0 {
		keys = keys[:min(read.Limit, len(keys))]
	}
	return keys
}

func TestEveryRowComesOnceThroughBrokenStreams(t *testing.T) {
	var table []string
	for i := range 40 {
		table = append(table, fmt.Sprintf("%02d", i))
	}
	regions := []model.Range{{End: "10"}, {Start: "10", End: "25"}, {Start: "25"}}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		cuts := random.Perm(len(table))[:3]
		slices.Sort(cuts)
		read := model.Read{
			Ranges:  []model.Range{{Start: table[cuts[0]], End: table[cuts[1]]}, {Start: table[cuts[2]]}},
			Reverse: seed%2 == 0, Limit: random.IntN(30),
		}
		var got []string
		scan := NewScan(read, func(row model.Row) error { got = append(got, row.Key); return nil }, nil)
		for scan.More() {
			key, below := scan.Next()
			i := slices.IndexFunc(regions, func(r model.Range) bool {
				return (!below && r.Contains(key)) || (below && (r.End == "" || (key != "" && key <= r.End)))
			})
			keys := serve(table, scan.Begin(regions[i]))
			sent := random.IntN(len(keys) + 2)
			for _, key := range keys[:min(sent, len(keys))] {
				_ = scan.Take(model.Row{Key: key, Cells: make([]model.Cell, 1)})
			}
			if sent > len(keys) {
				scan.Finish()
			} else {
				scan.Resume()
			}
		}
		if want := serve(table, read); !slices.Equal(got, want) {
			t.Fatalf("seed %d: read %v, want %v", seed, got, want)
		}
	}
}

func TestAScanDoesNotResumeAtALaterInstantWhereThatWouldShow(t *testing.T) {
	whole, piece := model.Row{Key: "a", Cells: make([]model.Cell, 1)}, model.Row{Key: "a", Cells: make([]model.Cell, 1), Partial: true}
	for name, c := range map[string]struct {
		oneInstant bool
		row        model.Row
		restart    func()
		want       bool
	}{
		"between rows":                  {row: whole, want: true},
		"inside a row":                  {row: piece},
		"inside a row that can restart": {row: piece, restart: func() {}, want: true},
		"at one instant":                {row: whole, oneInstant: true},
	} {
		scan := NewScan(model.Read{Ranges: []model.Range{{}}, OneInstant: c.oneInstant}, func(model.Row) error { return nil }, c.restart)
		scan.Begin(model.Range{})
		if _ = scan.Take(c.row); scan.Resumable() != c.want {
			t.Errorf("%s: Resumable is %v", name, !c.want)
		}
	}
}
