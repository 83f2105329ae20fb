package compaction

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
)

// autoFamily is a million rows in one file, which is rewritten whenever compaction would.
type autoFamily struct {
	in       *Input
	choice   Choice
	demand   Demand
	now      time.Time
	rewrites int
}

func newAutoFamily() *autoFamily {
	f := &autoFamily{in: subjectOf(100 << 20), now: time.Unix(1e9, 0)}
	file := f.in.Layers[0].Run.Files[0]
	file.Rows, file.Cells, file.Shape, f.in.Auto = 1e6, 1e7, f.in.shapeIn(model.LayoutRow), true
	f.choice, f.demand = f.in.FirstChoice(f.now)
	return f
}

func (f *autoFamily) after(wait time.Duration, scanned int64, readLoss time.Duration) model.Layout {
	if f.now = f.now.Add(wait); scanned > 0 {
		f.demand.AddScan(scanned, f.now)
	}
	if readLoss > 0 {
		f.demand.AddReads(readLoss, f.now)
	}
	f.choice = ChooseLayout(f.choice, f.demand, &f.in.Options.Family, f.in.Layers, f.now)
	f.in.Options.Family.Layout = f.choice.Layout
	if _, due := f.in.Choose(); due {
		f.in.Layers[0].Run.Files[0].Shape = f.in.Shape()
		f.rewrites++
	}
	return f.choice.Layout
}

func TestTheLayoutFollowsTheReads(t *testing.T) {
	const day = 24 * time.Hour
	f := newAutoFamily()
	for i, step := range []struct {
		wait     time.Duration
		scanned  int64
		readLoss time.Duration
		want     model.Layout
		rewrites int
	}{
		{day, 300_000, 0, model.LayoutRow, 0},
		{day, 300_000, 0, model.LayoutRow, 0}, // the first has been forgotten
		{time.Minute, 300_000, 0, model.LayoutColumn, 1},
		{time.Minute, 0, 10 * time.Millisecond, model.LayoutColumn, 1},
		{time.Minute, 0, time.Second, model.LayoutBoth, 2},
		{7 * day, 0, time.Second, model.LayoutBoth, 2},
		{7 * day, 0, time.Second, model.LayoutRow, 2},
		{day, 1e6, 0, model.LayoutBoth, 2},
		{9 * day, 1e6, 0, model.LayoutColumn, 2},
	} {
		if got := f.after(step.wait, step.scanned, step.readLoss); got != step.want || f.rewrites != step.rewrites {
			t.Fatalf("step %d: %+v after %d rewrites, want %s after %d", i, f.choice, f.rewrites, step.want, step.rewrites)
		}
	}
	if restarted, _ := f.in.FirstChoice(f.now); restarted.Layout != model.LayoutBoth {
		t.Errorf("after a restart: %+v", restarted)
	}
}

func TestReadsThatAlternateRewriteAFileTwiceAtMost(t *testing.T) {
	for seed := range uint64(100) {
		f, random := newAutoFamily(), rand.New(rand.NewPCG(seed, 0))
		for range 100 {
			scans := random.Int64N(2)
			f.after(time.Second<<random.IntN(23), scans<<random.IntN(24), time.Duration(1-scans)<<random.IntN(34))
		}
		if f.rewrites < 1 || f.rewrites > 2 {
			t.Fatalf("seed %d: %d rewrites", seed, f.rewrites)
		}
	}
}
