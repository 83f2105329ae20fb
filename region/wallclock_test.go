package region

import (
	"testing"
	"time"
)

// machine has the three clocks under a test's control.
type machine struct {
	*wallClock
	awake, asleep, wrongBy time.Duration
}

func newTestMachine() *machine {
	m := &machine{}
	m.wallClock = newWallClock(
		func() time.Time { return epoch.Add(m.awake + m.asleep + m.wrongBy) },
		func() time.Time { return epoch.Add(m.awake) },
		func() time.Duration { return m.asleep }, discard)
	return m
}

// runFor ticks once a second, and returns how far the node's time then is from the true time.
func (m *machine) runFor(duration time.Duration) time.Duration {
	for end := m.awake + duration; m.awake < end; m.awake += time.Second {
		m.tick()
	}
	now, _ := m.now()
	return now.Sub(epoch.Add(m.awake + m.asleep))
}

func TestWhichChangesOfTheWallClockAreFollowed(t *testing.T) {
	const year, almost = 365 * 24 * time.Hour, clockProbation - 2*time.Second
	type step struct{ wrongBy, sleep, run, want time.Duration }
	for name, steps := range map[string][]step{
		"a small step":              {{wrongBy: 30 * time.Second, want: 30 * time.Second}},
		"a jump between two ticks":  {{wrongBy: year}},
		"a jump that is corrected":  {{wrongBy: year, run: almost}, {run: time.Second}, {wrongBy: year, run: almost}},
		"a jump that lasts":         {{wrongBy: year, run: almost}, {wrongBy: year, run: 5 * time.Second, want: year}, {}},
		"one jump after another":    {{wrongBy: time.Hour, run: almost}, {wrongBy: year, run: almost}},
		"a jump back and a return":  {{wrongBy: -year, run: almost, want: -year}, {}},
		"a repeat of an old jump":   {{wrongBy: year, run: time.Hour, want: year}, {run: time.Hour}, {wrongBy: year, run: almost}},
		"a sleep":                   {{sleep: 9 * time.Hour}, {run: time.Second}, {sleep: year}},
		"a sleep and a wrong clock": {{sleep: 9 * time.Hour, wrongBy: year, run: almost}},
	} {
		m := newTestMachine()
		for i, s := range steps {
			m.wrongBy, m.asleep = s.wrongBy, m.asleep+s.sleep
			if got := m.runFor(s.run); got != s.want {
				t.Errorf("%s: after step %d the node's time is off by %v, want %v", name, i, got, s.want)
			}
		}
	}
}
