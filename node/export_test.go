package node

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// CatalogVoters returns the number of the catalog's voters, as far as this node has heard.
func (n *Node) CatalogVoters() int {
	hint, _ := n.endpoint.Directory.Find(region.CatalogTable, region.SeekKey{})
	return len(hint.Voters())
}

// ForgetInCatalog removes a table's record and nothing else, as if this node's catalog had never heard of it.
func (n *Node) ForgetInCatalog(ctx context.Context, name string) error {
	record, err := n.services.Tables.Get(ctx, name)
	if err == nil {
		_, err = n.services.Tables.Swap(ctx, name, record, nil)
	}
	return err
}

// PauseBalancers keeps nodes from planning moves until the returned function is called.
func PauseBalancers(nodes []*Node) (resume func()) {
	for _, n := range nodes {
		n.moves.Close()
	}
	return func() {
		for _, n := range nodes {
			n.startMoves()
		}
	}
}

func (n *Node) cachedSchema(table string) *model.Table {
	schema, _ := n.services.Tables.Cached(context.Background(), table)
	return schema
}

// ChangeMembers takes one step for another node in a table's first region, which this node leads.
func (n *Node) ChangeMembers(ctx context.Context, table string, kind region.ChangeKind, other *Node) error {
	replica := n.host.Find(n.cachedSchema(table).ID, region.SeekKey{})
	return replica.ChangeMembers(ctx, region.Change{Kind: kind, Node: other.members.Self(), Generation: replica.Descriptor().Generation})
}

// SendAddLearner sends the first step of a move of a table's first region to its leader.
func (n *Node) SendAddLearner(ctx context.Context, table string, to *Node) error {
	step := region.Change{Kind: region.AddLearner, Node: to.members.Self(), Generation: 1}
	_, err := n.services.Router.CommandAt(ctx, n.cachedSchema(table), region.SeekKey{}, peer.Command{Op: peer.OpChangeMembers, Change: step})
	return err
}

// DestroyRemovedReplicas runs that chore now, with another node's news of a table.
func (n *Node) DestroyRemovedReplicas(ctx context.Context, table string, informant *Node) error {
	list := peer.Command{Op: peer.OpList, Table: informant.cachedSchema(table).ID}
	if _, err := n.services.Router.Ask(ctx, informant.members.Self(), list); err != nil {
		return err
	}
	return n.services.DestroyRemovedReplicas(ctx)
}

// BootstrapLate returns a call that creates a region of a table which this node has not heard of, as a delayed message would.
func (n *Node) BootstrapLate(table string) func() error {
	schema := *n.cachedSchema(table)
	unheardOf := region.NewDescriptor(schema.ID+1000, schema.ID, model.Range{}, []region.NodeID{n.members.Self()})
	return func() error { return n.host.Bootstrap(schema, []region.Descriptor{unheardOf}) }
}

// SplitSender returns a call that sends one and the same command to split a table, as a retry after a lost reply does.
func (n *Node) SplitSender(table, key string) func(context.Context) error {
	schema, command := n.cachedSchema(table), peer.Command{Op: peer.OpSplit, Range: model.Only(key)}
	return func(ctx context.Context) error { return n.services.Router.Command(ctx, schema, command, nil) }
}

// StoredProgress returns the progress of a node, this one or another, as this one has stored it.
func (n *Node) StoredProgress(of *Node) uint64 {
	if of == n {
		return n.dir.identity.Get().Progress
	}
	return n.dir.identity.Get().Heard[of.members.Self()]
}

// StaleWriter returns a call that writes with the schema that this node has cached now, as it would if it heard no more news.
func (n *Node) StaleWriter(table string) func(context.Context, model.Write) error {
	schema := n.cachedSchema(table)
	return func(ctx context.Context, write model.Write) error {
		results := make([]model.WriteResult, 1)
		n.services.Router.Write(ctx, schema, []model.Write{write}, results)
		return results[0].Err
	}
}

// KeepHistories runs that chore now, and the one that drops temporary tables.
func (n *Node) KeepHistories(ctx context.Context) error {
	records, err := n.services.Tables.All(ctx)
	return errors.Join(err, n.services.Store.DropExpired(ctx, records), n.services.Store.KeepHistories(ctx))
}
