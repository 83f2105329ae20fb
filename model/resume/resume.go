// Package resume keeps the place of a read that is served by several streams in turn: one for each region or leader, and
// another whenever one breaks. Nodes and clients both use it. Each chooses its own streams, and when to give up.
//
// Take a read of [a, z) with a limit of 10, over regions that meet at m. Begin([, m)) asks for [a, m). The stream yields
// the rows b and c and then breaks, so Resume leaves (c, z) with a limit of 8. The next stream reaches the region's end,
// and Finish leaves [m, z). The caller sees every row once, in order.
package resume

import "github.com/tartandb/tartan/model"

// Scan is what remains of a read. One goroutine uses it.
type Scan struct {
	rest    model.Read // Normalized: what was left when the current stream began
	more    bool
	yield   func(model.Row) error
	restart func()

	stream position
}

// position is how far the current stream has come.
type position struct {
	bounds   model.Range
	lastKey  string // of the last row that was finished, or that a filter rejected
	rows     int    // finished
	midRow   bool   // only some pieces of a wide row have come
	yieldErr error
}

// NewScan starts a Normalized read. If restart is not nil, it takes back the pieces of an unfinished row, so that the
// scan can resume even there.
func NewScan(read model.Read, yield func(model.Row) error, restart func()) *Scan {
	return &Scan{rest: read, more: true, yield: yield, restart: restart}
}

// More reports whether any of the read is left.
func (s *Scan) More() bool { return s.more }

// Next returns where the rest begins: at key, or in a reverse scan of ranges just below it. Below "" is the table's end.
func (s *Scan) Next() (key string, below bool) { return Start(&s.rest) }

// Start is Next for a Normalized read that has not begun.
func Start(read *model.Read) (key string, below bool) {
	switch {
	case len(read.Keys) > 0 && read.Reverse:
		return read.Keys[len(read.Keys)-1], false
	case len(read.Keys) > 0:
		return read.Keys[0], false
	case read.Reverse:
		return read.Ranges[len(read.Ranges)-1].End, true
	}
	return read.Ranges[0].Start, false
}

// Begin starts a stream over bounds, which must hold Next, and returns the read to send. Pass its rows to Take.
func (s *Scan) Begin(bounds model.Range) model.Read {
	s.stream = position{bounds: bounds}
	if read, some := s.rest.Within(bounds); some {
		return read
	}
	return s.rest // it has only an empty range, which is sent so that the table and the columns are still checked
}

// Take passes a row of the stream to the caller. It keeps back reports of progress that the caller did not ask for.
func (s *Scan) Take(row model.Row) error {
	at := &s.stream
	progress := len(row.Cells) == 0 && !row.Partial && !at.midRow
	if at.midRow = row.Partial; !row.Partial {
		at.lastKey = row.Key
		if !progress {
			at.rows++
		}
	}
	if !progress || s.rest.Progress {
		at.yieldErr = s.yield(row)
	}
	return at.yieldErr
}

// YieldErr returns the error with which the caller ended the scan, if it did.
func (s *Scan) YieldErr() error { return s.stream.yieldErr }

// Advanced reports whether the stream got past any row.
func (s *Scan) Advanced() bool { return s.stream.lastKey != "" }

// Finish records that the stream reached the end of its bounds.
func (s *Scan) Finish() {
	switch bounds := s.stream.bounds; {
	case s.rest.Reverse && bounds.Start != "":
		s.rest, s.more = s.rest.Within(model.Range{End: bounds.Start})
	case !s.rest.Reverse && bounds.End != "":
		s.rest, s.more = s.rest.Within(model.Range{Start: bounds.End})
	default:
		s.more = false
	}
	s.countRows()
}

// Resumable reports whether another stream may take over from one that broke. It would read at a later instant, which
// must happen neither inside a row nor in a OneInstant read.
func (s *Scan) Resumable() bool {
	return (!s.rest.OneInstant || !s.Advanced()) && (!s.stream.midRow || s.restart != nil)
}

// Resume drops the rows that a broken stream delivered. The scan must be Resumable.
func (s *Scan) Resume() {
	if s.stream.midRow {
		s.restart()
	}
	if s.Advanced() {
		s.rest, s.more = s.rest.Past(s.stream.lastKey)
	}
	s.countRows()
}

func (s *Scan) countRows() {
	if s.rest.Limit > 0 {
		s.rest.Limit -= s.stream.rows
		s.more = s.more && s.rest.Limit > 0
	}
}
