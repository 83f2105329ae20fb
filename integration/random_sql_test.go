package integration

import (
	"errors"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/internal/sqltest"
	"github.com/tartandb/tartan/model"
)

// Each node takes a third of the queries, so most regions are read across the network wherever their leaders are.
// Run it long with: go test ./integration -run TestThreeNodesAnswerAsOne -sql.seed=0 -sql.seeds=100
func TestThreeNodesAnswerAsOne(t *testing.T) {
	servers := proctest.StartCluster(t, 3)
	var nodes []model.Store
	for _, server := range servers {
		nodes = append(nodes, server.Dial().Store())
	}
	sqltest.EachSeed(t, 1, func(t *testing.T, g *sqltest.Generator) {
		single := nodetest.Open(t)
		for _, table := range g.Tables {
			name := table.Schema.Name
			table.Create(t, single, nil)
			table.Create(t, nodes[0], table.Splits(g.Rand, 3))
			defer func() {
				if err := nodes[0].DropTable(t.Context(), name); err != nil {
					t.Error(err)
				}
			}()
			servers[0].WaitForReplicas(name, 3)
			if err := nodes[1].Flush(t.Context(), name); err != nil {
				t.Fatal(err)
			}
			writes := table.Change(g.Rand, 10)
			table.Write(t, single, writes)
			table.Write(t, nodes[2], writes)
		}
		queries := g.EveryForm()
		for range 200 {
			queries = append(queries, g.Query())
		}
		for i, q := range queries {
			got := q.Ask(t.Context(), nodes[i%len(nodes)].Query)
			for tries := 1; tries < 5 && errors.Is(got.Err, model.ErrFailedPrecondition); tries++ { // the balancer has moved a lead
				got = q.Ask(t.Context(), nodes[i%len(nodes)].Query)
			}
			if err := q.Identical(q.Ask(t.Context(), single.Query), got); err != nil {
				t.Errorf("%v\n%v", q, err)
			}
		}
		for i, table := range g.Tables {
			table.CheckTypes(t, nodes[i])
		}
	})
}
