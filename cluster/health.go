package cluster

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Health implements model.Store. It goes by gossip and by the cached schemas, and asks no node.
func (a *activity) Health(context.Context) (model.Health, error) {
	if err := a.members.CheckMember(); err != nil {
		return model.Health{}, err
	}
	healthOf := func(name string, table uint64) model.TableHealth {
		hints, _ := a.directory.Table(table) // describe marks the gaps
		return model.NewTableHealth(name, a.operations.describe(hints))
	}
	health := model.Health{Catalog: healthOf("", region.CatalogTable).State()}
	for _, table := range a.operations.tables.Known() {
		health.Tables = append(health.Tables, healthOf(table.Name, table.ID))
	}
	return health, nil
}
