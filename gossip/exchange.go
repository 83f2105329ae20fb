// Memberlist has each node swap its state with a random other every ten seconds, and when it joins. That state is capped
// at 20 MiB, which a few thousand regions with long keys would pass. So it holds only the members and a digest of the
// hints: they are dealt into buckets by region id, and each bucket is hashed.
//
// Say A missed the news that region 300 has a new leader. In its next exchange, with B, only bucket 300 % 256 differs.
// Each side sends the other its hints of that bucket through the outbox, and keeps whichever is newer.

package gossip

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

const buckets = 256

// hash is a hint's part of its bucket's hash, which is their sum. A generation stands for all of a descriptor.
func hash(h *region.Hint) uint64 {
	fields := make([]byte, 0, 40)
	for _, field := range [...]uint64{h.ID, h.Generation, uint64(h.Leader), h.Term, h.Applied} {
		fields = binary.LittleEndian.AppendUint64(fields, field)
	}
	return xxhash.Sum64(fields)
}

// Digest returns the hash of each bucket.
func (d *Directory) Digest() []uint64 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Clone(d.digest[:])
}

// Differences returns the hints of each bucket that has another hash in a digest.
func (d *Directory) Differences(digest []uint64) (differing []region.Hint) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if len(digest) != buckets || slices.Equal(digest, d.digest[:]) {
		return nil
	}
	for _, table := range slices.Sorted(maps.Keys(d.tables)) {
		for i := range d.tables[table] {
			if hint := &d.tables[table][i]; digest[hint.ID%buckets] != d.digest[hint.ID%buckets] {
				differing = append(differing, *hint)
			}
		}
	}
	return differing
}

func encode(message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		panic(err) // these messages have no required field, and their strings are not checked
	}
	return data
}

// delegate takes memberlist's callbacks.
type delegate struct {
	gossip *Gossip
	meta   []byte
}

func (d delegate) NodeMeta(int) []byte                  { return d.meta }
func (d delegate) GetBroadcasts(int, int) [][]byte      { return nil }
func (d delegate) MergeRemoteState(data []byte, _ bool) { d.NotifyMsg(data) }
func (d delegate) NotifyUpdate(*memberlist.Node)        {} // a node's meta never changes

func (d delegate) LocalState(bool) []byte {
	o := &d.gossip.options
	return encode(&peerpb.News{
		Members: wire.Each(o.Roster.Members(), Member.Message),
		Removed: wire.Each(o.Roster.RemovedNodes(), func(node region.NodeID) uint64 { return uint64(node) }),
		From:    name(o.Self), Digest: o.Directory.Digest(),
	})
}

func (d delegate) NotifyMsg(data []byte) {
	o := &d.gossip.options
	var news peerpb.News
	if err := proto.Unmarshal(data, &news); err != nil {
		o.Logger.Warn("gossip could not be read", "error", err)
		return
	}
	o.Roster.Remove(wire.Each(news.Removed, func(node uint64) region.NodeID { return region.NodeID(node) })...)
	o.Roster.Learn(wire.Each(news.Members, MemberOf)...)
	o.Directory.Learn(wire.Each(news.Hints, (*peerpb.Hint).Model)...)
	d.gossip.sendTo(news.From, o.Directory.Differences(news.Digest))
}

func (g *Gossip) sendTo(name string, hints []region.Hint) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if box := g.outboxes[name]; box != nil {
		for _, hint := range hints {
			g.add(box, hint)
		}
	}
}

func (d delegate) NotifyJoin(node *memberlist.Node) {
	g := d.gossip
	var meta peerpb.Member
	if proto.Unmarshal(node.Meta, &meta) != nil {
		return
	}
	member := MemberOf(&meta)
	if member.ID != g.options.Self.ID {
		g.mu.Lock()
		// Memberlist's own word that this node has started can miss a node for many seconds, so it introduces itself.
		box := &outbox{to: *node, addr: member.Addr, hints: map[uint64]region.Hint{}}
		g.outboxes[node.Name] = box
		g.post(box)
		g.mu.Unlock()
	}
	g.options.Roster.Learn(member)
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.gossip.mu.Lock()
	defer d.gossip.mu.Unlock()
	delete(d.gossip.outboxes, node.Name)
}
