package node

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const (
	movesAtOnce = 16
	moveTimeout = 10 * time.Minute
)

// balancer carries out placement's moves. Only the one on the catalog's leader acts. Two that overlap do no harm, as each
// step names the generation of the region that it was planned for.
type balancer struct {
	node      *Node
	lastUp    map[region.NodeID]time.Time
	restUntil map[uint64]time.Time // regions whose last move failed

	lastRun     time.Time
	upAtLastRun []region.NodeID
}

func newBalancer(node *Node) *balancer {
	return &balancer{node: node, lastUp: map[region.NodeID]time.Time{}, restUntil: map[uint64]time.Time{}}
}

func (n *Node) leadsCatalog() bool {
	replica := n.host.Find(region.CatalogTable, region.Spot{})
	return replica != nil && replica.Leads()
}

// poll runs now and then, and at once when a node has come or gone.
func (b *balancer) poll(ctx context.Context) {
	up := b.node.cluster.upNodes()
	if time.Since(b.lastRun) >= b.node.options.ElectionTimeout || !slices.Equal(up, b.upAtLastRun) {
		b.run(ctx)
		b.lastRun, b.upAtLastRun = time.Now(), up
	}
}

// run makes moves until there are none to make. It plans again whenever one ends, and now and then while none does.
func (b *balancer) run(ctx context.Context) {
	type outcome struct {
		region uint64
		err    error
	}
	o := &b.node.options
	running, ended := map[uint64]placement.Move{}, make(chan outcome, movesAtOnce)
	for {
		for _, move := range b.plan(ctx, running) {
			running[move.Region.ID] = move
			go func() { ended <- outcome{move.Region.ID, b.make(ctx, move)} }()
		}
		if len(running) == 0 {
			return
		}
		for more := true; more; more = len(ended) > 0 {
			select {
			case <-time.After(o.ElectionTimeout):
			case end := <-ended:
				if delete(running, end.region); end.err != nil {
					b.restUntil[end.region] = time.Now().Add(o.ElectionTimeout)
					o.Logger.Debug("a move failed", "region", end.region, "error", end.err)
				}
			}
		}
	}
}

// plan returns the moves to start beside those that are running.
func (b *balancer) plan(ctx context.Context, running map[uint64]placement.Move) []placement.Move {
	n := b.node
	dead := b.longDead()
	if ctx.Err() != nil || !n.leadsCatalog() || n.readNodeStates(ctx) != nil {
		return nil
	}
	maps.DeleteFunc(b.restUntil, func(_ uint64, until time.Time) bool { return time.Now().After(until) })
	regions := slices.DeleteFunc(n.cluster.directory.All(), func(hint region.Hint) bool { return running[hint.ID].Region.ID != 0 })
	picture := placement.NewCluster(n.placementNodes(dead), regions, n.options.Replicas)
	for _, move := range running {
		picture.Expect(move)
	}
	return picture.Plan(movesAtOnce-len(running), func(id uint64) bool { return !b.restUntil[id].IsZero() })
}

// longDead returns the nodes that this one has not heard from for the DeadAfter setting.
func (b *balancer) longDead() map[region.NodeID]bool {
	dead := map[region.NodeID]bool{}
	for _, member := range b.node.cluster.members() {
		if b.lastUp[member.ID].IsZero() || b.node.cluster.peers.Up(member.ID) {
			b.lastUp[member.ID] = time.Now()
		}
		dead[member.ID] = time.Since(b.lastUp[member.ID]) > b.node.options.DeadAfter
	}
	return dead
}

func (b *balancer) make(ctx context.Context, move placement.Move) error {
	ctx, cancel := context.WithTimeout(ctx, moveTimeout)
	defer cancel()
	var steps []region.Change
	for _, kind := range []region.ChangeKind{region.AddLearner, region.Promote} {
		for _, node := range move.Add {
			steps = append(steps, region.Change{Kind: kind, Node: node})
		}
	}
	if move.Lead != 0 {
		steps = append(steps, region.Change{Node: move.Lead})
	}
	if move.Remove != 0 {
		steps = append(steps, region.Change{Kind: region.Remove, Node: move.Remove})
	}
	hint, router := move.Region, b.node.router
	table := &model.Table{ID: hint.Table}
	command := peer.Command{Table: hint.Table, Range: model.Only(hint.Range.Start)}
	generation := hint.Generation
	for _, step := range steps {
		command.Op, command.Change = peer.OpTransferLead, step
		if step.Kind != "" {
			command.Op, command.Change.Generation = peer.OpChangeMembers, generation
			generation++
		}
		if err := b.take(ctx, table, command); err != nil {
			router.inquire(ctx, hint.Table, region.Spot{Key: hint.Range.Start}, hint.Leader)
			return err
		}
	}
	if len(move.Add) > 0 || move.Remove != 0 {
		b.node.options.Logger.Info("moved a region", "region", hint.ID, "added", move.Add, "removed", move.Remove)
	}
	return nil
}

// take runs one step. It gives up on refusals much sooner than a request does, so that one region cannot hold up the rest.
func (b *balancer) take(ctx context.Context, table *model.Table, command peer.Command) error {
	router := b.node.router
	retry := retrier{patience: b.node.options.ElectionTimeout / 2}
	for {
		to, err := router.locate(table, region.Spot{Key: command.Range.Start})
		if err == nil {
			_, err = router.ask(ctx, to.node, command)
		}
		if !refused(err) {
			return err
		}
		if err := retry.pause(ctx, err); err != nil {
			return err
		}
	}
}
