package bigtable

import (
	"context"
	"strings"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tartandb/tartan/model"
)

// An operation is done before its call returns, and is named for its resource. So any node can answer for it later,
// with the resource as it is then.
const operationPrefix = "operations/"

type operationService struct {
	longrunningpb.UnimplementedOperationsServer
	tables *tableService
}

func (s *operationService) GetOperation(ctx context.Context, request *longrunningpb.GetOperationRequest) (*longrunningpb.Operation, error) {
	resource, found := strings.CutPrefix(request.Name, operationPrefix)
	parent, rest := cutInstance(resource)
	switch {
	case found && parent.id != "" && rest == "":
		return instanceCreated(parent)
	case found && strings.HasPrefix(rest, "/tables/"):
		table, err := s.tables.GetTable(ctx, &adminpb.GetTableRequest{Name: resource})
		if err != nil {
			return nil, err
		}
		return tableUpdated(table)
	}
	return nil, statusError(model.ErrNotFound.Errorf("operation %s does not exist", model.Quote(request.Name)))
}

func tableUpdated(table *adminpb.Table) (*longrunningpb.Operation, error) {
	return finished(table.Name, &adminpb.UpdateTableMetadata{Name: table.Name}, table)
}

func instanceCreated(created instance) (*longrunningpb.Operation, error) {
	return finished(created.String(), &adminpb.CreateInstanceMetadata{}, instanceMessage(created))
}

func finished(resource string, metadata, response proto.Message) (*longrunningpb.Operation, error) {
	packedMetadata, err := anypb.New(metadata)
	if err != nil {
		return nil, statusError(err)
	}
	packedResponse, err := anypb.New(response)
	if err != nil {
		return nil, statusError(err)
	}
	return &longrunningpb.Operation{
		Name:     operationPrefix + resource,
		Metadata: packedMetadata,
		Done:     true,
		Result:   &longrunningpb.Operation_Response{Response: packedResponse},
	}, nil
}
