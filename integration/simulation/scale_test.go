package simulation_test

import (
	"flag"
	"runtime/debug"
	"testing"

	"github.com/tartandb/tartan/integration/simulation"
)

var fullSize = flag.Bool("full-size", false, "compare 10 nodes with 100 that have 20,000 regions, which takes some minutes and gigabytes")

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
		seconds := func(p simulation.Phase) float64 { // the last phase is a job, which ends sooner with more nodes
			if i == len(large)-1 {
				return p.Simulated.Seconds()
			}
			return 1
		}
		a, b, s, l := small[i].Mean, phase.Mean, seconds(small[i]), seconds(phase)
		if b.Steps*l > 1.5*a.Steps*s || b.Ticks*l > 1.5*a.Ticks*s || b.Beats > 340 {
			t.Errorf("%s: a node of %d does %+v, and a node of %d does %+v", phase.Name, few, a, many, b)
		}
	}
	if replicas := float64(3 * regionsPerNode); large[0].Mean.Ticks > replicas/10+3 { // the catalog's are awake
		t.Errorf("an idle node with %.0f replicas ticks %.0f a second", replicas, large[0].Mean.Ticks)
	}
}
