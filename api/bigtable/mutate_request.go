package bigtable

import (
	"slices"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// Tags of MutateRowRequest, MutateRowsRequest and the messages inside them.
const (
	tagTable      = 1<<3 | uint64(protowire.BytesType)
	tagSingleView = 6<<3 | uint64(protowire.BytesType)
	tagBulkEntry  = 2<<3 | uint64(protowire.BytesType)
	tagBulkView   = 5<<3 | uint64(protowire.BytesType)

	tagMutationSetCell = 1<<3 | uint64(protowire.BytesType)
	tagMutationOrigin  = 7<<3 | uint64(protowire.VarintType)

	tagSetFamily    = 1<<3 | uint64(protowire.BytesType)
	tagSetQualifier = 2<<3 | uint64(protowire.BytesType)
	tagSetTimestamp = 3<<3 | uint64(protowire.VarintType)
	tagSetValue     = 4<<3 | uint64(protowire.BytesType)
)

// rowTags says where a message keeps one row's write.
type rowTags struct {
	key, mutation, idempotency uint64
}

func bytesTag(field protowire.Number) uint64 { return protowire.EncodeTag(field, protowire.BytesType) }

var (
	singleRow = rowTags{key: bytesTag(2), mutation: bytesTag(3), idempotency: bytesTag(8)}
	bulkRow   = rowTags{key: bytesTag(1), mutation: bytesTag(2), idempotency: bytesTag(3)}

	errMalformed = invalid("the request is not a valid protobuf message")
)

// mutateRequest is a MutateRowRequest or a MutateRowsRequest as a batch. It is decoded in place, where the generated
// types would cost six allocations for each cell, so the encoded bytes must never change again.
type mutateRequest struct {
	*batch
	table, view string
	// refused holds why entries could not be translated. Their writes are left empty, so the store refuses them too.
	refused map[int]error
}

// noteTarget takes the field if it names the table or the view.
func (r *mutateRequest) noteTarget(f *wire.Fields, viewTag uint64) {
	switch f.Tag {
	case tagTable:
		r.table = codec.String(f.Bytes)
	case viewTag:
		r.view = codec.String(f.Bytes)
	}
}

// decodeSingleRequest returns the write beside the request, and leaves it to the caller to add.
func decodeSingleRequest(data []byte) (request mutateRequest, write model.Write, err error) {
	mutations, f := 0, wire.Fields{Rest: data}
	for f.Next() {
		if request.noteTarget(&f, tagSingleView); f.Tag == singleRow.mutation {
			mutations++
		}
	}
	if f.Malformed {
		return request, write, errMalformed
	}
	if request.batch, err = newBatch(mutations); err == nil {
		write, err = request.decodeRow(data, singleRow)
	}
	return request, write, err
}

func decodeBulkRequest(data []byte) (request mutateRequest, err error) {
	entries, mutations, err := countEntries(data)
	if err != nil {
		return request, err
	}
	if request.batch, err = newBatch(mutations); err != nil {
		return request, err
	}
	request.writes, request.refused = slices.Grow(request.writes, entries), map[int]error{}
	for f := (wire.Fields{Rest: data}); f.Next(); {
		if request.noteTarget(&f, tagBulkView); f.Tag == tagBulkEntry {
			write, err := request.decodeRow(f.Bytes, bulkRow)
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
	request, entry := wire.Fields{Rest: data}, wire.Fields{}
	for !entry.Malformed && request.Next() {
		if request.Tag != tagBulkEntry {
			continue
		}
		entries++
		for entry = (wire.Fields{Rest: request.Bytes}); entry.Next(); {
			if entry.Tag == bulkRow.mutation {
				mutations++
			}
		}
	}
	switch {
	case request.Malformed || entry.Malformed:
		err = errMalformed
	case mutations == 0:
		err = invalid("No mutations provided") // Bigtable's wording, which outside test suites match
	case entries > model.MaxMutations:
		err = invalid("request of %d entries is over the limit of %d", entries, model.MaxMutations)
	}
	return entries, mutations, err
}

func (r *mutateRequest) decodeRow(data []byte, tags rowTags) (write model.Write, err error) {
	var idempotency *bigtablepb.Idempotency
	first := len(r.mutations)
	for f := (wire.Fields{Rest: data}); err == nil && f.Next(); {
		switch f.Tag {
		case tags.key:
			write.Key = codec.String(f.Bytes)
		case tags.mutation:
			err = r.decodeMutation(f.Bytes)
		case tags.idempotency:
			if idempotency == nil {
				idempotency = new(bigtablepb.Idempotency)
			}
			err = mergeInto(idempotency, f.Bytes)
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

func (r *mutateRequest) decodeMutation(data []byte) error {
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
func (r *mutateRequest) decodeSetCell(data []byte) bool {
	mutation := wire.Fields{Rest: data}
	if !mutation.Next() || mutation.Tag != tagMutationSetCell {
		return false
	}
	cell := wire.Fields{Rest: mutation.Bytes}
	var origin bigtablepb.Mutation_TimestampOrigin
	for mutation.Next() {
		if mutation.Tag != tagMutationOrigin {
			return false
		}
		origin = bigtablepb.Mutation_TimestampOrigin(mutation.Varint)
	}
	r.mutations = append(r.mutations, model.Mutation{Kind: model.MutationSet})
	set := &r.mutations[len(r.mutations)-1]
	for cell.Next() {
		switch cell.Tag {
		case tagSetFamily:
			set.Family = codec.String(cell.Bytes)
		case tagSetQualifier:
			set.Qualifier = codec.String(cell.Bytes)
		case tagSetTimestamp:
			set.Timestamp = int64(cell.Varint)
		case tagSetValue:
			set.Value = codec.String(cell.Bytes)
		}
	}
	if mutation.Malformed || cell.Malformed {
		*set, r.mutations = model.Mutation{}, r.mutations[:len(r.mutations)-1]
		return false
	}
	r.noteOrigin(origin)
	return true
}

func mergeInto(message proto.Message, data []byte) error {
	if (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, message) != nil {
		return errMalformed
	}
	return nil
}
