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
