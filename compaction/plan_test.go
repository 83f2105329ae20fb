package compaction

import (
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// subjectOf has a run of one file for each size, all over the same keys.
func subjectOf(sizes ...int64) *Input {
	s := &Input{Options: sstable.Options{FileBytes: 1600}, Clock: 1000e6}
	for _, size := range sizes {
		info := sstable.Info{Bytes: size, Cells: 1, Oldest: 900e6, Newest: 1000e6, Bounds: layer.Rows(model.Range{Start: "c", End: "m"})}
		s.Layers = append(s.Layers, family.RunOf([]*family.File{{FileMeta: family.FileMeta{Info: info, OwnBytes: size, Shape: s.Shape()}}})...)
	}
	return s
}

func TestChoose(t *testing.T) {
	newest := func(s *Input) *family.File { return s.Layers[0].Run.Files[0] }
	apart := func(s *Input) { newest(s).Bounds = layer.Rows(model.Range{Start: "m", End: "z"}) }
	inFormat1 := func(layout model.Layout) func(*Input) {
		return func(s *Input) {
			s.Options.Family.Layout, s.Options.Format1 = layout, true
			newest(s).Shape, s.Options.Format1 = s.Shape(), false
		}
	}
	read := func(each time.Duration) func(*Input) { // 1,000 reads that lose a microsecond
		return func(s *Input) {
			for i := range time.Duration(1000) {
				s.Layers[0].Run.ReadOverhead.Add(time.Microsecond, time.Unix(0, 0).Add(i*each))
			}
		}
	}
	for name, test := range map[string]struct {
		sizes  []int64
		change func(*Input)
		want   Plan
	}{
		"one run":                    {sizes: []int64{500}},
		"a few runs":                 {sizes: []int64{100, 100, 100, 5000}},
		"a tier":                     {sizes: []int64{10, 100, 100, 100, 100, 100, 100, 5000}, want: Plan{From: 1, To: 7, Reason: "tier"}},
		"as much new as old":         {sizes: []int64{1, 3, 10, 100, 1000, 1000}, want: Plan{To: 6, Reason: "space"}},
		"many runs of every size":    {sizes: []int64{1, 3, 9, 27, 81, 243, 729, 2187, 6561, 19683, 59049}, want: Plan{To: 7, Reason: "too many runs"}},
		"runs that are read much":    {[]int64{1 << 20, 3 << 20}, read(10 * time.Microsecond), Plan{To: 2, Reason: "reads"}},
		"runs that are read little":  {[]int64{1 << 20, 3 << 20}, read(time.Millisecond), Plan{}},
		"a trickle over a large run": {[]int64{10, 20, 3 << 20}, read(0), Plan{To: 2, Reason: "reads"}},
		"sequential keys":            {[]int64{200, 5000}, apart, Plan{To: 2, Reason: "disjoint runs"}},
		"a sliver of such keys":      {[]int64{20, 5000}, apart, Plan{}},
		"large deletes":              {[]int64{1, 5000}, func(s *Input) { newest(s).MaskedBytes = 2000 }, Plan{To: 2, Reason: "deletes"}},
		"small deletes":              {[]int64{1, 5000}, func(s *Input) { newest(s).MaskedBytes = 200 }, Plan{}},
		"one file in an old shape":   {[]int64{10, 5000}, func(s *Input) { newest(s).Shape++ }, Plan{To: 1, Reason: "stale files"}},
		"another layout": {
			[]int64{10, 5000}, func(s *Input) { s.Options.Family.Layout = model.LayoutColumn }, Plan{To: 2, Reason: "stale files"},
		},
		"chunks in format 1": {[]int64{500}, inFormat1(model.LayoutColumn), Plan{To: 1, Reason: "stale files"}},
		"rows in format 1":   {[]int64{500}, inFormat1(model.LayoutRow), Plan{}},
		"after a split":      {[]int64{500}, func(s *Input) { s.Keys.End = "f" }, Plan{To: 1, Reason: "stale files"}},
		"mostly expired":     {[]int64{500}, func(s *Input) { s.Options.Family.Rule.TTL = 40 * time.Second }, Plan{To: 1, Reason: "stale files"}},
		"a little expired":   {[]int64{500}, func(s *Input) { s.Options.Family.Rule.TTL = 90 * time.Second }, Plan{}},
		"a frozen rule": {
			[]int64{500}, func(s *Input) { s.Layers = slices.Insert(s.Layers, 0, family.Layer{Frozen: &family.Frozen{}}) },
			Plan{To: 2, RewriteAll: true, Reason: "rule changed"},
		},
	} {
		input := subjectOf(test.sizes...)
		if test.change != nil {
			test.change(input)
		}
		if got, due := input.Choose(); due != (test.want != Plan{}) || (due && got != test.want) {
			t.Errorf("%s: got %+v, %t, want %+v", name, got, due, test.want)
		}
	}
}

// Each flush has new keys all over the range, so nothing can be moved or dropped.
func TestAmplificationUnderRandomKeysIsBounded(t *testing.T) {
	for _, flushes := range []int64{10, 100, 10_000} {
		var sizes []int64
		var rewritten int64
		for range flushes {
			sizes = slices.Insert(sizes, 0, 1)
			for plan, due := subjectOf(sizes...).Choose(); due; plan, due = subjectOf(sizes...).Choose() {
				var merged int64
				for _, size := range sizes[plan.From:plan.To] {
					merged += size
				}
				sizes, rewritten = slices.Replace(sizes, plan.From, plan.To, merged), rewritten+merged
			}
			if len(sizes) > maxRuns {
				t.Fatalf("runs of %v", sizes)
			}
		}
		if most := map[int64]int64{10: 2, 100: 3, 10_000: 8}[flushes]; rewritten > most*flushes {
			t.Errorf("%d flushes were rewritten %.1f times", flushes, float64(rewritten)/float64(flushes))
		}
	}
}
