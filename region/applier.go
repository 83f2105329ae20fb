package region

import (
	"context"
	"fmt"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/region/raftlog"
)

// applier feeds committed entries to the state machine, and answers their proposers. Applying may read the disk, so it has
// a goroutine of its own, which exists only while there is work.
type applier struct {
	driver        *driver
	machine       *stateMachine
	retention     *retention
	waitForMemory func(context.Context) error
	salvage       bool // see Options

	// Under the driver's lock.
	queue   []*raftpb.Message
	running bool
}

// add queues the entries of a message from Raft. The driver's lock is held.
func (a *applier) add(message *raftpb.Message) {
	a.queue = append(a.queue, message)
	if !a.running {
		a.running = a.driver.tasks.Go(a.run)
	}
}

func (a *applier) run() {
	for message := a.next(); message != nil; message = a.next() {
		for _, entry := range message.Entries {
			if !a.applyAndAnswer(entry) {
				return
			}
		}
		a.driver.run(func() { a.driver.consensus.deliver(message.Responses) })
	}
}

func (a *applier) next() (message *raftpb.Message) {
	a.driver.locked(func() {
		if a.running = len(a.queue) > 0 && a.driver.stopped == nil; a.running {
			message = a.queue[0]
			a.queue[0], a.queue = nil, a.queue[1:]
		}
	})
	return message
}

// applyAndAnswer reports false if the replica has stopped.
func (a *applier) applyAndAnswer(entry *raftpb.Entry) bool {
	d, c, ctx := a.driver, a.driver.consensus, a.driver.tasks.Context()
	at := raftlog.Point{Index: entry.GetIndex(), Term: entry.GetTerm()}
	var p *proposal
	d.locked(func() { p = c.proposals.claim(at, c.refuseAsFollower) })

	var result outcome
	err := ctx.Err()
	// A leader's writers have waited for memory already. Followers and replays are slowed here.
	if err == nil && p == nil && holdsWrites(entry) {
		err = a.waitForMemory(ctx)
	}
	if err == nil {
		result, err = a.machine.apply(entry, p != nil || a.salvage)
	}
	if err != nil {
		err = fmt.Errorf("entry %d of region %d cannot be applied: %w", at.Index, c.region, err)
		if ctx.Err() == nil {
			d.fail(err)
		}
		if p != nil {
			d.locked(func() { p.finish(c.proposals.unanswered(err)) })
		}
		return false
	}
	d.scheduler.Interleave()
	d.run(func() {
		a.retention.noteApplied(len(entry.Data))
		c.applied(at)
	})
	if p != nil {
		p.results, p.clone = result.results, result.clone
		p.finish(result.refusal)
	}
	return true
}
