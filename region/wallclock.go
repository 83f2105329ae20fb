package region

import (
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// maxClockStep is the largest sudden change of the wall clock that is taken for an ordinary correction.
	maxClockStep = time.Minute
	// clockProbation is how long a larger one must last before it is believed.
	clockProbation = 5 * time.Minute
)

// wallClock is the time that a node puts in its entries. That time expires rows, so it does not follow a sudden jump ahead.
//
// At each tick it checks the system's wall clock against the time that has really passed, which is the monotonic clock plus
// any time that the machine has slept. If the wall clock reads 12:00:00 at one tick and next March at the next, this clock
// goes on from 12:00:00. Should the wall clock come back within clockProbation, nothing has happened; otherwise this clock
// then joins it. A jump back is followed at once, since it expires nothing and regions' clocks ignore it.
type wallClock struct {
	wall      func() time.Time
	monotonic func() time.Time
	slept     func() time.Duration // by the machine since it started, which the monotonic clock leaves out
	logger    *slog.Logger

	believed atomic.Pointer[clockReading]

	// Only tick uses these. They describe a jump that is on probation, in either direction.
	jump     time.Duration
	jumpedAt time.Time
}

// clockReading is the three clocks at one moment.
type clockReading struct {
	wall, monotonic time.Time
	slept           time.Duration
}

func newWallClock(wall, monotonic func() time.Time, slept func() time.Duration, logger *slog.Logger) *wallClock {
	c := &wallClock{wall: wall, monotonic: monotonic, slept: slept, logger: logger}
	c.believed.Store(c.read()) // at a start there is nothing to compare with
	return c
}

// read strips the monotonic part from the wall clock's time, or subtracting two such times would not show a jump.
func (c *wallClock) read() *clockReading {
	return &clockReading{wall: c.wall().Round(0), monotonic: c.monotonic(), slept: c.slept()}
}

// jumpSince returns how much further the wall clock has moved than time has.
func (r *clockReading) jumpSince(earlier *clockReading) time.Duration {
	return r.wall.Sub(earlier.wall.Add(r.monotonic.Sub(earlier.monotonic) + r.slept - earlier.slept))
}

// now returns the time, and how far the system's clock has jumped ahead of it, which is nearly always 0.
func (c *wallClock) now() (now time.Time, ignored time.Duration) {
	believed := c.believed.Load()
	reading := clockReading{wall: c.wall().Round(0), monotonic: c.monotonic(), slept: believed.slept}
	if reading.jumpSince(believed) > maxClockStep {
		reading.slept = c.slept() // a system call, so it is left out until it matters
		if jump := reading.jumpSince(believed); jump > maxClockStep {
			return reading.wall.Add(-jump), jump
		}
	}
	return reading.wall, 0
}

func (c *wallClock) tick() {
	reading := c.read()
	switch jump := reading.jumpSince(c.believed.Load()); {
	case jump.Abs() <= maxClockStep:
		if c.jump > 0 {
			c.logger.Info("the system's clock is right again")
		}
	case (jump - c.jump).Abs() > maxClockStep:
		if c.jump, c.jumpedAt = jump, reading.monotonic; jump > 0 {
			c.logger.Warn("the system's clock has jumped ahead; correct it, or restart this node if it is right",
				"by", jump.Round(time.Second), "ignored_for", clockProbation)
		}
		return
	case reading.monotonic.Sub(c.jumpedAt) < clockProbation:
		return
	case jump > 0:
		c.logger.Warn("following the system's clock, which has stayed ahead; if it is wrong, correct it and run "+
			"`tartan table rewind-clock` on each table within a day", "by", jump.Round(time.Second))
	}
	c.jump = 0
	c.believed.Store(reading)
}
