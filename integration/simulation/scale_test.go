package simulation_test

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/tartandb/tartan/integration/simulation"
)

var fullSize = flag.Bool("full-size", false, "compare 10 nodes with 100 that have 20,000 regions, which takes two minutes and some gigabytes")

func TestEachNodesWorkStaysFlatAsNodesAreAdded(t *testing.T) {
	few, many, regionsPerNode := 9, 24, 8
	if *fullSize {
		few, many, regionsPerNode = 10, 100, 200
		defer debug.SetGCPercent(debug.SetGCPercent(100))
	}
	run := func(nodes int) []simulation.Phase {
		phases, err := simulation.RunAtScale(nodes, regionsPerNode)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range phases {
			t.Logf("%d nodes, %s for %.0f s: steps, ticks, hints and beats a second: mean %.0f, busiest %.0f", nodes, p.Name, p.Simulated.Seconds(), p.Mean, p.Busiest)
		}
		return phases
	}
	small, large := run(few), run(many)
	for i, phase := range large {
		// Totals are compared, since the last phase is a job, which ends sooner with more nodes.
		a, b, limit := small[i].Mean, phase.Mean, 1.5*small[i].Simulated.Seconds()/phase.Simulated.Seconds()
		if b.Steps > limit*a.Steps || b.Ticks > limit*a.Ticks || b.Hints > limit*a.Hints+1 {
			t.Errorf("%s: a node of %d does %+v, and a node of %d does %+v", phase.Name, few, a, many, b)
		}
	}
	if beats := large[0].Busiest.Beats; beats > 340 {
		t.Errorf("a node of %d is sent %.0f beats a second", many, beats)
	}
	if replicas := float64(3 * regionsPerNode); large[0].Mean.Ticks > replicas/10+3 { // the catalog's are awake
		t.Errorf("an idle node with %.0f replicas ticks %.0f a second", replicas, large[0].Mean.Ticks)
	}
}
