package region

import (
	"context"
	"slices"
	"sync"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region/raftlog"
)

// maxEntryBytes is where an entry stops taking more writes. One write can be larger.
const maxEntryBytes = 2 << 20

// proposal is one entry on its way through the log, shared by all the callers whose writes it holds.
type proposal struct {
	command *command // nil for writes
	entry   *[]byte  // from entryPool, until it is proposed
	writes  int

	at   raftlog.Point // once proposed
	done chan struct{}
	// Set before done is closed.
	results []model.WriteResult
	err     error
}

// entryPool holds buffers for entries on their way to Raft. That relies on Propose keeping a copy, as it does in 3.7.
var entryPool = sync.Pool{New: func() any { return new([]byte) }}

// newEntry returns an entry of writes whose time is not yet set.
func newEntry(writes []model.Write) *[]byte {
	entry := entryPool.Get().(*[]byte)
	if *entry = appendEntryHeader((*entry)[:0], entryWrites, 0); len(writes) > 0 {
		*entry = codec.AppendWrites(*entry, writes)
	}
	return entry
}

func recycleEntry(entry *[]byte) {
	if entry != nil && cap(*entry) <= 2*maxEntryBytes {
		entryPool.Put(entry)
	}
}

func (p *proposal) finish(err error) {
	p.err = err
	close(p.done)
}

// wait returns the proposal's outcome. A caller that gives up cannot withdraw it.
func (p *proposal) wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return outcomeUnknown(ctx.Err())
	}
}

func outcomeUnknown(cause error) error {
	// The cause is not wrapped, or a Refusal would make the error look safe to retry.
	return model.ErrOutcomeUnknown.Errorf("the write was not confirmed by a majority of its replicas and may still apply: %s", cause.Error())
}

func (p *proposal) data(writes entryKind, time int64) []byte {
	if p.command != nil {
		return append(appendEntryHeader(nil, entryCommand, time), mustJSON(p.command)...)
	}
	appendEntryHeader((*p.entry)[:0], writes, time)
	return *p.entry
}

// proposalQueue holds a replica's proposals in log order.
type proposalQueue struct {
	waiting  []*proposal // for the logWriter's next round
	inFlight []*proposal
}

func (q *proposalQueue) empty() bool { return len(q.waiting)+len(q.inFlight) == 0 }

// addWrites takes over an entry of so many writes, and joins it to the last waiting one if that has room. It returns the
// proposal, and the place of the first of these writes in it.
func (q *proposalQueue) addWrites(entry *[]byte, writes int) (p *proposal, first int) {
	if n := len(q.waiting); n > 0 && q.waiting[n-1].command == nil && len(*q.waiting[n-1].entry)+len(*entry) <= maxEntryBytes {
		p = q.waiting[n-1]
		*p.entry = append(*p.entry, (*entry)[entryHeaderBytes:]...)
		recycleEntry(entry)
	} else {
		p = q.add(nil)
		p.entry = entry
	}
	p.writes += writes
	return p, p.writes - writes
}

func (q *proposalQueue) add(command *command) *proposal {
	p := &proposal{command: command, done: make(chan struct{})}
	q.waiting = append(q.waiting, p)
	return p
}

// claim removes and returns the proposal that became the committed entry at this point, if there is one. Proposals that
// this entry proves lost get the refusal: terms never fall along a log, so none of an earlier term can follow.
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

// abandon gives up on learning the fate of the proposals in flight.
func (q *proposalQueue) abandon(cause error) {
	for _, p := range q.inFlight {
		p.finish(outcomeUnknown(cause))
	}
	q.inFlight = nil
}

// enqueue admits a request and lets place put it in the queue.
func (r *Replica) enqueue(ctx context.Context, place func(*proposalQueue) *proposal) (*proposal, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.admit(); err != nil {
		return nil, err
	}
	if r.pace.stalled() {
		return nil, r.refuse(reasonStalled)
	}
	if len(r.proposals.waiting) == 0 {
		r.host.writer.addProposer(r)
	}
	return place(&r.proposals), nil
}

// propose puts a command through the log, and returns once it is applied.
func (r *Replica) propose(ctx context.Context, command command) (*proposal, error) {
	p, err := r.enqueue(ctx, func(q *proposalQueue) *proposal { return q.add(&command) })
	if err != nil {
		return nil, err
	}
	return p, p.wait(ctx)
}

// proposeWaiting is called by the logWriter at the start of a round.
func (r *Replica) proposeWaiting() {
	now, trusted := r.host.peers.clock()
	r.drive(func() {
		g, q := r.group, &r.proposals
		r.pace.wake()
		for len(q.waiting) > 0 {
			if !trusted {
				q.refuseWaiting(r.refuse(reasonClock))
				return
			}
			p := q.waiting[0]
			p.at = raftlog.Point{Index: g.last + 1, Term: g.state.Term}
			var err error
			if data := p.data(writesKind(r.host.options.Version), now.UnixMicro()); p.command != nil && p.command.Change != nil {
				err = g.ProposeConfChange(&raftpb.ConfChange{Context: data})
			} else {
				err = g.Propose(data)
			}
			recycleEntry(p.entry)
			p.entry = nil
			if err != nil {
				q.refuseWaiting(r.refuse(reasonChanging))
				return
			}
			q.waiting, q.inFlight = slices.Delete(q.waiting, 0, 1), append(q.inFlight, p)
			r.host.counters.proposals.Add(1)
			r.drain()
		}
	})
}
