package harness

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// rounds is how many measurements a figure is the median of.
const rounds = 3

// Call does one unit of timed work and checks its result.
type Call func(ctx context.Context) error

// Rate returns the calls that some callers complete in a second: the median of three rounds, after one to warm up.
// Each caller gets its own Call from newCall, and makes the next call as soon as the last has returned.
func (r *Run) Rate(ctx context.Context, callers int, newCall func(caller int) Call) (float64, error) {
	calls := make([]Call, callers)
	for caller := range calls {
		calls[caller] = newCall(caller)
	}
	return WarmMedian(func() (float64, error) { return r.round(ctx, calls) })
}

// WarmMedian returns the median of three measurements, after one to warm up.
func WarmMedian(measure func() (float64, error)) (float64, error) {
	if _, err := measure(); err != nil {
		return 0, err
	}
	return MedianOfRounds(measure)
}

func (r *Run) round(ctx context.Context, calls []Call) (float64, error) {
	var over atomic.Bool
	var total atomic.Int64
	var group errgroup.Group
	start := time.Now()
	timer := time.AfterFunc(r.Round, func() { over.Store(true) })
	defer timer.Stop()
	for _, call := range calls {
		group.Go(func() error {
			ctx, cancel := context.WithCancel(ctx) // so that callers do not contend for one context's lock
			defer cancel()
			for done := int64(1); ; done++ {
				if err := call(ctx); err != nil || over.Load() {
					total.Add(done)
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return float64(total.Load()) / time.Since(start).Seconds(), ctx.Err()
}

// Latency returns the median seconds of a call that is made again and again for one round, and at least three times,
// after once to warm up.
func (r *Run) Latency(ctx context.Context, call Call) (float64, error) {
	if err := call(ctx); err != nil {
		return 0, err
	}
	var times []float64
	for start := time.Now(); len(times) < rounds || time.Since(start) < r.Round; {
		seconds, err := Timed(ctx, call)
		if err != nil {
			return 0, err
		}
		times = append(times, seconds)
	}
	return Median(times), ctx.Err()
}

// MedianOfRounds returns the median of three measurements.
func MedianOfRounds(measure func() (float64, error)) (float64, error) {
	values := make([]float64, rounds)
	for i := range values {
		var err error
		if values[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return Median(values), nil
}

// Timed returns the seconds that one call takes.
func Timed(ctx context.Context, call Call) (float64, error) {
	start := time.Now()
	err := call(ctx)
	return time.Since(start).Seconds(), err
}

// Median returns the middle value, or the greater of the middle two.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
