package region

// Timeouts, in ticks of the host.
const (
	electionTicks = 10                 // the least election timeout; a leader sends heartbeats at every tick
	idleTicks     = 3                  // with nothing to do, before a region sleeps
	orphanTicks   = 3 * electionTicks  // that a former leader waits to learn what became of its proposals
	stallTicks    = 10 * electionTicks // with nothing committed, before a leader refuses writes
)

// electionTimer says when a replica that does not lead should campaign. It stands in for Raft's own timer, whose
// randomness cannot be seeded, so Raft is ticked only on leaders.
type electionTimer struct {
	random func(n int) int

	ticks   int
	elapsed int // since a leader was heard, or the timer restarted
	timeout int
	// The ticks from earlyFrom up to earlyUntil are for campaigns ahead of the timeout. They are safe, since a pre-vote fails
	// while a majority still hears a leader.
	earlyFrom, earlyUntil int
}

func newElectionTimer(random func(n int) int) electionTimer {
	t := electionTimer{random: random}
	t.restart()
	return t
}

// restart draws a new timeout, between one and two times electionTicks.
func (t *electionTimer) restart() { t.elapsed, t.timeout = 0, electionTicks+t.random(electionTicks) }

func (t *electionTimer) heardLeader() { t.elapsed = 0 }

// leaderSilent reports whether the leader has been silent for so long that another may be voted for.
func (t *electionTimer) leaderSilent() bool { return t.elapsed >= electionTicks }

// tick is called at every tick that the replica gets, asleep or not.
func (t *electionTimer) tick() { t.ticks++ }

// elapse counts this tick as one without a leader, and reports whether the time is up. A reluctant replica counts only one
// tick in four, so that the others time out first.
func (t *electionTimer) elapse(reluctant bool) bool {
	if reluctant && t.ticks%4 != 0 {
		return false
	}
	if t.elapsed++; t.elapsed < t.timeout {
		return false
	}
	t.restart()
	return true
}

// campaignEarly asks for a campaign at each of some ticks, after a delay.
func (t *electionTimer) campaignEarly(delay, attempts int) {
	t.earlyFrom, t.earlyUntil = t.ticks+delay, t.ticks+delay+attempts
}

func (t *electionTimer) earlyCampaignDue() bool {
	return t.earlyFrom <= t.ticks && t.ticks < t.earlyUntil
}

// idleTimer lets an idle region sleep: its leader sends no heartbeats and its followers expect none. Any request or message
// wakes it, and so does one of its nodes going up or down.
type idleTimer struct {
	asleep bool
	ticks  int    // since the last activity
	slept  int    // ticks since it fell asleep
	woken  func() // is told when its sleep ends; may be nil
}

func (t *idleTimer) wake() {
	if t.asleep && t.woken != nil {
		t.woken()
	}
	t.asleep, t.ticks, t.slept = false, 0, 0
}

// tick reports whether the region has been idle for long enough to sleep.
func (t *idleTimer) tick() bool {
	t.ticks++
	return t.ticks >= idleTicks
}

// commitMonitor watches a leader's commit index. A leader whose followers answer heartbeats but store nothing keeps its
// place, and would otherwise take writes without end.
type commitMonitor struct {
	latest, previous uint64 // the commit index at the last tick, and at the one before
	stuckTicks       int
}

// observe is called at each tick of a leader, with its commit index and the last index of its log.
func (m *commitMonitor) observe(commit, last uint64) {
	if m.stuckTicks++; commit != m.latest || commit == last {
		m.stuckTicks = 0
	}
	m.previous, m.latest = m.latest, commit
}

func (m *commitMonitor) reset() { m.stuckTicks = 0 }

func (m *commitMonitor) stalled() bool { return m.stuckTicks > stallTicks }
