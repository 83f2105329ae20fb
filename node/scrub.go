package node

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const (
	scrubBytesPerSecond = 16 << 20
	// After a pass the scrub rests for as long as those bytes would take at this rate, and for a day at most. So a node with
	// 100 MB is checked every few minutes, and one with 20 GB or more every day.
	restBytesPerSecond = 256 << 10
	maxScrubRest       = 24 * time.Hour
)

// scrubber reads every SSTable in the background, so that damage is found while the other replicas are still sound. Finding it is
// all that it need do: a replica whose tree reports damage asks to be replaced.
type scrubber struct {
	host    *region.Host
	logger  *slog.Logger
	limiter *rate.Limiter

	bytes    atomic.Int64 // checked since the start
	nextPass time.Time
}

func newScrubber(host *region.Host, logger *slog.Logger) *scrubber {
	return &scrubber{host: host, logger: logger, limiter: rate.NewLimiter(scrubBytesPerSecond, 1<<20)}
}

// run is called often. It makes a pass if one is due, and otherwise only looks whether known damage has been mended.
func (s *scrubber) run(ctx context.Context) {
	due, before := time.Now().After(s.nextPass), s.bytes.Load()
	replicas := s.host.Replicas()
	for _, i := range rand.Perm(len(replicas)) { // so that frequent restarts do not leave some unchecked
		if replica := replicas[i]; due || replica.Damaged() {
			s.check(ctx, replica)
		}
	}
	if due {
		s.nextPass = time.Now().Add(min(time.Duration((s.bytes.Load()-before)/restBytesPerSecond)*time.Second, maxScrubRest))
	}
}

func (s *scrubber) check(ctx context.Context, replica *region.Replica) {
	job := sched.NewJob(sched.Normal)
	err := job.Run(func() error { return replica.Tree().Verify(ctx, pacer{ctx, s, &job}) })
	switch {
	case err == nil:
		replica.Mended()
	case ctx.Err() == nil && !errors.Is(err, lsm.ErrMoved) && !errors.Is(err, model.ErrCorrupt): // the replica logs damage
		s.logger.Error("the scrub cannot read a file", "table", replica.Tree().Schema().Name, "error", err)
	}
}

// pacer takes the bytes that have been checked, and gives up the core until more may be.
type pacer struct {
	ctx      context.Context
	scrubber *scrubber
	job      *sched.Job
}

func (p pacer) Write(data []byte) (int, error) {
	limiter := p.scrubber.limiter
	p.scrubber.bytes.Add(int64(len(data)))
	return len(data), p.job.Wait(func() error { return limiter.WaitN(p.ctx, min(len(data), limiter.Burst())) })
}
