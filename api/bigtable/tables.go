package bigtable

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
)

type tableService struct {
	adminpb.UnimplementedBigtableTableAdminServer
	store model.Store
}

var tableID = regexp.MustCompile(`^[_a-zA-Z0-9][-_.a-zA-Z0-9]{0,49}$`)

func (s *tableService) CreateTable(ctx context.Context, request *adminpb.CreateTableRequest) (*adminpb.Table, error) {
	parent, err := parseInstance(request.Parent)
	if err != nil {
		return nil, err
	}
	if !tableID.MatchString(request.TableId) {
		return nil, invalid("table_id %s must be 1 to 50 letters, digits, '_', '-' or '.', and not start with '-' or '.'",
			model.Quote(request.TableId))
	}
	table, err := schemaOf(parent.table(request.TableId), request.Table)
	if err != nil {
		return nil, err
	}
	var splits []string
	for _, split := range request.InitialSplits {
		splits = append(splits, string(split.GetKey()))
	}
	if table, err = s.store.CreateTable(ctx, table, splits); err != nil {
		return nil, statusError(err)
	}
	return tableMessage(&table, adminpb.Table_SCHEMA_VIEW), nil
}

func schemaOf(name string, message *adminpb.Table) (model.Table, error) {
	if err := refuseHostedSettings(message); err != nil {
		return model.Table{}, err
	}
	table := model.Table{
		Name:         name,
		Protected:    message.GetDeletionProtection(),
		Milliseconds: message.GetGranularity() != adminpb.Table_MICROS,
	}
	for id, family := range message.GetColumnFamilies() {
		creation, err := creationOf(id, family)
		if err != nil {
			return model.Table{}, err
		}
		table.Families = append(table.Families, creation.Applied(model.Family{}))
	}
	return table, nil
}

// refuseHostedSettings keeps a client from believing in a setting that nothing here would act on.
func refuseHostedSettings(table *adminpb.Table) error {
	switch backups := table.GetAutomatedBackupPolicy(); {
	case table.GetChangeStreamConfig() != nil:
		return unsupported("change streams")
	case backups != nil && !backups.Disabled:
		return unsupported("automated backups")
	case table.GetTieredStorageConfig() != nil:
		return unsupported("tiered storage")
	case table.GetRowKeySchema() != nil:
		return unsupported("row key schemas")
	}
	return nil
}

// tableMessage takes a table whose name this protocol can reach.
func tableMessage(table *model.Table, view adminpb.Table_View) *adminpb.Table {
	parent, id, _ := locateTable(table.Name)
	message := &adminpb.Table{Name: parent.String() + "/tables/" + id}
	if view == adminpb.Table_REPLICATION_VIEW || view == adminpb.Table_FULL {
		message.ClusterStates = map[string]*adminpb.Table_ClusterState{clusterID: {ReplicationState: adminpb.Table_ClusterState_READY}}
	}
	if view != adminpb.Table_SCHEMA_VIEW && view != adminpb.Table_FULL {
		return message
	}
	message.DeletionProtection, message.Granularity = table.Protected, adminpb.Table_MICROS
	if table.Milliseconds {
		message.Granularity = adminpb.Table_MILLIS
	}
	message.ColumnFamilies = map[string]*adminpb.ColumnFamily{}
	for _, family := range table.Families {
		message.ColumnFamilies[family.Name] = &adminpb.ColumnFamily{GcRule: ruleMessage(family.Rule), ValueType: valueTypeMessage(&family)}
	}
	return message
}

// ListTables uses the last table's id as the page token.
func (s *tableService) ListTables(ctx context.Context, request *adminpb.ListTablesRequest) (*adminpb.ListTablesResponse, error) {
	wanted, err := parseInstance(request.Parent)
	if err != nil {
		return nil, err
	}
	if request.PageSize < 0 {
		return nil, invalid("page_size %d is negative", request.PageSize)
	}
	tables, err := s.store.ListTables(ctx)
	if err != nil {
		return nil, statusError(err)
	}
	response, last := &adminpb.ListTablesResponse{}, ""
	for i := range tables {
		parent, id, reachable := locateTable(tables[i].Name)
		if !reachable || parent != wanted || id <= request.PageToken {
			continue
		}
		if request.PageSize > 0 && len(response.Tables) == int(request.PageSize) {
			response.NextPageToken = last
			break
		}
		response.Tables, last = append(response.Tables, tableMessage(&tables[i], cmp.Or(request.View, adminpb.Table_NAME_ONLY))), id
	}
	return response, nil
}

// describe takes the protocol's name for a table. Its error is a status.
func (s *tableService) describe(ctx context.Context, resource string) (model.Table, error) {
	name, err := parseTable(resource)
	if err != nil {
		return model.Table{}, err
	}
	table, err := s.store.DescribeTable(ctx, name)
	return table, statusError(err)
}

func (s *tableService) GetTable(ctx context.Context, request *adminpb.GetTableRequest) (*adminpb.Table, error) {
	table, err := s.describe(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	return tableMessage(&table, cmp.Or(request.View, adminpb.Table_SCHEMA_VIEW)), nil
}

func (s *tableService) UpdateTable(ctx context.Context, request *adminpb.UpdateTableRequest) (*longrunningpb.Operation, error) {
	name, err := parseTable(request.Table.GetName())
	if err != nil {
		return nil, err
	}
	alteration, err := alterationOf(request.Table, request.UpdateMask.GetPaths())
	if err != nil {
		return nil, err
	}
	table, err := s.store.AlterTable(ctx, name, alteration)
	if err != nil {
		return nil, statusError(err)
	}
	return tableUpdated(tableMessage(&table, adminpb.Table_SCHEMA_VIEW))
}

func alterationOf(table *adminpb.Table, paths []string) (alteration model.Alteration, err error) {
	if len(paths) == 0 {
		return alteration, invalid("update_mask is required")
	}
	for _, path := range paths {
		switch field, _, _ := strings.Cut(path, "."); field {
		case "deletion_protection":
			alteration.Protected = &table.DeletionProtection
		case "change_stream_config", "automated_backup_policy", "tiered_storage_config", "row_key_schema":
			err = refuseHostedSettings(table) // turning one off is fine
		case "column_families":
			err = unsupported("column_families in UpdateTable; use ModifyColumnFamilies")
		default:
			err = invalid("update_mask has %s, which cannot be updated", model.Quote(path))
		}
		if err != nil {
			return alteration, err
		}
	}
	return alteration, nil
}

func (s *tableService) DeleteTable(ctx context.Context, request *adminpb.DeleteTableRequest) (*emptypb.Empty, error) {
	name, err := parseTable(request.Name)
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, statusError(s.store.DropTable(ctx, name))
}

func (s *tableService) DropRowRange(ctx context.Context, request *adminpb.DropRowRangeRequest) (*emptypb.Empty, error) {
	table, err := s.describe(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	prefix := string(request.GetRowKeyPrefix())
	all, choosesAll := request.Target.(*adminpb.DropRowRangeRequest_DeleteAllDataFromTable)
	switch {
	case choosesAll && !all.DeleteAllDataFromTable:
		return &emptypb.Empty{}, nil
	case !choosesAll && prefix == "":
		return nil, invalid("give a row_key_prefix that is not empty, or delete_all_data_from_table")
	}
	return &emptypb.Empty{}, statusError(s.store.DeleteRange(ctx, table.Name, model.Prefix(prefix)))
}

// consistencyToken only has to name the table, since every read already sees every acknowledged write.
func consistencyToken(table *model.Table) string { return "table-" + strconv.FormatUint(table.ID, 10) }

func (s *tableService) GenerateConsistencyToken(ctx context.Context, request *adminpb.GenerateConsistencyTokenRequest) (*adminpb.GenerateConsistencyTokenResponse, error) {
	table, err := s.describe(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	return &adminpb.GenerateConsistencyTokenResponse{ConsistencyToken: consistencyToken(&table)}, nil
}

func (s *tableService) CheckConsistency(ctx context.Context, request *adminpb.CheckConsistencyRequest) (*adminpb.CheckConsistencyResponse, error) {
	table, err := s.describe(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	if request.ConsistencyToken != consistencyToken(&table) {
		return nil, invalid("consistency token %s was not made for this table", model.Quote(request.ConsistencyToken))
	}
	return &adminpb.CheckConsistencyResponse{Consistent: true}, nil
}
