package sstable

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/layer"
)

func TestPairsAmongAreThoseOfAPlainWalk(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		const rows = 700
		shared, among := Shared{column.NewBitmap(rows), column.NewBitmap(rows)}, column.NewBitmap(rows)
		var want, got [][2]int
		ownGap, otherGap, share := 1+random.IntN(90), 1+random.IntN(90), 1+random.IntN(20)
		if seed%2 == 0 {
			ownGap, otherGap = 1+ownGap%3, 1+otherGap%3
		}
		for own, other := random.IntN(ownGap), random.IntN(otherGap); max(own, other) < rows; {
			shared.Own.Set(own)
			shared.Other.Set(other)
			if random.IntN(share) == 0 {
				among.Set(own)
				want = append(want, [2]int{own, other})
			}
			own, other = own+1+random.IntN(ownGap), other+1+random.IntN(otherGap)
		}
		for own, other := range shared.PairsAmong(among) {
			got = append(got, [2]int{own, other})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestEvictedFindingsLeaveNoKeyBehind(t *testing.T) {
	const capacity = 64 << 10
	home := &Reader{cache: NewCache(capacity)}
	for group := range 10_000 {
		must(home.overlaps.held.load(findingKey{group: group}, home, &layer.Access{}, func() (*column.Bitmap, int64, error) {
			return new(column.Bitmap), 0, nil
		}))
	}
	if kept := len(home.overlaps.held.byKey); kept == 0 || kept > capacity/findingBytes {
		t.Errorf("%d are kept", kept)
	}
}
