package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// endpoint is a server's place on the network. It stands in for package peer's links and for memberlist.
type endpoint struct{ *server }

// start begins the beats, and the exchanges that repair lost gossip.
func (e endpoint) start() {
	e.beat()
	e.tasks.Go(func() {
		for task.Sleep(e.tasks.Context(), electionTimeout/10*time.Duration(peer.BeatStride(len(e.known)))) == nil {
			e.beat()
		}
	})
	for _, member := range e.known {
		e.exchange(member.ID)
	}
	e.tasks.Every(2*electionTimeout, func(context.Context) {
		if len(e.known) > 0 {
			e.exchange(pick(e.sim.random, e.known).ID)
		}
	})
}

// beat takes no time, since an event for each would be most of a run.
func (e endpoint) beat() {
	for _, member := range e.known {
		if target := e.sim.network.reach(e.server, member.ID); target != nil && target != e.server {
			target.beats++
			target.host.Peers().Heard(e.id, e.process.Now())
			target.host.Peers().SetDiskFull(e.id, e.host.Peers().DiskFull(e.id))
		}
	}
}

// disconnect breaks the server's connections, as the end of a process does and a loss of power does not.
func (e endpoint) disconnect() {
	for _, member := range e.known {
		e.sim.network.send(e.server, member.ID, func(target *server) { target.host.Peers().Lost(e.id) })
	}
}

// exchange has each of two nodes send the other its digest, and get back the hints that differ.
func (e endpoint) exchange(with region.NodeID) {
	tell := func(from *server, to region.NodeID, then func(*server)) {
		members, digest := from.roster.Members(), from.directory.Digest()
		e.sim.network.send(from, to, func(target *server) {
			target.roster.Learn(members...)
			endpoint{target}.gossip(from.id, target.directory.Differences(digest))
			then(target)
		})
	}
	tell(e.server, with, func(target *server) { tell(target, e.id, func(*server) {}) })
}

func (e endpoint) gossip(to region.NodeID, hints []region.Hint) {
	if len(hints) > 0 {
		e.sim.network.send(e.server, to, func(target *server) {
			target.hints += len(hints)
			target.directory.Learn(hints...)
		})
	}
}

// announce gathers changes for a moment, as gossip's outboxes do.
func (e endpoint) announce(hint region.Hint) {
	if e.directory.Learn(hint); e.online() {
		e.sim.checkAnnouncement(hint)
	}
	if e.outbox = append(e.outbox, hint); len(e.outbox) == 1 {
		e.process.after(between(e.sim.random, 0, 20*time.Millisecond), func() {
			for _, member := range e.known {
				e.gossip(member.ID, e.outbox)
			}
			e.outbox = nil
		})
	}
}

// Send implements region.Transport.
func (e endpoint) Send(to region.NodeID, envelope region.Envelope) bool {
	m := envelope.Message
	if !e.online() {
		return false
	}
	e.sim.checkMessage(envelope)
	e.sim.ambush(e.server, envelope)
	if len(m.Entries) > 0 { // the receiver's log may append to the slice
		envelope.Message = &raftpb.Message{
			Type: m.Type, To: m.To, From: m.From, Term: m.Term, LogTerm: m.LogTerm, Index: m.Index, Commit: m.Commit, Entries: slices.Clone(m.Entries),
		}
	}
	e.sim.network.send(e.server, to, func(target *server) {
		if e.sim.tracing() {
			e.sim.tracef("%s>%s region %d: %s %d>%d term=%d index=%d commit=%d entries=%d reject=%t notice=%d", e, target, envelope.Region,
				m.GetType(), m.GetFrom(), m.GetTo(), m.GetTerm(), m.GetIndex(), m.GetCommit(), len(m.Entries), m.GetReject(), envelope.Notice)
		}
		target.host.Receive(e.id, envelope)
	})
	return true
}

// SendSnapshot implements region.Transport.
func (e endpoint) SendSnapshot(ctx context.Context, to region.NodeID, header []byte, files io.WriterTo) error {
	var stream bytes.Buffer
	if _, err := files.WriteTo(&stream); err != nil {
		return err
	}
	return link{e.server, to}.call(ctx, true, func(_ context.Context, target *server) error {
		err := target.host.ReceiveSnapshot(header, &stream)
		if e.sim.tracef("%s>%s snapshot: %v", e, target, err); err == nil {
			e.sim.stats["snapshots"]++
		}
		return err
	})
}

func (e endpoint) link(to region.NodeID) (peer.Service, error) {
	if to == 0 || !e.host.Peers().Up(to) || e.roster.Removed(to) {
		return nil, model.ErrUnavailable.Errorf("node %s cannot be reached", to)
	}
	return link{e.server, to}, nil
}

// link is the peer.Service of another node.
type link struct {
	from *server
	to   region.NodeID
}

// call returns serve's error. With no answer, a call that is safe to repeat is refused, and any other has an unknown outcome.
func (l link) call(ctx context.Context, repeatable bool, serve func(context.Context, *server) error) error {
	var served error
	err := l.from.sim.network.call(ctx, l.from, l.to, func(ctx context.Context, target *server) { served = serve(ctx, target) })
	switch {
	case err == nil:
		return served
	case !repeatable:
		return model.ErrOutcomeUnknown.Errorf("node %s did not answer", l.to)
	case errors.Is(err, errNoAnswer):
		return model.ErrUnavailable.Errorf("node %s stopped answering", l.to)
	}
	return err
}

func (l link) Write(ctx context.Context, table uint64, writes []model.Write, results []model.WriteResult) {
	answers := make([]model.WriteResult, len(writes))
	err := l.call(ctx, false, func(ctx context.Context, target *server) error {
		target.services.Local.Write(ctx, table, writes, answers)
		return nil
	})
	for i := range results {
		if results[i] = answers[i]; err != nil {
			results[i] = model.WriteResult{Err: err}
		}
	}
}

func (l link) Read(ctx context.Context, table uint64, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	var rows []model.Row
	err := l.call(ctx, true, func(ctx context.Context, target *server) error {
		_, err := target.services.Local.Read(ctx, table, read, func(row model.Row) error {
			row.Cells = slices.Clone(row.Cells)
			rows = append(rows, row)
			return nil
		})
		return err
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		err = yield(rows[i])
	}
	return model.ReadStats{}, err
}

func (l link) Query(context.Context, uint64, model.Range, []byte, func([]byte) error) error {
	return model.ErrInvalid.Errorf("queries run on real goroutines, so they cannot be simulated")
}

func (l link) Do(ctx context.Context, command peer.Command) (peer.Reply, error) {
	var reply peer.Reply
	err := l.call(ctx, command.Op != peer.OpDeleteRange, func(ctx context.Context, target *server) (err error) {
		reply, err = target.services.Local.Do(ctx, command)
		return err
	})
	if err != nil {
		return peer.Reply{}, err
	}
	return reply, nil
}
