package sched

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLongWorkGivesWayOnlyToRecentRequestsAndWithinItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var given time.Duration
		o := offerer{start: time.Now(), cover: func() {}, yield: func() { // as beside another busy process
			time.Sleep(4 * time.Millisecond)
			given += 4 * time.Millisecond
		}}
		givenInASecond := func() time.Duration {
			given = 0
			for start := time.Now(); time.Since(start) < time.Second; o.offer() {
				time.Sleep(100 * time.Microsecond)
			}
			return given
		}
		if o.noteRequest(); givenInASecond() != 0 {
			t.Error("it gave way in a process that is not its own")
		}
		o.enable(true)
		o.noteRequest()
		for range requestPeriods {
			if got := givenInASecond(); got < 200*time.Millisecond || got > 300*time.Millisecond {
				t.Errorf("it gave %s of a second", got)
			}
			o.endPeriod()
		}
		if givenInASecond() != 0 {
			t.Error("it gave way long after the last request")
		}
	})
}
