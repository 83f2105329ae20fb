package guard

import (
	"context"

	"github.com/tartandb/tartan/model"
)

// Watch ends when the server begins to shut down, which would otherwise wait for it. Its caller can go on at another node.
func (s *Store) Watch(ctx context.Context, table string, watch model.Watch, yield func([]model.Change) error) error {
	return s.run(ctx, on("Watch", table).stream(), func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.options.Serving, cancel)()
		err := s.store.Watch(ctx, table, watch, yield)
		if err != nil && s.options.Serving.Err() != nil {
			return model.ErrUnavailable.Errorf("the server is shutting down; go on from the last cursor")
		}
		return err
	})
}
