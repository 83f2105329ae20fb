package cluster

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const moveTimeout = 10 * time.Minute

// mover carries out a placement.Balancer's moves while this node leads the catalog.
type mover struct {
	host            *region.Host
	members         *membership.View
	directory       *gossip.Directory
	router          *route.Router
	electionTimeout time.Duration
	logger          *slog.Logger
	// refreshMembers reads again what the catalog says of the nodes.
	refreshMembers func(context.Context) error

	lastRun     time.Time
	upAtLastRun []region.NodeID
	regions     int // in the last plan

	mu       sync.Mutex
	balancer *placement.Balancer
}

func leadsCatalog(host *region.Host) bool {
	replica := host.Find(region.CatalogTable, region.SeekKey{})
	return replica != nil && replica.Leads()
}

func holdsCatalog(host *region.Host) bool {
	return host.Find(region.CatalogTable, region.SeekKey{}) != nil
}

// hold keeps two regions from being moved until release is called. It reports false if either is moving or held.
func (m *mover) hold(left, right uint64) (release func(), held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.balancer.Release(left, right)
	}, m.balancer.Hold(left, right)
}

// regionsPerTimeout is how many regions the planner looks through in an election timeout, while it finds nothing to do.
const regionsPerTimeout = 2000

// poll is called often. It plans once in each election timeout, or less often in a large cluster, and at once when a node has come
// or gone. Only a node with a replica of the catalog can come to lead it, so the others need not keep watch.
func (m *mover) poll(ctx context.Context) {
	if !holdsCatalog(m.host) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.balancer.Forget()
		return
	}
	up, interval := m.members.UpNodes(), m.electionTimeout*time.Duration(1+m.regions/regionsPerTimeout)
	if task.Now(ctx).Sub(m.lastRun) >= interval || !slices.Equal(up, m.upAtLastRun) {
		m.run(ctx)
		m.lastRun, m.upAtLastRun = task.Now(ctx), up
	}
}

// run makes moves until there are none to make. It plans again whenever one ends, and now and then while none does.
func (m *mover) run(ctx context.Context) {
	moves := task.NewGroup(context.WithoutCancel(ctx))
	defer moves.Close()
	ended := make(chan struct{}, 1)
	for {
		for _, move := range m.plan(ctx) {
			moves.Go(func() {
				m.finish(ctx, move, m.make(ctx, move))
				select {
				case ended <- struct{}{}:
				default:
				}
			})
		}
		if moves.Running() == 0 && len(ended) == 0 {
			return
		}
		wait, cancel := task.WithTimeout(moves.Context(), m.electionTimeout)
		_ = task.Wait(wait, ended) // either way it is time to plan
		cancel()
	}
}

func (m *mover) finish(ctx context.Context, move placement.Move, err error) {
	if err != nil {
		m.logger.Debug("a move failed", "region", move.Region.ID, "error", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.balancer.Done(task.Now(ctx), move.Region.ID, err == nil)
}

func (m *mover) plan(ctx context.Context) []placement.Move {
	leads := ctx.Err() == nil && leadsCatalog(m.host) && m.refreshMembers(ctx) == nil && m.members.PolicyTrusted()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !leads {
		m.balancer.Observe(task.Now(ctx), m.members.Placement())
		return nil
	}
	regions := m.directory.All()
	m.regions = len(regions)
	return m.balancer.Plan(task.Now(ctx), m.members.Placement(), regions, m.members.Policy())
}

func (m *mover) make(ctx context.Context, move placement.Move) error {
	ctx, cancel := task.WithTimeout(ctx, moveTimeout)
	defer cancel()
	hint := move.Region
	for _, step := range move.Steps() {
		command := peer.Command{Op: peer.OpChangeMembers, Table: hint.Table, Range: model.Only(hint.Range.Start), Change: step}
		if step.Kind == "" {
			command.Op = peer.OpTransferLead
		}
		if err := m.take(ctx, command); err != nil {
			m.router.Inquire(ctx, hint.Table, region.SeekKey{Key: hint.Range.Start}, hint.Leader)
			return err
		}
	}
	if len(move.Add) > 0 || move.Remove != 0 {
		m.logger.Info("moved a region", "region", hint.ID, "added", move.Add, "removed", move.Remove)
	}
	return nil
}

// take runs one step. It gives up on refusals much sooner than a request does, so that one region cannot hold up the rest.
func (m *mover) take(ctx context.Context, command peer.Command) error {
	backoff := retry.Backoff{Patience: m.electionTimeout / 2}
	for {
		to, err := m.router.Locate(&model.Table{ID: command.Table}, region.SeekKey{Key: command.Range.Start})
		if err == nil {
			_, err = m.router.Ask(ctx, to.Node, command)
		}
		if !peer.Refused(err) {
			return err
		}
		if err := backoff.Pause(ctx, err); err != nil {
			return err
		}
	}
}
