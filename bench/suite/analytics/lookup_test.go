package analytics

import (
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/tartandb/tartan/bench/harness"
)

func TestBothSidesSelectTheSameRowByKey(t *testing.T) {
	settings := harness.Settings{Scale: 0.0002, Round: time.Millisecond, Lines: regexp.MustCompile("one row by key")}
	run := harness.Start("sql", settings, t.TempDir(), io.Discard)
	if err := Lineitem(t.Context(), run); err != nil || run.Err() != nil {
		t.Fatal(err, run.Err())
	}
	if got := run.Section.Figures; len(got) != 1 || got[0].Ratio() == 0 {
		t.Errorf("the figures are %+v", got)
	}
}
