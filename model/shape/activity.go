package shape

import "github.com/tartandb/tartan/model"

// RunningQueries are the queries that have not ended, the oldest first.
type RunningQueries struct {
	Queries []RunningQuery `json:"queries"`
}

// RunningQuery is a model.RunningQuery.
type RunningQuery struct {
	ID      string  `json:"id"`
	Node    string  `json:"node"`
	Token   string  `json:"token,omitempty"`
	From    string  `json:"from,omitempty"`
	API     string  `json:"api,omitempty"`
	SQL     string  `json:"sql"`
	Seconds float64 `json:"seconds"`
	Rows    int64   `json:"rows"`
}

// NewRunningQueries describes the queries that have not ended.
func NewRunningQueries(queries []model.RunningQuery) RunningQueries {
	return RunningQueries{convert(queries, func(q model.RunningQuery) RunningQuery {
		return RunningQuery{q.ID, q.Node, q.Token, q.Address, q.API, q.SQL, float64(q.Elapsed.Milliseconds()) / 1000, q.Rows}
	})}
}

// Health is a model.Health.
type Health struct {
	State   model.RegionState `json:"state"`
	Catalog model.RegionState `json:"catalog"`
	Tables  []TableHealth     `json:"tables"`
}

// TableHealth is a model.TableHealth.
type TableHealth struct {
	Name            string `json:"name"`
	Healthy         int    `json:"healthy"`
	UnderReplicated int    `json:"under_replicated"`
	Unavailable     int    `json:"unavailable"`
	Bytes           int64  `json:"bytes"`
}

// NewHealth describes the state of a cluster's regions.
func NewHealth(h model.Health) Health {
	return Health{h.State(), h.Catalog, convert(h.Tables, func(t model.TableHealth) TableHealth { return TableHealth(t) })}
}
