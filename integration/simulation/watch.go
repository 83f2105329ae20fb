package simulation

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/region"
)

var errEnough = errors.New("the call has enough to answer with")

// Watch stands in for a stream by calls, each of which returns once it has a batch that the next can go on from.
func (l link) Watch(ctx context.Context, table uint64, request region.WatchRequest, send func(region.ChangeBatch) error) error {
	for {
		var batches []region.ChangeBatch
		asked := request
		err := l.call(ctx, true, func(ctx context.Context, target *server) error {
			return target.services.Local.Watch(ctx, table, asked, func(batch region.ChangeBatch) error {
				batches = append(batches, batch)
				if asked.Mode == region.WatchChanges && (batch.Through > asked.After || (len(batches) > 1 && len(batch.Changes) == 0)) {
					return errEnough
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		for _, batch := range batches {
			if err := send(batch); err != nil {
				return err
			}
			request.After = batch.Through
		}
		if err == nil {
			return nil
		}
	}
}
