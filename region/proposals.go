package region

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region/raftlog"
)

// maxEntryBytes is where an entry stops taking more writes. One write can be larger.
const maxEntryBytes = 2 << 20

// proposal is one entry on its way through the log, shared by all the callers whose writes it holds.
type proposal struct {
	kind           entryKind // entryWrites for writes of any version
	draft          *draft    // until it is proposed
	writes         int
	changesMembers bool

	at   raftlog.Point // once proposed
	done chan struct{}
	// Set before done is closed.
	results []model.WriteResult
	clone   *cloning
	err     error
}

// draft is scratch space in which an entry is put together: room for its header, and then its body.
type draft struct{ data []byte }

var draftPool = sync.Pool{New: func() any { return new(draft) }}

func newDraft() *draft {
	d := draftPool.Get().(*draft)
	d.data = appendEntryHeader(d.data[:0], 0, 0)
	return d
}

func draftWrites(writes []model.Write) *draft {
	d := newDraft()
	if len(writes) > 0 {
		d.data = codec.AppendWrites(d.data, writes)
	}
	return d
}

func (d *draft) pooled() bool { return cap(d.data) <= 2*maxEntryBytes }

func (d *draft) release() {
	if d.pooled() {
		draftPool.Put(d)
	}
}

// entryStamp is what an entry is given at the moment that it is proposed.
type entryStamp struct {
	time   int64     // in microseconds
	writes entryKind // the kind that writes take
}

// takeData returns the finished entry, in memory that nothing changes afterwards. Raft may keep what it is given, and
// the memtable then keeps its large values.
func (p *proposal) takeData(stamp entryStamp) []byte {
	kind := p.kind
	if kind == entryWrites {
		kind = stamp.writes
	}
	data := p.draft.data
	if p.draft.pooled() {
		data = bytes.Clone(data)
	}
	appendEntryHeader(data[:0], kind, stamp.time)
	p.draft.release()
	p.draft = nil
	return data
}

func (p *proposal) finish(err error) {
	p.err = err
	close(p.done)
}

func outcomeUnknown(cause error) error {
	// The cause is not wrapped, or a Refusal would make the error look safe to retry.
	return model.ErrOutcomeUnknown.Errorf("the write was not confirmed by a majority of its replicas and may still apply: %s", cause.Error())
}

// proposalQueue holds a replica's proposals in log order. Each ends in one of three ways: it is claimed by its committed
// entry, it is refused because it can never commit, or it is abandoned with an unknown outcome.
type proposalQueue struct {
	waiting       []*proposal // for the logWriter's next round
	inFlight      []*proposal
	orphanedTicks int // since this replica stopped leading with proposals in flight

	// void, if not nil, refuses what is in flight when the replica stops. It is set once no later entry can change the region.
	void error
}

func (q *proposalQueue) empty() bool { return len(q.waiting)+len(q.inFlight) == 0 }

// addWrites takes over a draft of so many writes, and joins it to the last waiting one if that has room. It returns the
// proposal, and the place of the first of these writes in it.
func (q *proposalQueue) addWrites(d *draft, writes int) (p *proposal, first int) {
	if n := len(q.waiting); n > 0 && q.waiting[n-1].kind == entryWrites && len(q.waiting[n-1].draft.data)+len(d.data) <= maxEntryBytes {
		p = q.waiting[n-1]
		p.draft.data = append(p.draft.data, d.data[entryHeaderBytes:]...)
		d.release()
	} else {
		p = q.add(entryWrites, d)
	}
	p.writes += writes
	return p, p.writes - writes
}

func (q *proposalQueue) addCommand(c *command) *proposal {
	d := newDraft()
	d.data = append(d.data, mustJSON(c)...)
	p := q.add(entryCommand, d)
	p.changesMembers = c.Change != nil
	return p
}

func (q *proposalQueue) add(kind entryKind, d *draft) *proposal {
	p := &proposal{kind: kind, draft: d, done: make(chan struct{})}
	q.waiting = append(q.waiting, p)
	return p
}

// addFirst is add for a proposal that goes ahead of those that are waiting.
func (q *proposalQueue) addFirst(kind entryKind, d *draft) *proposal {
	p := q.add(kind, d)
	q.waiting = slices.Insert(q.waiting[:len(q.waiting)-1], 0, p)
	return p
}

// next returns the first waiting proposal, or nil.
func (q *proposalQueue) next() *proposal {
	if len(q.waiting) == 0 {
		return nil
	}
	return q.waiting[0]
}

// launch notes that Raft has taken the next proposal.
func (q *proposalQueue) launch() {
	q.inFlight = append(q.inFlight, q.waiting[0])
	q.waiting = slices.Delete(q.waiting, 0, 1)
}

// claim removes and returns the proposal that became the committed entry at this point, if there is one. Proposals that
// this entry proves lost get the refusal: terms never fall along a log, so none of an earlier term can follow.
//
// With proposals at 6 and 9 in term 2, an entry that commits at 6 in term 3 refuses both.
func (q *proposalQueue) claim(at raftlog.Point, refusal func() error) *proposal {
	for len(q.inFlight) > 0 {
		p := q.inFlight[0]
		if p.at.Index > at.Index && p.at.Term >= at.Term {
			break
		}
		q.inFlight = slices.Delete(q.inFlight, 0, 1)
		if p.at == at {
			return p
		}
		p.finish(refusal())
	}
	return nil
}

func (q *proposalQueue) refuseWaiting(refusal error) {
	for _, p := range q.waiting {
		p.finish(refusal)
	}
	q.waiting = nil
}

// refuseIf refuses some of the waiting proposals.
func (q *proposalQueue) refuseIf(refusal error, unwanted func(*proposal) bool) {
	q.waiting = slices.DeleteFunc(q.waiting, func(p *proposal) bool {
		if unwanted(p) {
			p.finish(refusal)
		}
		return unwanted(p)
	})
}

// tickOrphaned counts a tick at which the replica does not lead, and reports whether its proposals have waited too long.
func (q *proposalQueue) tickOrphaned() bool {
	if q.orphanedTicks++; q.empty() {
		q.orphanedTicks = 0
	}
	return q.orphanedTicks > orphanTicks
}

// abandon gives up on learning the fate of the proposals in flight.
func (q *proposalQueue) abandon(cause error) {
	for _, p := range q.inFlight {
		p.finish(q.unanswered(cause))
	}
	q.inFlight = nil
}

// unanswered returns the error for a proposal that this replica will not apply.
func (q *proposalQueue) unanswered(cause error) error { return cmp.Or(q.void, outcomeUnknown(cause)) }
