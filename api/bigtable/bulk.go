package bigtable

import (
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Tags of MutateRowsRequest and the messages inside it.
const (
	tagRequestTable = 1<<3 | uint64(protowire.BytesType)
	tagRequestEntry = 2<<3 | uint64(protowire.BytesType)
	tagRequestView  = 5<<3 | uint64(protowire.BytesType)

	tagEntryKey         = 1<<3 | uint64(protowire.BytesType)
	tagEntryMutation    = 2<<3 | uint64(protowire.BytesType)
	tagEntryIdempotency = 3<<3 | uint64(protowire.BytesType)

	tagMutationSetCell = 1<<3 | uint64(protowire.BytesType)
	tagMutationOrigin  = 7<<3 | uint64(protowire.VarintType)

	tagSetFamily    = 1<<3 | uint64(protowire.BytesType)
	tagSetQualifier = 2<<3 | uint64(protowire.BytesType)
	tagSetTimestamp = 3<<3 | uint64(protowire.VarintType)
	tagSetValue     = 4<<3 | uint64(protowire.BytesType)
)

// bulkRequest is a MutateRowsRequest as a batch, with a write for each entry. It is decoded in place, where the
// generated types would cost six allocations for each cell.
type bulkRequest struct {
	*batch
	table, view string
	// refused holds why entries could not be translated. Their writes are left empty, so the store refuses them too.
	refused map[int]error
}

// decodeBulkRequest returns strings that share data, which must never change again.
func decodeBulkRequest(data []byte) (*bulkRequest, error) {
	entries, mutations, err := countEntries(data)
	if err != nil {
		return nil, err
	}
	request := &bulkRequest{refused: map[int]error{}}
	if request.batch, err = newBatch(mutations); err != nil {
		return nil, err
	}
	request.writes = make([]model.Write, 0, entries)
	for f := (fields{rest: data}); f.next(); {
		switch f.tag {
		case tagRequestTable:
			request.table = codec.String(f.bytes)
		case tagRequestView:
			request.view = codec.String(f.bytes)
		case tagRequestEntry:
			write, err := request.decodeEntry(f.bytes)
			if err != nil {
				request.refused[len(request.writes)] = err
			}
			request.writes = append(request.writes, write)
		}
	}
	return request, nil
}

// countEntries also proves that the request and its entries are well formed at their own level.
func countEntries(data []byte) (entries, mutations int, err error) {
	request, entry := fields{rest: data}, fields{}
	for !entry.malformed && request.next() {
		if request.tag != tagRequestEntry {
			continue
		}
		entries++
		for entry = (fields{rest: request.bytes}); entry.next(); {
			if entry.tag == tagEntryMutation {
				mutations++
			}
		}
	}
	switch {
	case request.malformed || entry.malformed:
		err = invalid("the request is not a valid protobuf message")
	case mutations == 0:
		err = invalid("No mutations provided") // Bigtable's wording, which outside test suites match
	case entries > model.MaxMutations:
		err = invalid("request of %d entries is over the limit of %d", entries, model.MaxMutations)
	}
	return entries, mutations, err
}

func (r *bulkRequest) decodeEntry(data []byte) (write model.Write, err error) {
	var idempotency *bigtablepb.Idempotency
	first := len(r.mutations)
	for f := (fields{rest: data}); err == nil && f.next(); {
		switch f.tag {
		case tagEntryKey:
			write.Key = codec.String(f.bytes)
		case tagEntryMutation:
			err = r.decodeMutation(f.bytes)
		case tagEntryIdempotency:
			if idempotency == nil {
				idempotency = new(bigtablepb.Idempotency)
			}
			err = mergeInto(idempotency, f.bytes)
		}
	}
	if err == nil {
		write.Token, err = tokenOf(idempotency)
	}
	if err != nil {
		return model.Write{}, err
	}
	write.Mutations = r.mutations[first:]
	return write, nil
}

func (r *bulkRequest) decodeMutation(data []byte) error {
	if r.decodeSetCell(data) {
		return nil
	}
	var mutation bigtablepb.Mutation
	if err := mergeInto(&mutation, data); err != nil {
		return err
	}
	_, err := r.addAll([]*bigtablepb.Mutation{&mutation})
	return err
}

// decodeSetCell adds the mutation if it is a plain SetCell, and otherwise reports false.
func (r *bulkRequest) decodeSetCell(data []byte) bool {
	mutation := fields{rest: data}
	if !mutation.next() || mutation.tag != tagMutationSetCell {
		return false
	}
	cell := fields{rest: mutation.bytes}
	var origin bigtablepb.Mutation_TimestampOrigin
	for mutation.next() {
		if mutation.tag != tagMutationOrigin {
			return false
		}
		origin = bigtablepb.Mutation_TimestampOrigin(mutation.varint)
	}
	set := model.Mutation{Kind: model.MutationSet}
	for cell.next() {
		switch cell.tag {
		case tagSetFamily:
			set.Family = codec.String(cell.bytes)
		case tagSetQualifier:
			set.Qualifier = codec.String(cell.bytes)
		case tagSetTimestamp:
			set.Timestamp = int64(cell.varint)
		case tagSetValue:
			set.Value = codec.String(cell.bytes)
		}
	}
	if mutation.malformed || cell.malformed {
		return false
	}
	r.add(set, origin)
	return true
}

func mergeInto(message proto.Message, data []byte) error {
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, message); err != nil {
		return invalid("the entry is not a valid protobuf message: %v", err)
	}
	return nil
}
