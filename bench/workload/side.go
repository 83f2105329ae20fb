package workload

import (
	"context"

	"github.com/tartandb/tartan/bench/figures"
)

// Line is one piece of work that several sides do.
type Line struct {
	Work    string
	Unit    figures.Unit
	Measure Measure
}

// By returns the line as one side measures it.
func (l Line) By(measure Measure) Line {
	l.Measure = measure
	return l
}

// Side is one of the stores that a suite compares, and what it has measured.
type Side struct {
	Name string
	Ours bool

	wanted   map[string]bool    // by work
	measured map[string]float64 // by work; work that was skipped or failed reads as zero
}

// NewSide returns a side with nothing to measure. A Plan gives it work.
func NewSide(name string, ours bool) Side {
	return Side{Name: name, Ours: ours, wanted: map[string]bool{}, measured: map[string]float64{}}
}

// Limit returns a side that stands for a fixed limit on a line.
func Limit(line Line, value float64) Side {
	side := NewSide("the limit", false)
	side.measured[line.Work] = value
	return side
}

// Wants reports whether the side has any of these lines to measure.
func (s Side) Wants(lines ...Line) bool {
	for _, line := range lines {
		if s.wanted[line.Work] {
			return true
		}
	}
	return false
}

// Measure adds to the side's sheet those lines that it wants. A failure is noted in the run.
func (s Side) Measure(ctx context.Context, timer Timer, lines ...Line) {
	for _, line := range lines {
		if !s.wanted[line.Work] || ctx.Err() != nil {
			continue
		}
		value, err := s.measure(ctx, timer, line)
		if !timer.Run.Failed(line.Work+" on "+s.Name, err) {
			s.measured[line.Work] = value
		}
	}
}

func (s Side) measure(ctx context.Context, timer Timer, line Line) (float64, error) {
	if !s.Ours {
		return line.Measure(timer, ctx)
	}
	return timer.Run.Profiled(ctx, s.Name+" "+line.Work, func() (float64, error) { return line.Measure(timer, ctx) })
}

// Busy reports whether the side has anything to measure.
func (s Side) Busy() bool { return len(s.wanted) > 0 }
