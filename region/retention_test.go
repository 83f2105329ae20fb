package region

import (
	"testing"
	"time"
)

var epoch = time.Unix(1e9, 0)

func TestWhenARegionFlushesForItsLog(t *testing.T) {
	for name, c := range map[string]struct {
		bytes int
		busy  bool
		after time.Duration
	}{
		"a large log":       {maxUnflushedBytes + 1, true, 0},
		"a load that ended": {worthFlushingBytes, false, idleFlushDelay + time.Second},
		"a load under way":  {worthFlushingBytes, true, maxUnflushedAge + time.Second},
		"one small write":   {10, false, maxUnflushedAge + time.Second},
	} {
		var r retention
		r.noteApplied(c.bytes)
		applied, waited := uint64(1), time.Duration(0)
		for ; !r.shouldFlush(epoch.Add(waited), applied) && waited < time.Hour; waited += time.Second {
			if c.busy {
				applied++
			}
		}
		if waited != c.after || r.shouldFlush(epoch.Add(waited+time.Second), applied) {
			t.Errorf("%s: flushed after %v, want once after %v", name, waited, c.after)
		}
	}
}

func TestFlushedEntriesAreKeptOnlyWhileAMemberCanUseThem(t *testing.T) {
	const never = time.Hour
	level, lagging, catchingUp := replication{80, 80}, replication{60, 80}, replication{60, 60}
	for name, c := range map[string]struct {
		bytes  int
		demand logDemand
		after  time.Duration
	}{
		"all have them":              {100, logDemand{replication: level}, 0},
		"one is down":                {100, logDemand{replication: lagging, leads: true}, maxRetainedAge},
		"one is down, and much lags": {maxRetainedBytes, logDemand{replication: lagging, leads: true}, 0},
		"one is catching up":         {maxRetainedBytes, logDemand{replication: catchingUp, leads: true, snapshotBytes: 1}, never},
		"a snapshot would be less":   {2 * maxRetainedBytes, logDemand{replication: catchingUp, leads: true, snapshotBytes: 1}, 0},
		"a snapshot is on its way":   {100, logDemand{replication: level, sendingSnapshot: true}, never},
	} {
		var r retention
		r.noteApplied(c.bytes)
		r.noteFlushed(80, 80)
		var waited time.Duration
		for ; !r.shouldTruncate(epoch.Add(waited), 80, c.demand) && waited < never; waited += time.Minute {
		}
		if waited != c.after {
			t.Errorf("%s: truncated after %v, want %v", name, waited, c.after)
		}
	}
}
