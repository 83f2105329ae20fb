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
