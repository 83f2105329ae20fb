package exec

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// Report is what a run learns besides its result. It is safe for concurrent use.
type Report struct {
	// Profiles has an entry for each operator whose work is to be measured.
	Profiles map[*plan.Node]*Profile

	mu      sync.Mutex
	stats   model.QueryStats
	scanned []scannedRows
}

// Profile is the work of one operator.
type Profile struct {
	Rows    int64         // that it yielded on this node
	Time    time.Duration // from its start to its end, which includes its inputs and what it fed
	Spilled bool
	Reused  bool // its rows were a twin's, so its inputs did not run
}

type scannedRows struct {
	origin *plan.Node
	rows   int64
}

// Stats returns the work so far.
func (p *Report) Stats() model.QueryStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// RowsSeen returns the most rows that any one scan has read of a table, or cells of one of its families.
func (p *Report) RowsSeen(table *model.Table, cellsOf string) (most int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.scanned {
		if source := s.origin.Source; source.Table.ID == table.ID && source.Family == cellsOf && !source.Versions {
			most = max(most, s.rows)
		}
	}
	return most
}

func counters(stats *model.QueryStats) []*int64 {
	return []*int64{&stats.BytesRead, &stats.BlocksRead, &stats.BlocksSkipped, &stats.RowsScanned, &stats.RowsMerged}
}

// note adds the work of a scan in one region.
func (p *Report) note(scan *plan.Node, more model.QueryStats) {
	const mostScans = 64 // a subquery that runs for each row makes a new one each time
	p.mu.Lock()
	defer p.mu.Unlock()
	added := counters(&more)
	for i, counter := range counters(&p.stats) {
		*counter += *added[i]
	}
	for _, index := range more.Indexes {
		if at, found := slices.BinarySearch(p.stats.Indexes, index); !found {
			p.stats.Indexes = slices.Insert(p.stats.Indexes, at, index)
		}
	}
	if at := slices.IndexFunc(p.scanned, func(s scannedRows) bool { return s.origin == scan.Origin }); at >= 0 {
		p.scanned[at].rows += more.RowsScanned
	} else if len(p.scanned) < mostScans {
		p.scanned = append(p.scanned, scannedRows{scan.Origin, more.RowsScanned})
	}
}

func appendStats(dst []byte, stats model.QueryStats) []byte {
	for _, counter := range counters(&stats) {
		dst = binary.AppendVarint(dst, *counter)
	}
	return expr.AppendList(dst, stats.Indexes, codec.AppendText)
}

func readStats(r *codec.Reader) (stats model.QueryStats) {
	for _, counter := range counters(&stats) {
		*counter = r.Varint()
	}
	stats.Indexes = expr.ReadList(r, (*codec.Reader).Text)
	return stats
}

func (p *Report) update(n *plan.Node, change func(*Profile)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if profile := p.Profiles[n.Origin]; profile != nil {
		change(profile)
	}
}

func (p *Report) noteSpill(n *plan.Node) {
	p.update(n, func(profile *Profile) { profile.Spilled = true })
}

// profile returns a sink that counts the rows of an operator, and a function to call at its end.
func (p *Report) profile(n *plan.Node, out sink) (_ sink, done func()) {
	if p.Profiles == nil {
		return out, func() {}
	}
	started := time.Now()
	counted := func() vector.Consumer {
		next := out()
		return func(f *vector.Frame, mask column.Bitmap) error {
			p.update(n, func(profile *Profile) { profile.Rows += int64(mask.Count()) })
			return next(f, mask)
		}
	}
	return counted, func() { p.update(n, func(profile *Profile) { profile.Time += time.Since(started) }) }
}
