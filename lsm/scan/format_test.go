package scan_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func TestWideValuesSkipBlocksOnceTheVersionAllows(t *testing.T) {
	const rows, wanted = 4000, 2500
	id := func(n int) int64 { return math.MaxInt64 - int64(n)<<40 }
	ratio := func(n int) float64 { return math.Exp(float64(n-rows) / 7) }
	instant := func(n int) time.Time { return time.Unix(1.7e9, int64(n)*1234567891).In(time.FixedZone("", n%2*3600)) }
	columns := []struct {
		qualifier string
		value     func(n int) string
		kind      column.Type
		slot      int64 // of the wanted row
	}{
		{"id", func(n int) string { return fmt.Sprint(id(n)) }, column.Decimal, id(wanted)},
		{"ratio", func(n int) string { return fmt.Sprint(ratio(n)) }, column.Float, datatype.FloatKey(ratio(wanted))},
		{"time", func(n int) string { return instant(n).Format(time.RFC3339Nano) }, column.Time, instant(wanted).UnixNano()},
	}
	gate := version.NewGate(version.V1)
	events := openTableWith(t, lsm.Options{Version: gate, Tuning: lsm.Tuning{GroupRows: 200}}, model.Family{Name: "f", Layout: "column"})
	defer events.close()
	writes := make([]model.Write, rows)
	for n := range writes {
		writes[n].Key = fmt.Sprintf("event%04d", n)
		for _, c := range columns {
			writes[n].Mutations = append(writes[n].Mutations, model.Set("f", c.qualifier, c.value(n)))
		}
	}
	events.write(writes)
	events.check(events.tree.Flush(ctx))
	for _, at := range []version.Cluster{version.V1, version.V2} {
		gate.Raise(at)
		events.check(events.tree.Compact(ctx))
		for _, c := range columns {
			stats := events.scan(scan.Request{Columns: []scan.Column{{"f", c.qualifier}}, Conditions: []scan.Condition{{
				MayMatch: func(s *column.Stats) bool {
					return s.Type != c.kind || s.MisfitCount > 0 || (s.Min <= c.slot && c.slot <= s.Max)
				},
				Equals: func(*column.Stats) []string { return []string{c.value(wanted)} },
			}}})
			if skipped := stats.RowsScanned < rows/2; skipped != (at == version.V2) {
				t.Errorf("%s at version %d: %+v", c.qualifier, at, stats)
			}
		}
	}
}
