package spool

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestSorterIsStableAtAnyMemory(t *testing.T) {
	for _, memory := range []int{0, 2000, 1 << 30} { // 0 makes more runs than one merge takes
		random, sorter := rand.New(rand.NewPCG(1, 2)), NewSorter(memory)
		defer sorter.Close()
		var want []Entry
		for range 2*maxFanIn + 1 {
			entries := make([]Entry, random.IntN(20))
			for i := range entries {
				key := "shared prefix"[:random.IntN(12)] + "\x00a"[:random.IntN(3)]
				entries[i] = Entry{Key: key, Subkey: strconv.Itoa(random.IntN(3)), Line: int64(len(want) + i), Payload: key}
			}
			want = append(want, entries...)
			if err := sorter.Add(t.Context(), NewRun(entries)); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b Entry) int { return a.compare(&b) })
		for pass := range 2 {
			var got []Entry
			err := sorter.Each(t.Context(), func(entry *Entry) error {
				got = append(got, *entry)
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("memory %d, pass %d: the order is wrong (%v)", memory, pass, err)
			}
		}
	}
}
