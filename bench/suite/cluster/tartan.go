package cluster

import (
	"context"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

// tartanCluster is three Tartan processes, holding a table of one region.
type tartanCluster struct {
	run   *harness.Run
	nodes process.Nodes
	db    driver.Tartan
}

func startTartan(ctx context.Context, run *harness.Run) (*tartanCluster, error) {
	nodes, err := run.StartTartan(ctx, replicas, "--election-timeout", electionTimeout.String())
	if err != nil {
		return nil, err
	}
	c := &tartanCluster{run: run, nodes: nodes}
	if c.db, err = driver.DialTartan(ctx, nodes.GRPC()); err != nil {
		nodes.Kill()
		return nil, err
	}
	if err := c.db.CreateTable(ctx, workload.Schema(workload.TableName)); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *tartanCluster) table() driver.Table { return c.db.Table(workload.TableName) }

func (c *tartanCluster) leader(ctx context.Context) (int, error) {
	leader, err := c.db.Leader(ctx, workload.TableName, c.nodes)
	c.run.ProfileServer(c.nodes[leader])
	return leader, err
}

func (c *tartanCluster) fail(member int, how func(*process.Process)) { how(&c.nodes[member].Process) }

func (c *tartanCluster) restart(ctx context.Context, member int) error {
	c.nodes[member].Kill()
	return c.nodes[member].Serve(ctx)
}

func (c *tartanCluster) stop() {
	_ = c.db.Close() // its servers are about to be killed
	c.nodes.Kill()
}
