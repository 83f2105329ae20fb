package changes

import (
	"cmp"
	"context"
	"sync"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const surveyedAtOnce = 64

// survey brings the clock of each region in keys to about the present. It returns those clocks, and the last time to which one was
// set back. The regions check nothing, but for what require puts in their requests.
func survey(ctx context.Context, router *route.Router, table *model.Table, keys model.Range, require func(*region.WatchRequest)) (
	clocks frontier, rewound int64, err error,
) {
	clocks = newFrontier(keys, 0)
	var mu sync.Mutex // guards the results
	visit := func(to route.Target, part model.Range) error {
		request := region.WatchRequest{Mode: region.WatchSurvey, Keys: part, After: region.Unbounded, Rewound: region.Unbounded}
		require(&request)
		return to.Service.Watch(ctx, peer.Address(table), request, func(batch region.ChangeBatch) error {
			mu.Lock()
			defer mu.Unlock()
			clocks.advance(part, batch.Through)
			rewound = max(rewound, batch.Rewound)
			return nil
		})
	}
	spans := router.Spans(table.ID, keys)
	task.Each(ctx, len(spans), surveyedAtOnce, func(i int) {
		mu.Lock()
		failure := err
		if mu.Unlock(); failure == nil {
			failure = router.Walk(ctx, table, spans[i], visit)
		}
		mu.Lock()
		defer mu.Unlock()
		err = cmp.Or(err, failure)
	})
	return clocks, rewound, err
}
