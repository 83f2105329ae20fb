package catalog

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/tartandb/tartan/region"
)

// claim marks a record with some work that only the node which began it can finish, such as a declaration or a clone. Anyone
// may undo that work at any time, and upkeep does when the node has stopped. The zero claim is none.
type claim struct {
	ID   string        `json:"id"`
	Node region.NodeID `json:"node"`
}

// startClaim returns a new claim, which counts as running until it is deleted from s.claims.
func (s *Schemas) startClaim() claim {
	c := claim{ID: rand.Text(), Node: s.options.Nodes.Self()}
	s.claims.Store(c, true)
	return c
}

// abandoned reports whether this node began a claim and no longer runs it, or with anyNode whether its node is down.
func (s *Schemas) abandoned(c claim, anyNode bool) bool {
	if _, running := s.claims.Load(c); running || c == (claim{}) {
		return false
	}
	return c.Node == s.options.Nodes.Self() || (anyNode && !slices.Contains(s.options.Nodes.UpNodes(), c.Node))
}

// UndoIfAbandoned ends the work on a table that this node began and no longer runs. The catalog's leader also ends that of a
// node which is down.
func (s *Schemas) UndoIfAbandoned(ctx context.Context, record *Record, leadsCatalog bool) error {
	switch {
	case s.abandoned(record.Building, leadsCatalog):
		return s.discard(ctx, record)
	case s.abandoned(record.Declaring, leadsCatalog):
		return s.withdraw(ctx, record.Schema.Name, record.Declaring)
	}
	return nil
}
