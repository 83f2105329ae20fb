package workload

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

// ScanRows is the length of a short scan.
const ScanRows = 100

// Timer times work on a table that holds Rows. Every timed read has its rows, cells and bytes counted, and each kind
// of read is first checked byte for byte against the generator.
type Timer struct {
	Run   *harness.Run
	Rows  *Rows
	Table driver.Table
	// Canned is set for a no-op server, whose replies have the right size and nothing else.
	Canned bool
}

// Measure is a method of Timer with its arguments bound.
type Measure func(Timer, context.Context) (float64, error)

// Gets measures reads of whole rows by uniformly random keys, a second.
func Gets(callers int) Measure {
	return func(t Timer, ctx context.Context) (float64, error) {
		return t.reads(ctx, callers, 1, func(read *model.Read, i int) { read.Keys = append(read.Keys[:0], t.Rows.Key(i)) })
	}
}

// Scans measures scans of ScanRows rows between two keys, a second.
func Scans(callers int) Measure {
	return func(t Timer, ctx context.Context) (float64, error) {
		return t.reads(ctx, callers, ScanRows, func(read *model.Read, i int) {
			read.Ranges = append(read.Ranges[:0], model.Range{Start: t.Rows.Key(i), End: t.Rows.Key(i + ScanRows)})
		})
	}
}

// OpenScans measures scans that have a first key and a limit of ScanRows, a second.
func OpenScans(callers int) Measure {
	return func(t Timer, ctx context.Context) (float64, error) {
		return t.reads(ctx, callers, ScanRows, func(read *model.Read, i int) {
			read.Ranges, read.Limit = append(read.Ranges[:0], model.Range{Start: t.Rows.Key(i)}), ScanRows
		})
	}
}

// reads times a read of so many rows, which aim points at the first.
func (t Timer) reads(ctx context.Context, callers, rows int, aim func(read *model.Read, first int)) (float64, error) {
	if t.Rows.Count <= rows {
		return 0, fmt.Errorf("%d rows are too few for this work: raise -scale", t.Rows.Count)
	}
	random := Random(callers)
	for range 10 {
		var read model.Read
		first := random.IntN(t.Rows.Count - rows)
		aim(&read, first)
		if err := t.check(ctx, &read, first, rows); err != nil {
			return 0, err
		}
	}
	want := t.Rows.Counted(rows)
	return t.Run.Rate(ctx, callers, func(caller int) harness.Call {
		random := Random(caller)
		var reader Reader
		return func(ctx context.Context) error {
			aim(&reader.Read, random.IntN(t.Rows.Count-rows))
			return reader.Expect(ctx, t.Table, want)
		}
	})
}

func (t Timer) check(ctx context.Context, read *model.Read, first, rows int) error {
	if t.Canned {
		return nil
	}
	return Expect(ctx, t.Table, *read, t.Rows.Hashed(first, rows))
}

// Warm brings a store, in the process with this id, to its steady state for reads. It fills the cache twice, since a store
// may compact in answer to reads, which empties it.
func (t Timer) Warm(ctx context.Context, pid int) error {
	callers := Callers
	if pid == process.Self {
		callers = 1 // a cache that is filled in order of key scans faster, and Pebble's by far
	}
	for start := time.Now(); time.Since(start) < t.Run.Round; {
		if err := t.getEvenly(ctx, callers); err != nil {
			return err
		}
	}
	if _, err := process.Settled(ctx, pid); err != nil {
		return err
	}
	return t.getEvenly(ctx, callers)
}

// getEvenly gets rows that are spread over the table.
func (t Timer) getEvenly(ctx context.Context, callers int) error {
	const gets = 100_000
	stride := max(1, t.Rows.Count/gets)
	var group errgroup.Group
	for caller := range callers {
		group.Go(func() (err error) {
			var reader Reader
			for i := caller * stride; i < t.Rows.Count && err == nil; i += callers * stride {
				reader.Read.Keys = append(reader.Read.Keys[:0], t.Rows.Key(i))
				err = reader.Expect(ctx, t.Table, t.Rows.Counted(1))
			}
			return err
		})
	}
	return group.Wait()
}

// FullScan measures the rows a second of one caller who reads the whole table.
func FullScan(t Timer, ctx context.Context) (float64, error) {
	if err := t.check(ctx, &model.Read{}, 0, t.Rows.Count); err != nil {
		return 0, err
	}
	seconds, err := t.Run.Latency(ctx, func(ctx context.Context) error {
		return Expect(ctx, t.Table, model.Read{}, t.Rows.Counted(t.Rows.Count))
	})
	return float64(t.Rows.Count) / seconds, err
}

// Puts measures writes of new rows, which fall at random among the old ones, a second. Afterwards the table is no
// longer fit for the reads above.
func Puts(callers int) Measure {
	return func(t Timer, ctx context.Context) (float64, error) {
		last := make([]model.Write, callers)
		rate, err := t.Run.Rate(ctx, callers, func(caller int) harness.Call {
			random, write := Random(callers<<16+caller), last[caller:caller+1]
			return func(ctx context.Context) error {
				t.Rows.Fill(&write[0], random.IntN(t.Rows.Count))
				write[0].Key = t.Rows.NewKey(random)
				return t.Table.Write(ctx, write)
			}
		})
		if err != nil {
			return 0, err
		}
		return rate, t.CheckWritten(ctx, last)
	}
}

// CheckWritten reads back the rows of some writes.
func (t Timer) CheckWritten(ctx context.Context, writes []model.Write) (err error) {
	for i := 0; i < len(writes) && err == nil && !t.Canned; i++ {
		err = ExpectWritten(ctx, t.Table, writes[i])
	}
	return err
}

// Reader is a read that one caller makes many times, without allocating.
type Reader struct {
	Read  model.Read
	tally driver.Tally
}

// Expect makes the read, and returns an error unless its answer is want.
func (r *Reader) Expect(ctx context.Context, table driver.Table, want driver.Tally) error {
	r.tally = driver.Tally{Exact: want.Exact}
	if err := table.Read(ctx, &r.Read, &r.tally); err != nil {
		return err
	}
	return r.tally.Check(want)
}

// Expect makes a read once, and returns an error unless its answer is want.
func Expect(ctx context.Context, table driver.Table, read model.Read, want driver.Tally) error {
	return (&Reader{Read: read}).Expect(ctx, table, want)
}

// ExpectWritten returns an error unless a row holds exactly the cells of a write.
func ExpectWritten(ctx context.Context, table driver.Table, write model.Write) error {
	want := driver.Tally{Exact: true}
	want.AddWrite(write)
	return Expect(ctx, table, model.Read{Keys: []string{write.Key}}, want)
}
