package catalog

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/tartandb/tartan/region"
)

// claim marks a record with some work that only the node which began it can finish, such as a declaration or a clone. Anyone
// may undo that work at any time, and upkeep does when the node has stopped. The zero claim is none.
type claim struct {
	ID   string        `json:"id"`
	Node region.NodeID `json:"node"`
}

// claims are those that this node is running. They are safe for concurrent use.
type claims struct {
	nodes   Nodes
	running sync.Map // by claim
}

func (own *claims) start() claim {
	c := claim{ID: rand.Text(), Node: own.nodes.Self()}
	own.running.Store(c, true)
	return c
}

func (own *claims) end(c claim) { own.running.Delete(c) }

// abandoned reports whether this node began a claim and no longer runs it, or with anyNode whether its node is down.
func (own *claims) abandoned(c claim, anyNode bool) bool {
	if _, running := own.running.Load(c); running || c == (claim{}) {
		return false
	}
	return c.Node == own.nodes.Self() || (anyNode && !slices.Contains(own.nodes.UpNodes(), c.Node))
}

// UndoIfAbandoned ends the work on a table that this node began and no longer runs. The catalog's leader also ends that of a
// node which is down.
func (s *Schemas) UndoIfAbandoned(ctx context.Context, record *Record, leadsCatalog bool) error {
	switch {
	case s.claims.abandoned(record.Building, leadsCatalog):
		return s.discard(ctx, record)
	case s.claims.abandoned(record.Declaring, leadsCatalog):
		return s.withdraw(ctx, record.Schema.Name, record.Declaring)
	}
	return nil
}
