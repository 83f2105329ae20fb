package metrics

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/puzpuzpuz/xsync/v4"
)

const (
	// TableLabel is the label of every metric that is about one table. A token sees only the series of its own tables.
	TableLabel = "table"
	// MaxTables is about the most tables that have series of their own. The rest are summed under OtherTables.
	MaxTables = 200
	// OtherTables is no table's name.
	OtherTables = "(other)"
)

// Kind is a kind of request on a table's rows.
type Kind uint8

// The kinds of request.
const (
	Reading Kind = iota
	Writing
)

var kindNames = [...]string{Reading: "read", Writing: "write"}

// Tables counts requests by table. It is safe for concurrent use.
type Tables struct {
	named  *xsync.Map[string, *tableCounts]
	others tableCounts
}

type tableCounts [len(kindNames)]struct{ requests, failures, rows, nanoseconds atomic.Int64 }

// Record counts a request that has ended. Only one that succeeds gives a table its series, so a name that no table has gets none.
func (t *Tables) Record(table string, kind Kind, rows int, took time.Duration, failed bool) {
	counts, found := t.named.Load(table)
	if !found {
		counts = &t.others
		if !failed && t.named.Size() < MaxTables {
			counts, _ = t.named.LoadOrStore(strings.Clone(table), new(tableCounts))
		}
	}
	sums := &counts[kind]
	sums.requests.Add(1)
	sums.rows.Add(int64(rows))
	sums.nanoseconds.Add(int64(took))
	if failed {
		sums.failures.Add(1)
	}
}

// Keep ends the series of the tables that no longer exist, which makes room for others.
func (t *Tables) Keep(exists func(table string) bool) {
	t.named.DeleteMatching(func(table string, _ *tableCounts) (remove, stop bool) { return !exists(table), false })
}

func tableMetric(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(Namespace+"_table_"+name, help, []string{TableLabel, "kind"}, nil)
}

var (
	tableRequests = tableMetric("requests_total", "Reads and writes of a table that came to this node and have ended.")
	tableFailures = tableMetric("request_failures_total", "Those of them that failed, wholly or for some row.")
	tableRows     = tableMetric("rows_total", "Rows that they returned or wrote.")
	tableSeconds  = tableMetric("request_seconds_total", "Time that they took.")
)

// Describe implements prometheus.Collector.
func (t *Tables) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(t, descriptions)
}

// Collect implements prometheus.Collector.
func (t *Tables) Collect(out chan<- prometheus.Metric) {
	collect := func(table string, counts *tableCounts) bool {
		for kind, name := range kindNames {
			report := func(metric *prometheus.Desc, value float64) {
				out <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, value, table, name)
			}
			sums := &counts[kind]
			report(tableRequests, float64(sums.requests.Load()))
			report(tableFailures, float64(sums.failures.Load()))
			report(tableRows, float64(sums.rows.Load()))
			report(tableSeconds, time.Duration(sums.nanoseconds.Load()).Seconds())
		}
		return true
	}
	collect(OtherTables, &t.others)
	t.named.Range(collect)
}
