// Package harness gives a suite its settings, its directories, its clocks and a place to record figures.
package harness

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/process"
)

// Settings are the choices that a user makes with flags.
type Settings struct {
	Scale      float64        // multiplies every size
	Round      time.Duration  // the length of one round of timing
	Lines      *regexp.Regexp // matches the work to do
	SkipPeers  bool
	KeepDir    string // where loaded data is kept between runs; empty to keep none
	ProfileDir string // where CPU profiles go; empty for none
	Flights    string // the path of nycflights13's flights.csv.gz; may be empty
	Pages      string // a directory of HTML pages; may be empty
	Queries    string // a directory with the queries of TPC-H and ClickBench; may be empty
	RocksDB    string // a directory with RocksDB's include and lib; may be empty
	Programs   *process.Programs
}

// Run is one run of one suite. One goroutine uses it.
type Run struct {
	Settings
	Section figures.Section

	out      io.Writer
	scratch  string
	failures []error
	profiled *process.Node
}

// Start begins a suite. Its temporary directories go under scratch, which the caller removes.
func Start(suite string, settings Settings, scratch string, out io.Writer) *Run {
	return &Run{Settings: settings, Section: figures.Section{Suite: suite}, out: out, scratch: scratch}
}

// Title says what the suite compares, and at what size.
func (r *Run) Title(format string, args ...any) { r.Section.Title = fmt.Sprintf(format, args...) }

// Scaled returns a size under the run's scale.
func (r *Run) Scaled(size int) int { return max(1, int(float64(size)*r.Scale)) }

// Wants reports whether the user asked for any of these pieces of work.
func (r *Run) Wants(works ...string) bool { return slices.ContainsFunc(works, r.Lines.MatchString) }

// Record prints a figure and keeps it, if the user asked for its work.
func (r *Run) Record(figure figures.Figure) {
	if !r.Wants(figure.Name()) {
		return
	}
	if len(r.Section.Figures) == 0 {
		r.Say("\n%s: %s\n%s", r.Section.Suite, r.Section.Title, figures.TextHeader())
	}
	r.Section.Figures = append(r.Section.Figures, figure)
	r.Say("%s", figure.Text())
}

// Say prints a line that is not a figure.
func (r *Run) Say(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format+"\n", args...) }

// Failed notes an error or a wrong answer in one piece of work, after which the suite can go on. It reports whether
// there was one.
func (r *Run) Failed(work string, err error) bool {
	if err == nil {
		return false
	}
	r.Say("%s: FAILED: %v", work, err)
	r.failures = append(r.failures, fmt.Errorf("%s: %w", work, err))
	return true
}

// Err returns all that Failed has noted.
func (r *Run) Err() error { return errors.Join(r.failures...) }

// Skipped is the error of a suite that lacks an input which the user may leave out. Its text says which.
type Skipped string

func (s Skipped) Error() string { return string(s) }
