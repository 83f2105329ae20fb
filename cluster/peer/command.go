package peer

import (
	"encoding/json"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Op says what a Command does. Its numbers are fixed in peer.proto.
type Op = peerpb.Op

// Operations on the leader of the region that covers Command.Range, each with the other fields that it reads. If Seek.Before
// is set, it names the region instead.
const (
	OpDeleteRange   = peerpb.Op_OP_DELETE_RANGE
	OpIngest        = peerpb.Op_OP_INGEST         // Blocks
	OpSetSchema     = peerpb.Op_OP_SET_SCHEMA     // Schema
	OpSplit         = peerpb.Op_OP_SPLIT          // at the start of the Range
	OpChangeMembers = peerpb.Op_OP_CHANGE_MEMBERS // Change
	OpTransferLead  = peerpb.Op_OP_TRANSFER_LEAD  // Change.Node
	OpCheckpoint    = peerpb.Op_OP_CHECKPOINT     // replies with Index
	OpUsage         = peerpb.Op_OP_USAGE          // replies with Usage
	OpSync          = peerpb.Op_OP_SYNC           // only proves that the region serves
	OpRewindClock   = peerpb.Op_OP_REWIND_CLOCK
	OpCheckClock    = peerpb.Op_OP_CHECK_CLOCK // fails if the region's clock needs rewinding
	OpMerge         = peerpb.Op_OP_MERGE       // on the catalog; Schema and Seek.Key name the boundary
	OpMergeStep     = peerpb.Op_OP_MERGE_STEP  // MergeStep; Regions has the right one
	OpDigest        = peerpb.Op_OP_DIGEST      // on any replica; Index; replies with Digest
)

// Operations on the node and Command.Table.
const (
	OpLocate         = peerpb.Op_OP_LOCATE        // Seek; replies with what the node knows of the region there
	OpList           = peerpb.Op_OP_LIST          // replies with the hints of its replicas in Range
	OpBootstrap      = peerpb.Op_OP_BOOTSTRAP     // Schema, Regions
	OpPrepareMerge   = peerpb.Op_OP_PREPARE_MERGE // Regions
	OpFlush          = peerpb.Op_OP_FLUSH
	OpCompact        = peerpb.Op_OP_COMPACT
	OpFence          = peerpb.Op_OP_FENCE  // destroys its replicas; replies with what the node knows of the regions
	OpDrop           = peerpb.Op_OP_DROP   // also forgets the regions
	OpPause          = peerpb.Op_OP_PAUSE  // Clone, Regions, Limit; replies with Time
	OpResume         = peerpb.Op_OP_RESUME // Clone
	OpCut            = peerpb.Op_OP_CUT    // Regions, Time, the clone's Schema and first NewRegion, and the schema's version as Index
	OpForgetSchema   = peerpb.Op_OP_FORGET_SCHEMA
	OpUnshared       = peerpb.Op_OP_UNSHARED        // Clones; replies, as Index, with the bytes of their files that the table does not use
	OpRefreshMembers = peerpb.Op_OP_REFRESH_MEMBERS // reads again what the catalog says of the nodes and the settings
)

// Operations on the queries that a node has taken from its clients.
const (
	OpListQueries = peerpb.Op_OP_LIST_QUERIES // replies with Queries
	OpKillQuery   = peerpb.Op_OP_KILL_QUERY   // Query
)

// Command is an operation other than a read or a write of rows. Repeating one is harmless, but for OpDeleteRange.
type Command struct {
	Op        Op
	Table     uint64
	Range     model.Range
	Seek      region.SeekKey
	Schema    model.Table
	Query     string
	NewRegion uint64
	Change    region.Change
	MergeStep region.MergeStep
	Index     uint64
	Regions   []region.Descriptor
	Clone     uint64
	Clones    []uint64
	Limit     time.Duration
	Time      int64
	Blocks    []model.Block
}

// Within returns the command for a part of its Range, without the blocks that lie elsewhere.
func (c Command) Within(part model.Range) Command {
	all := c.Blocks
	c.Range, c.Blocks = part, nil
	for i := range all {
		if b := &all[i]; b.Last >= part.Start && (part.End == "" || b.First < part.End) {
			c.Blocks = append(c.Blocks, *b)
		}
	}
	return c
}

// OnNode reports whether the command addresses a node rather than a region.
func (c *Command) OnNode() bool { return c.Op >= OpLocate }

// Reply is the result of a Command.
type Reply struct {
	Queries []model.RunningQuery

	Hints  []region.Hint // for an operation on a region, its state afterwards
	Index  uint64
	Digest []byte
	Time   int64
	Usage  []model.FamilyUsage
}

func (c *Command) message() (m *peerpb.Command, err error) {
	m = &peerpb.Command{
		Op: c.Op, Table: c.Table, Start: c.Range.Start, End: c.Range.End, SeekKey: c.Seek.Key, SeekBefore: c.Seek.Before,
		NewRegion: c.NewRegion, ChangeKind: string(c.Change.Kind), ChangeNode: uint64(c.Change.Node), ChangeGeneration: c.Change.Generation,
		Clone: c.Clone, Clones: c.Clones, Time: c.Time, LimitNanos: int64(c.Limit), Query: c.Query,
		MergeStep: uint32(c.MergeStep), Index: c.Index, Regions: wire.Each(c.Regions, peerpb.FromDescriptor),
		Data: codec.EncodeBlocks(c.Blocks),
	}
	if c.Schema.ID != 0 {
		m.Schema, err = json.Marshal(c.Schema)
	}
	return m, err
}

func commandOf(m *peerpb.Command) (c Command, err error) {
	c = Command{
		Op: m.Op, Table: m.Table, Range: model.Range{Start: m.Start, End: m.End}, Seek: region.SeekKey{Key: m.SeekKey, Before: m.SeekBefore},
		Clone: m.Clone, Clones: m.Clones, Time: m.Time, Limit: time.Duration(m.LimitNanos), Query: m.Query,
		MergeStep: region.MergeStep(m.MergeStep), NewRegion: m.NewRegion, Index: m.Index, Regions: wire.Each(m.Regions, (*peerpb.Descriptor).Model),
		Change: region.Change{Kind: region.ChangeKind(m.ChangeKind), Node: region.NodeID(m.ChangeNode), Generation: m.ChangeGeneration},
	}
	if c.Blocks, err = codec.DecodeBlocks(codec.String(m.Data)); err == nil && len(m.Schema) > 0 {
		err = json.Unmarshal(m.Schema, &c.Schema)
	}
	return c, err
}

func (r *Reply) message() *peerpb.Reply {
	return &peerpb.Reply{
		Hints: wire.Each(r.Hints, peerpb.FromHint), Index: r.Index, Digest: r.Digest, Usage: wire.Each(r.Usage, wire.FromUsage),
		Time: r.Time, Queries: wire.Each(r.Queries, wire.FromRunningQuery),
	}
}

func replyOf(m *peerpb.Reply) Reply {
	return Reply{
		Hints: wire.Each(m.Hints, (*peerpb.Hint).Model), Index: m.Index, Digest: m.Digest, Usage: wire.Each(m.Usage, (*wire.FamilyUsage).Model),
		Time: m.Time, Queries: wire.Each(m.Queries, (*wire.RunningQuery).Model),
	}
}
