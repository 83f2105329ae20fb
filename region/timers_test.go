package region

import "testing"

func TestAReluctantReplicaTimesOutAfterAllOthers(t *testing.T) {
	ticksToCampaign := func(random int, reluctant bool) int {
		timer := newElectionTimer(func(int) int { return random })
		for timer.tick(); !timer.elapse(reluctant); timer.tick() {
		}
		return timer.ticks
	}
	soonest, latest, reluctant := ticksToCampaign(0, false), ticksToCampaign(electionTicks-1, false), ticksToCampaign(0, true)
	if soonest != 10 || latest != 19 || reluctant != 40 {
		t.Errorf("campaigns come after %d to %d ticks, and a reluctant one after %d", soonest, latest, reluctant)
	}
}

func TestOnlyEntriesThatWaitMakeALeaderStall(t *testing.T) {
	var m commitMonitor
	for range 2 * stallTicks {
		m.observe(5, 5)
	}
	for range stallTicks {
		m.observe(5, 6)
	}
	if m.stalled() {
		t.Fatal("idle ticks counted towards a stall")
	}
	if m.observe(5, 6); !m.stalled() {
		t.Fatal("an entry that does not commit is no stall")
	}
	if m.observe(6, 9); m.stalled() {
		t.Fatal("a commit did not end the stall")
	}
}
