package region

// A clone is made by a cut: one entry in the log of each region of its source, at which every replica starts a replica of the
// clone from its own files. The entries must describe one instant, so the leaders first pause their proposals.
//
// Take regions A and B, and a client that writes to A, waits for the answer, and then writes to B. If A's entry came before the
// first write and B's after the second, the clone would have the second without the first. But no entry is proposed until both
// leaders have paused, and each goes ahead of the writes that have waited since. So whatever the clone has was proposed before
// that moment, and whatever was acknowledged by then is in it.
//
// Each entry also sets its region's clock to one time, later than any that the regions had reached. So the clone has just the
// changes with timestamps up to that time, however far apart the leaders' clocks are.
//
// A pause lives only in the leader's memory, and ends as soon as the entry is queued, so it lasts for two calls and no sync. It
// also ends by itself after a short time. Nothing is trusted to have held: the entry names the term, the generation and the
// schema under which the pause began, and is declined if any has changed or its time has passed.
// The clone's maker then starts again.

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// cutCommand is the body of an entryCut.
type cutCommand struct {
	Term          uint64 `json:"term"`
	Generation    uint64 `json:"generation"`
	SchemaVersion uint64 `json:"schema_version"`
	Time          int64  `json:"time"`
	// These are the clone's.
	Schema model.Table `json:"schema"`
	Region Descriptor  `json:"region"`
}

// pauses holds back a leader's waiting proposals. It maps the id of each clone that is being cut to the term of its pause.
type pauses map[uint64]uint64

// CloneOf describes a clone's region that has the keys and the voters of a source's. The source's leader stands first.
func CloneOf(source *Descriptor, leader NodeID, id, table uint64) Descriptor {
	others := slices.DeleteFunc(source.Voters(), func(node NodeID) bool { return node == leader })
	return NewDescriptor(id, table, source.Range, append([]NodeID{leader}, others...))
}

// Pause holds back the proposals of some regions that this node leads, until Cut is called for the clone or the time is up.
// It returns a time that their clocks should not reach meanwhile. After an error none is paused.
func (h *Host) Pause(clone uint64, regions []Descriptor, limit time.Duration) (unreached int64, err error) {
	replicas, err := h.replicasOf(regions)
	if err != nil {
		return 0, err
	}
	if len(regions) > 0 && !h.peers.clockTrusted() { // its time would become that of the other leaders' regions too
		return 0, &Refusal{Region: regions[0].ID, Reason: reasonClock}
	}
	resume := func() {
		for _, r := range replicas {
			r.driver.locked(func() { r.driver.resumeLocked(clone) })
		}
	}
	for _, r := range replicas {
		steps, err := r.driver.pause(clone)
		if err != nil {
			resume()
			return 0, err
		}
		unreached = max(unreached, max(r.tree.Clock(), h.Now().UnixMicro())+steps+1)
	}
	h.tasks.Go(func() {
		_ = h.scheduler.Sleep(h.tasks.Context(), limit)
		resume()
	})
	return unreached, nil
}

// Resume ends the pauses for a clone whose cut is called off.
func (h *Host) Resume(clone, table uint64) {
	for _, r := range h.TableReplicas(table) {
		r.driver.locked(func() { r.driver.resumeLocked(clone) })
	}
}

func (h *Host) replicasOf(regions []Descriptor) ([]*Replica, error) {
	replicas := make([]*Replica, len(regions))
	for i, d := range regions {
		if replicas[i] = h.replicas.get(d.ID); replicas[i] == nil || replicas[i].Descriptor().Generation != d.Generation {
			return nil, &Refusal{Region: d.ID, Reason: reasonMoved}
		}
	}
	return replicas, nil
}

// pause returns how many microseconds the entries in flight can add to the clock.
func (d *driver) pause(clone uint64) (steps int64, err error) {
	d.locked(func() {
		c := d.consensus
		if err = d.admitLocked(); err == nil {
			if c.pauses == nil {
				c.pauses = pauses{}
			}
			c.pauses[clone] = c.group.state.Term
		}
		for _, p := range c.proposals.inFlight {
			steps += int64(p.writes) + 1
		}
	})
	return steps, err
}

func (d *driver) resumeLocked(clone uint64) {
	c := d.consensus
	if _, paused := c.pauses[clone]; paused {
		if delete(c.pauses, clone); c.proposals.next() != nil {
			d.wantRound()
		}
	}
}

// Cut describes the part of a cut that one leader takes.
type Cut struct {
	Regions       []Descriptor // as they were paused
	SchemaVersion uint64       // that they must have
	Time          int64        // the latest that Pause returned on any node
	Clone         model.Table
	FirstRegion   uint64 // the clone's regions get consecutive ids from here
}

// Cut ends a Pause with the entries that clone its regions, and returns once this node has its replicas of the clone. After an
// error the clone may exist in part.
func (h *Host) Cut(ctx context.Context, cut Cut) error {
	replicas, err := h.replicasOf(cut.Regions)
	if err != nil {
		h.Resume(cut.Clone.ID, cut.Regions[0].Table)
		return err
	}
	proposals, errs := make([]*proposal, len(replicas)), make([]error, len(replicas))
	for i, r := range replicas {
		proposals[i], errs[i] = r.driver.queueCut(cutCommand{
			Generation: cut.Regions[i].Generation, SchemaVersion: cut.SchemaVersion, Time: cut.Time, Schema: cut.Clone,
			Region: CloneOf(&cut.Regions[i], h.options.Node, cut.FirstRegion+uint64(i), cut.Clone.ID),
		})
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for i, p := range proposals {
		if err := h.scheduler.Wait(ctx, p.done); err != nil {
			return err
		} else if p.err != nil {
			return p.err
		}
		if err := h.scheduler.Wait(ctx, p.clone.done); err != nil {
			return err
		} else if p.clone.err != nil {
			return replicas[i].refuseIfMoved(p.clone.err)
		}
	}
	return nil
}

// queueCut puts a cut ahead of the proposals that its pause has held back, and lets them go.
func (d *driver) queueCut(command cutCommand) (p *proposal, err error) {
	d.locked(func() {
		c, clone := d.consensus, command.Schema.ID
		defer d.resumeLocked(clone)
		if err = d.admitLocked(); err != nil {
			return
		}
		if command.Term = c.pauses[clone]; command.Term == 0 {
			err = c.refuse(reasonPauseOver)
			return
		}
		body := newDraft()
		body.data = append(body.data, mustJSON(command)...)
		p = c.proposals.addFirst(entryCut, body)
	})
	return p, err
}

func (m *stateMachine) applyCut(at lsm.Position, term uint64, body []byte) (outcome, error) {
	var c cutCommand
	if err := json.Unmarshal(body, &c); err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	if c.Term != term || c.Generation != m.Descriptor().Generation || c.SchemaVersion != m.tree.Schema().Version || c.Time <= m.tree.Clock() {
		return m.decline(at.Index, reasonPauseOver)
	}
	at.Time = c.Time
	cut, err := m.tree.Cut(at, model.Temporary(c.Schema.Name))
	if err != nil {
		return outcome{}, err
	}
	return outcome{clone: m.clone(m.region, cut, &c)}, nil
}

// cloning is the making of one replica of a clone, which waits for a flush while its source goes on.
//
// It is not tied to the source's manifest. If a crash comes between the two, the cut is replayed or else this node has no such
// replica. It then gets a snapshot, like any member that is missing. A clone is made known only once its regions have leaders,
// so a majority of each has been stored by then.
type cloning struct {
	done chan struct{}
	err  error // set before done is closed
}

// startCloning takes over a cut.
func (h *Host) startCloning(source uint64, cut *lsm.Cut, c *cutCommand) *cloning {
	work := &cloning{done: make(chan struct{})}
	h.cloning.Store(c.Region.ID, true)
	finish := func(err error) {
		cut.Close()
		h.cloning.Delete(c.Region.ID)
		work.err = err
		close(work.done)
	}
	started := h.tasks.Go(func() {
		manifest, err := cut.Manifest(h.tasks.Context(), c.Schema)
		if err = cmp.Or(err, h.deriving(source, &c.Region)); err == nil {
			err = cmp.Or(h.found([]storedReplica{{Manifest: manifest, descriptor: c.Region}}), h.deriving(source, &c.Region))
		}
		finish(err)
	})
	if !started {
		finish(errClosed)
	}
	return work
}

// CheckName refuses a request that found the table by a name which it had before its last rename. See model.Table.Renames.
func (r *Replica) CheckName(ctx context.Context, renames uint16) error {
	if !r.current.Load() && !r.host.options.StaleReads { // the rename may be among the entries that it has yet to apply
		if err := r.driver.confirmLead(ctx); err != nil {
			return err
		}
	}
	if int16(r.tree.Schema().Renames-renames) > 0 {
		return r.refuse(reasonRenamed)
	}
	return nil
}
