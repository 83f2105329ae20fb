package query

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheCallersTimeDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit timeLimit
		ctx, stop := limit.start(t.Context(), time.Minute)
		defer stop()
		began := time.Now()
		time.Sleep(20 * time.Second)
		resume := limit.pause()
		time.Sleep(time.Hour)
		resume()
		if <-ctx.Done(); time.Since(began) != time.Hour+time.Minute {
			t.Errorf("it ended after %v", time.Since(began))
		}
	})
}
