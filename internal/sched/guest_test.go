package sched

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsYieldOnlyForAWhileAfterTheyStarvedLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wait time.Duration
		var yields int
		c := courtesy{start: time.Now(), yield: func() {
			yields++
			time.Sleep(wait)
		}}
		expect := func(when string, work, requests bool) {
			t.Helper()
			wait, yields = 0, 0
			c.letRequestsRun()
			byWork := yields
			for range 100 * requestsPerYield {
				c.noteRequest()
			}
			if (byWork > 0) != work || (yields > byWork) != requests {
				t.Errorf("%s, the work yielded %d times and the requests %d", when, byWork, yields-byWork)
			}
		}
		wait = crowdedWait / 2
		c.letRequestsRun()
		expect("after a short wait", true, false)
		wait = 2 * crowdedWait
		c.letRequestsRun()
		expect("after a long wait", false, true)
		time.Sleep(crowdedPeriod)
		expect("later", true, false)
	})
}
