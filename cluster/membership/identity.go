package membership

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"sync"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/region/raftlog"
)

// The names of the node's own values in the log store. See docs/formats/log.md.
const (
	identityValue = "identity"
	membersValue  = "members"
	historyValue  = "history"
)

// Identity is who a data directory is, and what it remembers of its cluster. Replace its maps and slices; never change them.
type Identity struct {
	// Version is the cluster's, as last heard. It is stored before anything of that version is, so it is also the format of
	// the directory: a binary that does not support it must not open it.
	Version version.Cluster `json:"format"`
	Node    region.NodeID   `json:"node"`
	Boot    uint64          `json:"boot"`
	Cluster string          `json:"cluster"`          // empty until the node has founded or joined one
	Joined  bool            `json:"joined,omitempty"` // rather than founded it
	// Founding is set on the first node of a cluster until it has created the catalog.
	Founding bool `json:"founding,omitempty"`
	// Recovered is set by Secede until the node has brought the catalog in step with its replicas.
	Recovered bool `json:"recovered,omitempty"`

	// These are stored as values of their own.
	Members []gossip.Member `json:"-"` // the other nodes
	History `json:"-"`
}

// History is the part of an Identity that the first release does not know, and would drop if it were stored with the rest.
type History struct {
	Addr    string          `json:"addr,omitempty"` // advertised at the last start
	Removed []region.NodeID `json:"removed,omitempty"`

	// These belong to the rollback detector.
	Progress uint64                   `json:"progress,omitempty"`
	Heard    map[region.NodeID]uint64 `json:"heard,omitempty"`    // the other nodes' progress
	Outdated map[uint64]uint64        `json:"outdated,omitempty"` // the member that may not take part, by region
}

// Alone reports whether the node founded its cluster and has no peer in it.
func (id Identity) Alone() bool { return !id.Joined && len(id.Members) == 0 }

// Secede makes the node the only member of a new cluster.
func (id *Identity) Secede() {
	*id = Identity{Version: id.Version, Node: id.Node, Boot: id.Boot, Cluster: newClusterID(), Recovered: true}
}

func newClusterID() string { return rand.Text()[:16] }

// IdentityStore keeps a node's Identity in its log store.
type IdentityStore struct {
	store    *raftlog.Store
	supports version.Range
	gate     *version.Gate
	fresh    bool

	mu      sync.Mutex
	current Identity
	closed  bool
}

// OpenIdentity reads the identity, and refuses a directory whose version is outside supports. A new identity is stored only
// once the node is in a cluster, so that copies of a directory that never got that far are different nodes.
func OpenIdentity(store *raftlog.Store, supports version.Range) (*IdentityStore, error) {
	s := &IdentityStore{store: store, supports: supports}
	id := &s.current
	if err := errors.Join(load(store, identityValue, id), load(store, membersValue, &id.Members), load(store, historyValue, &id.History)); err != nil {
		return nil, err
	}
	switch format := s.current.Version; {
	case format == 0:
		s.fresh, s.current = true, Identity{Version: supports.Oldest, Node: region.NodeID(1 + mathrand.Uint64N(1<<64-1))}
	case format > supports.Newest:
		return nil, model.ErrFailedPrecondition.Errorf("it has format %d, and this Tartan reads up to %d; use a newer one", format, supports.Newest)
	case format < supports.Oldest:
		return nil, model.ErrFailedPrecondition.Errorf("it has format %d, and this Tartan reads from %d on; upgrade through the releases between", format, supports.Oldest)
	}
	s.gate = version.NewGate(s.current.Version)
	return s, nil
}

// value is what is stored under one name.
type value interface {
	Identity | []gossip.Member | History
}

func load[T value](store *raftlog.Store, name string, into *T) error {
	data := store.NodeValue(name)
	if data == nil {
		return nil
	}
	return json.Unmarshal(data, into)
}

// stage adds a value to a batch, if it has changed.
func stage[T value](store *raftlog.Store, batch *raftlog.Batch, name string, next T) {
	if data, _ := json.Marshal(next); string(data) != string(store.NodeValue(name)) { // these types always encode
		batch.SetNodeValue(name, data)
	}
}

// Fresh reports whether the log store had no identity.
func (s *IdentityStore) Fresh() bool { return s.fresh }

// Gate follows the identity's Version, once that is durable.
func (s *IdentityStore) Gate() *version.Gate { return s.gate }

// Get returns the identity.
func (s *IdentityStore) Get() Identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Update changes the identity durably.
func (s *IdentityStore) Update(change func(*Identity)) error {
	return s.UpdateWith(s.store.NewBatch(), change)
}

// UpdateWith is Update in one batch with other changes to the log store.
func (s *IdentityStore) UpdateWith(batch *raftlog.Batch, change func(*Identity)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	next := s.current
	change(&next)
	stage(s.store, batch, identityValue, next)
	stage(s.store, batch, membersValue, next.Members)
	stage(s.store, batch, historyValue, next.History)
	if err := batch.Commit(); err != nil {
		return err
	}
	s.current = next
	s.gate.Raise(next.Version)
	return nil
}

// CheckVersion returns an error if this binary cannot run in a cluster at version v.
func (s *IdentityStore) CheckVersion(v version.Cluster) error {
	switch {
	case v > s.supports.Newest:
		return TooOld(v, s.supports.Newest)
	case v < s.supports.Oldest:
		return model.ErrFailedPrecondition.Errorf(
			"the cluster is at version %d, and this Tartan needs %d or later; upgrade the cluster through the releases between", v, s.supports.Oldest)
	}
	return nil
}

// TooOld is the error for a node that supports versions only up to newest.
func TooOld(cluster, newest version.Cluster) error {
	return model.ErrFailedPrecondition.Errorf(
		"this Tartan is too old: the cluster is at version %d, and it supports up to %d; start a newer one on the same directory", cluster, newest)
}

// Close makes later updates fail, so that late news does not reach a log store that is closing.
func (s *IdentityStore) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

var errClosed = model.ErrUnavailable.Errorf("the node is closed")

// note records a later start of another node, or a node's removal.
func (id *Identity) note(member gossip.Member, removed bool) {
	id.Members = slices.DeleteFunc(slices.Clone(id.Members), func(m gossip.Member) bool {
		if m.ID == member.ID && m.Boot > member.Boot {
			member = m
		}
		return m.ID == member.ID
	})
	if !removed {
		id.Members = append(id.Members, member)
	} else if !slices.Contains(id.Removed, member.ID) {
		id.Removed = append(slices.Clip(id.Removed), member.ID)
	}
}
