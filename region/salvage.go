package region

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/region/raftlog"
)

// Salvage fills an empty store with the replicas in the remains of another, as node's alone. It counts each one's entries that were
// lost and that its files do not cover.
func Salvage(from *raftlog.Remains, to *raftlog.Store, node NodeID) (lostEntries map[uint64]int, err error) {
	lostEntries = map[uint64]int{}
	var replicas []storedReplica
	for _, id := range from.Regions() {
		stored, err := parseManifest(from.Manifest(id))
		if err != nil {
			return nil, err
		}
		replicas = append(replicas, stored)
	}
	batch := to.NewBatch()
	for _, stored := range replicas {
		d, id := &stored.descriptor, stored.descriptor.ID
		// If the write that stored a merge was lost, the absorbed region is still here, with its rows as they were then.
		if slices.ContainsFunc(replicas, func(r storedReplica) bool { return r.descriptor.Table == d.Table && r.descriptor.Supersedes(d) }) {
			continue
		}
		// If the manifests of a split were lost, replaying it must not replace the right half's later ones.
		batch.Destroy(id, everyMember-1)
		batch.SetManifest(id, from.Manifest(id))
		if err := batch.Commit(); err != nil {
			return nil, err
		}
		if lostEntries[id], err = from.CopyLog(to, id, stored.Index); err != nil {
			return nil, err
		}
	}
	if err := ForceSoleVoter(to, batch, node); err != nil {
		return nil, err
	}
	return lostEntries, batch.Commit()
}

// AwaitReplay returns once a sole voter has applied all of its log, or with the reason that it cannot.
func (r *Replica) AwaitReplay(ctx context.Context) error {
	return r.driver.await(ctx, func() (bool, error) { return r.driver.consensus.group.current(), nil })
}
