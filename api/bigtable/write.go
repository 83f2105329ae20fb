package bigtable

import (
	"context"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

func (s *dataService) mutateRow(ctx context.Context, encoded []byte) (*bigtablepb.MutateRowResponse, error) {
	request, write, err := decodeSingleRequest(encoded)
	if err != nil {
		return nil, statusError(err)
	}
	defer request.release()
	table, err := parseTarget(request.table, request.view)
	if err != nil {
		return nil, err
	}
	_, err = request.applyOne(ctx, s.store, table, write)
	return &bigtablepb.MutateRowResponse{}, err
}

func (s *dataService) CheckAndMutateRow(ctx context.Context, request *bigtablepb.CheckAndMutateRowRequest) (*bigtablepb.CheckAndMutateRowResponse, error) {
	table, err := parseTarget(request.TableName, request.AuthorizedViewName)
	if err != nil {
		return nil, err
	}
	b, err := newBatch(len(request.TrueMutations) + len(request.FalseMutations))
	if err != nil {
		return nil, err
	}
	defer b.release()
	write := model.Write{Key: codec.String(request.RowKey), If: &model.Condition{}}
	if write.If.Filter, err = rowFilter(request.PredicateFilter); err != nil {
		return nil, err
	}
	if write.Mutations, err = b.addAll(request.TrueMutations); err != nil {
		return nil, err
	}
	if write.Else, err = b.addAll(request.FalseMutations); err != nil {
		return nil, err
	}
	result, err := b.applyOne(ctx, s.store, table, write)
	return &bigtablepb.CheckAndMutateRowResponse{PredicateMatched: result.Matched}, err
}

func (s *dataService) ReadModifyWriteRow(ctx context.Context, request *bigtablepb.ReadModifyWriteRowRequest) (*bigtablepb.ReadModifyWriteRowResponse, error) {
	table, err := parseTarget(request.TableName, request.AuthorizedViewName)
	if err != nil {
		return nil, err
	}
	b, err := newBatch(len(request.Rules))
	if err != nil {
		return nil, err
	}
	defer b.release()
	for _, rule := range request.Rules {
		m, err := modificationOf(rule)
		if err != nil {
			return nil, err
		}
		b.mutations = append(b.mutations, m)
	}
	result, err := b.applyOne(ctx, s.store, table, model.Write{Key: codec.String(request.RowKey), Mutations: b.mutations})
	if err != nil {
		return nil, err
	}
	row := &bigtablepb.Row{Key: request.RowKey}
	var family *bigtablepb.Family
	for _, cell := range result.Cells {
		if family.GetName() != cell.Family {
			family = &bigtablepb.Family{Name: cell.Family}
			row.Families = append(row.Families, family)
		}
		family.Columns = append(family.Columns, &bigtablepb.Column{
			Qualifier: []byte(cell.Qualifier),
			Cells:     []*bigtablepb.Cell{{TimestampMicros: cell.Timestamp, Value: []byte(cell.Value)}},
		})
	}
	return &bigtablepb.ReadModifyWriteRowResponse{Row: row}, nil
}

func (s *dataService) mutateRows(stream grpc.ServerStream) error {
	encoded, room, err := flow.Receive(stream.Context(), stream, s.gate)
	if err != nil {
		return statusError(err)
	}
	defer room.Release()
	request, err := decodeBulkRequest(encoded)
	if err != nil {
		return err
	}
	defer request.release()
	table, err := parseTarget(request.table, request.view)
	if err != nil {
		return err
	}
	results, err := request.apply(stream.Context(), s.store, table)
	if err != nil {
		return statusError(err)
	}
	for position, err := range request.refused {
		results[position].Err = err
	}
	room.Release() // a client that takes no outcomes must not keep it
	return sendOutcomes(stream, results)
}

func sendOutcomes(stream grpc.ServerStream, results []model.WriteResult) error {
	const perMessage = 2048 // within what a client accepts, even if each carries an error
	succeeded := &status.Status{}
	for first := 0; first < len(results); first += perMessage {
		entries := make([]bigtablepb.MutateRowsResponse_Entry, min(perMessage, len(results)-first))
		response := &bigtablepb.MutateRowsResponse{Entries: make([]*bigtablepb.MutateRowsResponse_Entry, len(entries))}
		for i := range entries {
			entry := &entries[i]
			entry.Index, entry.Status = int64(first+i), succeeded
			if err := results[first+i].Err; err != nil {
				entry.Status = grpcstatus.Convert(statusError(err)).Proto()
			}
			response.Entries[i] = entry
		}
		if err := stream.SendMsg(response); err != nil {
			return err
		}
	}
	return nil
}
