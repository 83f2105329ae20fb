package analytics

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// liveYears is how many copies of the year of flights make the live table, which gives about a million rows.
const liveYears = 3

// Live times a table that is changed, queried and read by key at once.
func Live(ctx context.Context, run *harness.Run) error {
	if run.Flights == "" {
		return harness.Skipped("it needs -flights")
	}
	year, err := readFlights(run.Flights)
	if err != nil {
		return err
	}
	data, rows := repeatYears(year, liveYears*run.Scale)
	run.Title("A live table: %s flights", figures.Count(rows))
	run.Failed("changed rows", afterChanges(ctx, run, data))
	run.Failed("beside other work", besideOtherWork(ctx, run, data))
	run.Failed("a queue", firstOfQueue(ctx, run))
	run.Failed("the auto layout", autoAgainstRow(ctx, run))
	run.Failed("an idle disk", idleDisk(ctx, run, func() { run.Failed("many regions", loadManyRegions(ctx, run, data)) }))
	return nil
}

// repeatYears returns the flights as if they had been flown in each of some years up to their own, the earliest perhaps in part.
// Going back keeps the share of rows that a query's last date lets through.
func repeatYears(flights *dataset, years float64) (data *dataset, rows int) {
	for range flights.records {
		rows++
	}
	rows = max(1, int(float64(rows)*years))
	year, hour := flights.position("year"), flights.position("time_hour")
	data = new(*flights)
	data.id = fmt.Sprint("flights-to-2013-", rows)
	data.records = func(yield func([]string) bool) {
		for left, earlier := rows, 0; ; earlier++ {
			for record := range flights.records {
				number, _ := strconv.Atoi(record[hour][:4]) // a misreading would fail DuckDB's load
				record[year], record[hour] = strconv.Itoa(2013-earlier), strconv.Itoa(number-earlier)+record[hour][4:]
				if left--; !yield(record) || left == 0 {
					return
				}
			}
		}
	}
	return data, rows
}

// latencies are the seconds that calls took.
type latencies []float64

// percentile returns the least time that covers this percentage of the calls.
func (l latencies) percentile(percent float64) float64 {
	slices.Sort(l)
	return l[int(math.Ceil(float64(len(l))*percent/100))-1]
}

// recordPercentiles records p50, p99 and p99.9 in copies of a figure. Its target holds for the first two. The third rests on
// a few calls, and is for reference.
func recordPercentiles(run *harness.Run, figure figures.Figure, ours, theirs latencies) {
	work := figure.Work
	for _, percent := range []float64{50, 99, 99.9} {
		figure.Work, figure.Unit = fmt.Sprintf("%s, p%g", work, percent), figures.Seconds
		if figure.Ours = ours.percentile(percent); len(theirs) > 0 {
			figure.Theirs = theirs.percentile(percent)
		}
		if percent > 99 {
			figure.Target, figure.Rival = 0, false
		}
		run.Record(figure)
	}
}
