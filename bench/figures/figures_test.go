package figures

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRatioOverOneFavoursTartan(t *testing.T) {
	for _, test := range []struct {
		figure Figure
		ratio  float64
		missed bool
	}{
		{Figure{Unit: PerSecond, Ours: 30, Theirs: 10, Target: 2}, 3, false},
		{Figure{Unit: RowsPerSecond, Ours: 10, Theirs: 10, Target: 2}, 1, true},
		{Figure{Unit: Seconds, Ours: 4, Theirs: 1, Target: 0.7}, 0.25, true},
		{Figure{Unit: Bytes, Ours: 1, Theirs: 12, Target: 12}, 12, false},
		{Figure{Unit: Times, Ours: 1.5, Target: 2}, 1.5, true},
		{Figure{Unit: Seconds, Ours: 1, Target: 2}, 0, false},
	} {
		if ratio, missed := test.figure.Ratio(), test.figure.Missed(); ratio != test.ratio || missed != test.missed {
			t.Errorf("%+v: ratio %v, missed %v; want %v, %v", test.figure, ratio, missed, test.ratio, test.missed)
		}
	}
}

func TestCappedMeanIsNotCarriedByOneFigure(t *testing.T) {
	mean := CappedMean([]Figure{{Unit: Times, Ours: 1000}, {Unit: Times, Ours: 0.2}}, 5)
	if math.Abs(mean-1) > 1e-12 {
		t.Errorf("got %v, want 1", mean)
	}
}

func TestOnlyBeatingARivalIsAWin(t *testing.T) {
	report := Report{Sections: []*Section{{Figures: []Figure{
		{Unit: Seconds, Ours: 1, Theirs: 2, Target: 3, Rival: true},    // wins, though it misses its target
		{Unit: Seconds, Ours: 10, Theirs: 8, Target: 0.7, Rival: true}, // loses within its allowance
		{Unit: Seconds, Ours: 1, Theirs: 1, Rival: true},
		{Unit: Seconds, Ours: 1, Target: 1, Rival: true}, // the rival did not run
		{Unit: Times, Ours: 3, Target: 2, Rival: true},   // a mean of other lines
		{Unit: Seconds, Ours: 1, Theirs: 9, Target: 1},
		{Unit: Seconds, Ours: 9, Theirs: 1, Target: 1},
	}}}}
	if got, want := report.Score(), (Score{Rivals: 3, Wins: 1, Checks: 2, Passed: 1}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFormat(t *testing.T) {
	for _, test := range [][2]string{
		{PerSecond.Format(71_234), "71.2k/s"},
		{RowsPerSecond.Format(999_900), "1M rows/s"},
		{Seconds.Format(0.0004), "400 µs"},
		{Seconds.Format(1380), "1380 s"},
		{Bytes.Format(148 << 20), "148 MiB"},
		{Cores.Format(0.031), "3.1% of a core"},
		{Seconds.Format(0), "-"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestDrawReplacesOnlyTheGeneratedPart(t *testing.T) {
	dir := t.TempDir()
	page, saved := filepath.Join(dir, "page.md"), filepath.Join(dir, "figures.json")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(page, []byte("before\n"+beginMark+"stale\n"+endMark+"after\n"), 0o600))
	report := &Report{}
	report.Put(&Section{Suite: "a", Figures: []Figure{{Work: "stale"}}})
	report.Put(&Section{Suite: "b", Figures: []Figure{{Work: "stale", Variant: "REST", Unit: Seconds, Ours: 2, Theirs: 2, Target: 0.5}}})
	report.Put(&Section{Suite: "a", Figures: []Figure{
		{Work: "a < b", Unit: PerSecond, Ours: 10, Theirs: 20, Peer: "peer", Target: 2, Rival: true},
	}})
	must(report.Save(saved))
	loaded, err := Load(saved)
	must(err)
	must(loaded.Draw(page))

	text, err := os.ReadFile(page)
	must(err)
	for _, want := range []string{
		"before\n" + beginMark, "wins 0 of the 1 lines", "| a < b | 10/s | peer | 20/s | 0.50x |", "| peer | 0 of 1 |", endMark + "after\n",
	} {
		if !strings.Contains(string(text), want) || strings.Contains(string(text), "stale") {
			t.Errorf("want %q and nothing stale in:\n%s", want, text)
		}
	}
	svg, err := os.ReadFile(filepath.Join(dir, "page.svg"))
	must(err)
	var chart struct {
		Texts []string `xml:"text"`
	}
	must(xml.Unmarshal(svg, &chart))
	if got := strings.Join(chart.Texts, "|"); !strings.HasSuffix(got, "|a < b|0.50x") {
		t.Errorf("the chart's texts are %s", got)
	}

	must(os.WriteFile(page, []byte("no marks\n"), 0o600))
	if loaded.Draw(page) == nil {
		t.Error("a page without marks was drawn into")
	}
}
