package region

import (
	"fmt"
	"math"
	"testing"
	"time"
)

type meterTest struct {
	loadMeter
	clock time.Time
}

func newMeterTest() *meterTest {
	m := &meterTest{clock: time.Unix(1e9, 0)}
	m.now, m.window = func() time.Time { return m.clock }, 5*time.Second
	return m
}

// play makes so many requests a second for ten seconds, every fourth of them a write.
func (m *meterTest) play(rate int, key func(i int) string) {
	for i := range 10 * rate {
		m.clock = m.clock.Add(time.Second / time.Duration(rate))
		m.record(key(i), i%4 == 0)
	}
}

func TestLoadIsMeasuredAtAnyRateAndFadesAway(t *testing.T) {
	for _, rate := range []int{20, 1000, 20_000} {
		m := newMeterTest()
		m.play(rate, func(i int) string {
			if i%2 == 0 {
				return "hot"
			}
			return fmt.Sprint(i)
		})
		near := func(got, share float64) bool { return math.Abs(got/float64(rate)-share) < 0.25 }
		if load, hot := m.rates(), m.hotKeys(); !near(load.Reads, 0.75) || !near(load.Writes, 0.25) || len(hot) != 1 || hot[0].Key != "hot" || !near(hot[0].Rate, 0.5) {
			t.Errorf("at %d a second the load is %+v, with the hot keys %v", rate, load, hot)
		}
		if m.clock = m.clock.Add(10 * time.Second); m.rates().Reads != 0 || len(m.keys()) != 0 {
			t.Errorf("after ten quiet seconds the load is %+v", m.rates())
		}
	}
}

func TestOnlyALoadThatASplitWouldDivideHasALastingMiddle(t *testing.T) {
	serial := 0
	for name, test := range map[string]struct {
		key     func(i int) string
		divides bool
	}{
		"scattered keys": {func(i int) string { return fmt.Sprint(i * 7919 % 1000) }, true},
		"two hot rows":   {func(i int) string { return fmt.Sprint(i % 2) }, true},
		"one hot row":    {func(i int) string { return fmt.Sprint(min(i%20, 1) * 5) }, false},
		"ascending keys": {func(int) string { serial++; return fmt.Sprintf("%09d", serial) }, false},
	} {
		m := newMeterTest()
		m.play(2000, test.key)
		key, found := m.keys().Middle()
		m.play(2000, test.key)
		if divides := found && m.keys().DividedBy(key); divides != test.divides {
			t.Errorf("%s: the middle %q divides them: %t", name, key, divides)
		}
	}
}
