package node

import (
	"context"

	"github.com/tartandb/tartan/model"
)

var errNoSQL = model.ErrFailedPrecondition.Errorf("this build has no SQL engine")

// Query implements model.Store.
func (n *Node) Query(context.Context, model.Query, func(model.QueryBatch) error) (model.QueryStats, error) {
	return model.QueryStats{}, errNoSQL
}
