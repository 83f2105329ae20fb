// Package peer carries what nodes ask of each other: Raft's messages, snapshots, and requests for a region's leader.
package peer

import (
	"bytes"
	"context"
	"encoding/gob"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Service is one node's own replicas. A node implements it for itself, and a Link for another node, so that routing does
// not care which it has. A call names a table by id, and its keys must all be in one region that the node leads; if not,
// it is ErrUnavailable and has done nothing.
type Service interface {
	// Write fills in a result for each write. See region.Replica.Write.
	Write(ctx context.Context, table uint64, writes []model.Write, results []model.WriteResult)
	// Read takes a Normalized read.
	Read(ctx context.Context, table uint64, read model.Read, yield func(model.Row) error) (model.ReadStats, error)
	// Query runs a region's part of a query.
	Query(ctx context.Context, table uint64, span model.Range, task []byte, send func(part []byte) error) error
	Do(ctx context.Context, command Command) (Reply, error)
}

// Op says what a Command does.
type Op uint8

// Operations on the leader of the region that covers Command.Range, each with the other fields that it reads.
const (
	OpDeleteRange   Op = iota + 1
	OpSetSchema        // Schema
	OpSplit            // NewRegion, for the keys from the start of the Range
	OpChangeMembers    // Change
	OpTransferLead     // Change.Node
	OpCheckpoint       // replies with Index
	OpUsage            // replies with Usage
	OpSync             // only proves that the region serves
	// Operations on any replica of that region.
	OpDigest // Index; replies with Digest
	// Operations on the node and Command.Table.
	OpLocate    // Spot; replies with what the node knows of the region there
	OpList      // replies with the hints of its replicas
	OpBootstrap // Schema, Regions
	OpFlush
	OpCompact
	OpFence          // destroys its replicas; replies with what the node knows of the regions
	OpDrop           // also forgets the regions
	OpReadNodeStates // rereads from the catalog which nodes are leaving
)

// OnNode reports whether the operation addresses a node rather than a region.
func (op Op) OnNode() bool { return op >= OpLocate }

// Command is an operation other than a read or a write of rows. Repeating one is harmless, but for OpDeleteRange.
type Command struct {
	Op        Op
	Table     uint64
	Range     model.Range
	Spot      region.Spot
	Schema    model.Table
	NewRegion uint64
	Change    region.Change
	Index     uint64
	Regions   []region.Descriptor
}

// Reply is the result of a Command.
type Reply struct {
	Hints  []region.Hint // for an operation on a region, its state afterwards
	Index  uint64
	Digest []byte
	Usage  []model.FamilyUsage
}

func encodeGob[T Command | Reply](value T) ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(value)
	return buffer.Bytes(), err
}

func decodeGob[T Command | Reply](data []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}

// Refused reports whether err is a definite refusal: nothing was done, and the call may go elsewhere or be repeated.
func Refused(err error) bool { return err != nil && model.CodeOf(err) == model.ErrUnavailable }
