package lsm

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

func TestTheWatcherIndexFindsJustTheRangesThatHoldAKey(t *testing.T) {
	key := rapid.StringMatching("[a-d]{0,2}")
	rapid.Check(t, func(t *rapid.T) {
		var index watcherIndex
		live := map[*Subscription]bool{}
		for range 40 {
			s := &Subscription{keys: model.Range{Start: key.Draw(t, "start"), End: key.Draw(t, "end")}}
			if index.add(s); rapid.IntRange(0, 3).Draw(t, "remove") == 0 {
				gone := rapid.SampledFrom(index.sorted).Draw(t, "which")
				index.remove(gone)
				live[gone] = false
			}
			if _, removed := live[s]; !removed {
				live[s] = true
			}
			sought, found := key.Draw(t, "key"), map[*Subscription]int{}
			index.visit(sought, func(s *Subscription) { found[s]++ })
			for s, isLive := range live {
				if want := isLive && s.keys.Contains(sought); (found[s] == 1) != want || found[s] > 1 {
					t.Fatalf("%s was found %d times for %q", s.keys, found[s], sought)
				}
			}
		}
	})
}
