// Package peerpb has the messages that nodes send to each other, in calls and in gossip.
package peerpb

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
)

// FromDescriptor returns a descriptor's message.
func FromDescriptor(d region.Descriptor) *Descriptor {
	return &Descriptor{
		Id: d.ID, Table: d.Table, Start: d.Range.Start, End: d.Range.End, Generation: d.Generation, LastMember: d.LastMember,
		Next: d.Next, FreezeInto: d.Freeze.Into, FreezeGeneration: d.Freeze.Generation, FreezeSchemaVersion: d.Freeze.SchemaVersion,
		Members: wire.Each(d.Members, func(m region.Member) *Descriptor_Replica {
			return &Descriptor_Replica{Id: m.ID, Node: uint64(m.Node), Learner: m.Learner}
		}),
	}
}

// Model undoes FromDescriptor.
func (d *Descriptor) Model() region.Descriptor {
	return region.Descriptor{
		ID: d.GetId(), Table: d.GetTable(), Range: model.Range{Start: d.GetStart(), End: d.GetEnd()},
		Generation: d.GetGeneration(), LastMember: d.GetLastMember(), Next: d.GetNext(),
		Freeze: region.Freeze{Into: d.GetFreezeInto(), Generation: d.GetFreezeGeneration(), SchemaVersion: d.GetFreezeSchemaVersion()},
		Members: wire.Each(d.GetMembers(), func(m *Descriptor_Replica) region.Member {
			return region.Member{ID: m.Id, Node: region.NodeID(m.Node), Learner: m.Learner}
		}),
	}
}

// FromHint returns a hint's message.
func FromHint(h region.Hint) *Hint {
	return &Hint{
		Region: FromDescriptor(h.Descriptor), Leader: uint64(h.Leader), Term: h.Term, Applied: h.Applied, Bytes: h.Bytes,
		SchemaVersion: h.SchemaVersion, ReadOnly: h.ReadOnly, Load: wire.FromLoad(h.Load.Load), LoadAt: h.Load.At,
	}
}

// Model undoes FromHint.
func (h *Hint) Model() region.Hint {
	return region.Hint{
		Descriptor: h.Region.Model(), Leader: region.NodeID(h.Leader), Term: h.Term, Applied: h.Applied, Bytes: h.Bytes,
		SchemaVersion: h.SchemaVersion, ReadOnly: h.ReadOnly, Load: region.Load{Load: h.Load.Model(), At: h.LoadAt},
	}
}
