package route

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

var table = &model.Table{Name: "t", ID: 2}

// fakeCluster has one region on nodes 2, 3 and 4. The router, on node 1, begins by thinking that node 2 leads it.
type fakeCluster struct {
	leader region.NodeID
	up     []region.NodeID
	rows   []string
	// breakAfter makes the leader hand over to node 3 once it has sent this many rows, if it is positive.
	breakAfter int
	writeErr   error
	writes     int
}

func (c *fakeCluster) hint(leader region.NodeID) region.Hint {
	return region.Hint{Descriptor: region.NewDescriptor(3, table.ID, model.Range{}, []region.NodeID{2, 3, 4}), Leader: leader, Term: uint64(leader)}
}

func (c *fakeCluster) router() *Router {
	directory := gossip.NewDirectory()
	directory.Learn(c.hint(2))
	return New(Options{
		Self: 1, Nodes: c, Directory: directory, ElectionTimeout: time.Second,
		Replica:    func(uint64, region.SeekKey) *region.Replica { return nil },
		CheckTable: func(context.Context, *model.Table) error { return nil },
	})
}

func (c *fakeCluster) UpNodes() []region.NodeID             { return c.up }
func (c *fakeCluster) Majority([]region.NodeID) (int, bool) { return len(c.up), len(c.up) > 1 }
func (c *fakeCluster) CheckMember() error                   { return nil }
func (c *fakeCluster) Remote(node region.NodeID) (peer.Service, error) {
	if !slices.Contains(c.up, node) {
		return nil, model.ErrUnavailable
	}
	return fakeNode{cluster: c, id: node}, nil
}

type fakeNode struct {
	peer.Service
	cluster *fakeCluster
	id      region.NodeID
}

func (n fakeNode) Do(context.Context, peer.Command) (peer.Reply, error) {
	return peer.Reply{Hints: []region.Hint{n.cluster.hint(n.cluster.leader)}}, nil
}

func (n fakeNode) Write(_ context.Context, _ uint64, _ []model.Write, results []model.WriteResult) {
	if results[0].Err = model.ErrUnavailable; n.id == n.cluster.leader {
		n.cluster.writes++
		results[0].Err = n.cluster.writeErr
	}
}

func (n fakeNode) Read(_ context.Context, _ uint64, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	c := n.cluster
	for _, key := range c.rows {
		if n.id != c.leader {
			return model.ReadStats{}, model.ErrUnavailable
		}
		if read.Ranges[0].Contains(key) {
			_ = yield(model.Row{Key: key, Cells: make([]model.Cell, 1)})
			if c.breakAfter--; c.breakAfter == 0 {
				c.leader = 3
			}
		}
	}
	return model.ReadStats{}, nil
}

func put(ctx context.Context, router *Router) error {
	results := make([]model.WriteResult, 1)
	router.Write(ctx, table, []model.Write{{Key: "k"}}, results)
	return results[0].Err
}

func TestAWriteFindsANewLeaderAndIsNeverRepeatedThere(t *testing.T) {
	for _, answer := range []error{nil, model.ErrOutcomeUnknown} {
		c := &fakeCluster{leader: 4, up: []region.NodeID{2, 3, 4}, writeErr: answer}
		if err := put(t.Context(), c.router()); !errors.Is(err, answer) || c.writes != 1 {
			t.Errorf("after %d writes the error is %v, want %v", c.writes, err, answer)
		}
	}
}

func TestAScanResumesAtTheNextLeader(t *testing.T) {
	c := &fakeCluster{leader: 2, up: []region.NodeID{2, 3, 4}, rows: []string{"a", "b", "c", "d"}, breakAfter: 2}
	var got []string
	_, err := c.router().Read(t.Context(), table, model.Read{}, func(row model.Row) error {
		got = append(got, row.Key)
		return nil
	})
	if err != nil || !slices.Equal(got, c.rows) {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestALostQuorumIsNamed(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	c := &fakeCluster{up: []region.NodeID{3}}
	if err := put(ctx, c.router()); !peer.Refused(err) || !strings.Contains(err.Error(), "no quorum: 1 of its 3") {
		t.Errorf("the error is %v", err)
	}
}
