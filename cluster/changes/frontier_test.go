package changes

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

func TestAFrontierMatchesATimeForEachKeyAndItsCursorIsNeverAhead(t *testing.T) {
	const keys = 60
	key := func(i int) string { return string(rune('0' + i)) }
	rapid.Check(t, func(t *rapid.T) {
		f := newFrontier(model.Range{}, 0)
		var times [keys]int64
		for range 80 {
			from, time := rapid.IntRange(0, keys-1).Draw(t, "from"), rapid.Int64Range(0, 1000).Draw(t, "time")
			to := min(from+rapid.IntRange(1, 4).Draw(t, "keys"), keys)
			span := model.Range{Start: key(from), End: key(to)}
			if to == keys {
				span.End = ""
			}
			f.advance(span, time)
			for i := from; i < to; i++ {
				times[i] = max(times[i], time)
			}
		}
		var coarse frontier
		f.coarsen(&coarse, changeSpans)
		written := origin{cluster: 7, table: 9, rewound: 11}
		text := cursorText.EncodeToString(appendCursor(nil, &written, &coarse))
		o, parsed, err := parseCursor(text)
		if err != nil || o != written || len(parsed.spans) > changeSpans {
			t.Fatalf("the cursor has %+v and %d spans: %v", o, len(parsed.spans), err)
		}
		_, latest := f.bounds(model.Range{})
		for i, want := range times {
			exact, resumed := f.spans[f.find(key(i))].time, parsed.spans[parsed.find(key(i))].time
			if exact != want || resumed > want || (resumed < want && len(f.spans) <= changeSpans) {
				t.Fatalf("key %d is at %d, and at %d in the cursor; want %d", i, exact, resumed, want)
			}
		}
		if _, kept := parsed.bounds(model.Range{}); kept != latest {
			t.Fatalf("the busiest span went back from %d to %d", latest, kept)
		}
		if _, _, err := parseCursor(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")]); !errors.Is(err, model.ErrInvalid) {
			t.Fatalf("part of a cursor gave %v", err)
		}
	})
}
