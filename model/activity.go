package model

import (
	"context"
	"time"
)

// Activity shows what a cluster is doing. Its calls need no quorum, so they work when they are needed most.
type Activity interface {
	// Queries lists the SQL statements that are running on the nodes that answer, the oldest first.
	Queries(ctx context.Context) ([]RunningQuery, error)
	// KillQuery makes a query fail with ErrCanceled, on whichever node it runs. One that has ended is ErrNotFound.
	KillQuery(ctx context.Context, id string) error
	// Health counts regions by state, from what one node has heard. A table that was made through another may take seconds to show.
	Health(ctx context.Context) (Health, error)
}

// Origin is who sent a request. A field that is not known is empty.
type Origin struct {
	Token   string // the token's name
	Address string
	API     string
}

// MaxListedSQLBytes is how much of a statement a RunningQuery holds.
const MaxListedSQLBytes = 4 << 10

// RunningQuery is a query that has not ended.
type RunningQuery struct {
	ID   string
	Node string // the ID of the node that took it
	Origin
	SQL     string // without its parameters
	Elapsed time.Duration
	Rows    int64 // of the result, so far
}

// NoQuery is the error of KillQuery for an ID that no running query has.
func NoQuery(id string) error {
	return ErrNotFound.Errorf("no query %s is running; it may have ended", Quote(id))
}

// Health is the state of a cluster's regions, as far as one node can tell.
type Health struct {
	Catalog RegionState   // without it, schemas cannot be listed or changed, and SQL does not run
	Tables  []TableHealth // by name
}

// State returns the worst state of any region.
func (h Health) State() RegionState {
	worst := h.Catalog
	for _, table := range h.Tables {
		if state := table.State(); state == RegionUnavailable || worst == RegionHealthy {
			worst = state
		}
	}
	return worst
}

// TableHealth counts a table's regions by their state.
type TableHealth struct {
	Name                                  string
	Healthy, UnderReplicated, Unavailable int
	Bytes                                 int64 // of one replica; approximate, with the memtables
}

// NewTableHealth sums up a table's regions.
func NewTableHealth(name string, regions []Region) TableHealth {
	t := TableHealth{Name: name}
	for i := range regions {
		switch t.Bytes += regions[i].Bytes; regions[i].State {
		case RegionHealthy:
			t.Healthy++
		case RegionUnderReplicated:
			t.UnderReplicated++
		default:
			t.Unavailable++
		}
	}
	return t
}

// State returns the worst state of the table's regions.
func (t TableHealth) State() RegionState {
	switch {
	case t.Unavailable > 0:
		return RegionUnavailable
	case t.UnderReplicated > 0:
		return RegionUnderReplicated
	}
	return RegionHealthy
}
