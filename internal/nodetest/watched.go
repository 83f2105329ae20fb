package nodetest

import (
	"context"

	"github.com/tartandb/tartan/model"
)

// Watched is a store that reports the end of each read.
type Watched struct {
	model.Store
	ReadEnded chan error
}

// Read implements model.Store.
func (s Watched) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	stats, err := s.Store.Read(ctx, table, read, yield)
	s.ReadEnded <- err
	return stats, err
}
