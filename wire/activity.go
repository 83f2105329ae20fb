package wire

import (
	"time"

	"github.com/tartandb/tartan/model"
)

// FromRunningQuery returns a running query's message.
func FromRunningQuery(q model.RunningQuery) *RunningQuery {
	return &RunningQuery{
		Id: q.ID, Node: q.Node, Token: q.Token, Address: q.Address, Api: q.API, Sql: q.SQL, ElapsedNanos: int64(q.Elapsed), Rows: q.Rows,
	}
}

// Model undoes FromRunningQuery.
func (q *RunningQuery) Model() model.RunningQuery {
	return model.RunningQuery{
		ID: q.Id, Node: q.Node, Origin: model.Origin{Token: q.Token, Address: q.Address, API: q.Api},
		SQL: q.Sql, Elapsed: time.Duration(q.ElapsedNanos), Rows: q.Rows,
	}
}

// FromHealth returns the message for a cluster's health.
func FromHealth(h model.Health) *ClusterHealth {
	return &ClusterHealth{Catalog: string(h.Catalog), Tables: Each(h.Tables, func(t model.TableHealth) *TableHealth {
		return &TableHealth{
			Name: t.Name, Healthy: int64(t.Healthy), UnderReplicated: int64(t.UnderReplicated), Unavailable: int64(t.Unavailable), Bytes: t.Bytes,
		}
	})}
}

// Model undoes FromHealth. A nil message is the zero Health.
func (h *ClusterHealth) Model() model.Health {
	return model.Health{Catalog: model.RegionState(h.GetCatalog()), Tables: Each(h.GetTables(), func(t *TableHealth) model.TableHealth {
		return model.TableHealth{
			Name: t.Name, Healthy: int(t.Healthy), UnderReplicated: int(t.UnderReplicated), Unavailable: int(t.Unavailable), Bytes: t.Bytes,
		}
	})}
}
