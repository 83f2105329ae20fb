package bigtable

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/codes"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/model"
)

func (h *harness) describe(name string) *adminpb.Table {
	h.Helper()
	table, err := h.tables.GetTable(h.ctx, &adminpb.GetTableRequest{Name: name})
	h.ok(err)
	return table
}

func TestCreateTable(t *testing.T) {
	h := start(t)
	h.fails(h.create("t", ""), codes.AlreadyExists, "")
	h.fails(h.create("a/b", ""), codes.InvalidArgument, "table_id")
	h.fails(h.create("u", `table {change_stream_config {}}`), codes.Unimplemented, "change streams")
	for family, code := range map[string]codes.Code{
		`key: "a b" value {}`:                                          codes.InvalidArgument,
		`key: "f" value {gc_rule {max_num_versions: 0}}`:               codes.InvalidArgument,
		`key: "f" value {gc_rule {max_age {}}}`:                        codes.InvalidArgument,
		`key: "f" value {` + aggregateType("hllpp_unique_count") + `}`: codes.Unimplemented,
	} {
		h.fails(h.create("u", `table {column_families {`+family+`}}`), code, "")
	}
	schema := `granularity: MICROS deletion_protection: true column_families {key: "f" value {value_type {string_type {}} gc_rule {union {
		rules {max_num_versions: 9} rules {intersection {rules {max_age {seconds: 60}} rules {max_num_versions: 2}}}}}}}`
	h.ok(h.create("u", "table {"+schema+"}"))
	h.equal(h.describe(testInstance+"/tables/u"), `name: "`+testInstance+`/tables/u" `+schema)
}

func TestPlainNamesAreInTheLocalInstance(t *testing.T) {
	h := start(t)
	rule := model.Rule{MaxVersions: 3, TTL: time.Minute}
	h.ok(failure(h.store.CreateTable(h.ctx, model.Table{Name: "users", Families: []model.Family{{Name: "f", Rule: rule}}}, nil)))
	const name = "projects/local/instances/local/tables/users"
	h.equal(h.describe(name), `name: "`+name+`" granularity: MICROS
		column_families {key: "f" value {gc_rule {union {rules {max_num_versions: 3} rules {max_age {seconds: 60}}}}}}`)
}

func TestListTablesPagesThroughOneInstance(t *testing.T) {
	h := start(t)
	h.ok(h.create("a", ""))
	h.ok(h.create("z", ""))
	h.ok(h.create("other", `parent: "projects/p/instances/i2"`))
	first, err := h.tables.ListTables(h.ctx, &adminpb.ListTablesRequest{Parent: testInstance, PageSize: 2})
	h.ok(err)
	second, err := h.tables.ListTables(h.ctx, &adminpb.ListTablesRequest{Parent: testInstance, PageSize: 2, PageToken: first.NextPageToken})
	h.ok(err)
	first.NextPageToken = ""
	h.equal(first, `tables {name: "`+testInstance+`/tables/a"} tables {name: "`+testTable+`"}`)
	h.equal(second, `tables {name: "`+testInstance+`/tables/z"}`)
}

func TestModifyColumnFamilies(t *testing.T) {
	h := start(t)
	h.ok(h.mutate("r", set("f:a", 1000, "1"), set("f:a", 2000, "2"), set("g:a", 0, "")))
	h.fails(h.modify(`id: "g" drop: true`, `id: "new" create {}`, `id: "missing" update {}`), codes.NotFound, "missing")
	h.fails(h.modify(`id: "f" create {}`), codes.AlreadyExists, "")
	h.fails(h.modify(`id: "f" drop: false`), codes.InvalidArgument, "")
	h.fails(h.modify(`id: "sum" update {} update_mask {paths: "value_type"}`), codes.InvalidArgument, "Immutable fields")
	h.fails(h.mutate("r", set("new:a", 0, "")), codes.NotFound, "new")
	h.holds("", "r f:a@2000=2", "r f:a@1000=1", "r g:a@0=")

	h.ok(h.modify(`id: "g" drop: true`, `id: "g" create {}`, `id: "f" update {gc_rule {max_num_versions: 1}}`, `id: "sum" update {}`))
	h.holds("", "r f:a@2000=2")
	h.ok(h.modify(`id: "f" update {gc_rule {intersection {rules {max_num_versions: 1} rules {max_age {seconds: 1}}}}}`))
	h.ok(h.mutate("r", set("f:a", 9e15, "y"), set("f:a", 8e15, "x")))
	h.holds("", "r f:a@9000000000000000=y", "r f:a@8000000000000000=x")
}

func TestDropRowRange(t *testing.T) {
	h := start(t)
	drop := func(target string) error {
		return failure(h.tables.DropRowRange(h.ctx, parse(t, &adminpb.DropRowRangeRequest{Name: testTable}, target)))
	}
	h.put("a", "ab", "b", "\xff\xff")
	h.fails(drop(`row_key_prefix: ""`), codes.InvalidArgument, "prefix")
	h.fails(drop(``), codes.InvalidArgument, "prefix")
	h.ok(drop(`delete_all_data_from_table: false`))
	h.finds("", "a", "ab", "b", "\xff\xff")
	h.ok(drop(`row_key_prefix: "a"`))
	h.ok(drop(`row_key_prefix: "\xff"`))
	h.finds("", "b")
	h.ok(drop(`delete_all_data_from_table: true`))
	h.finds("")
}

func TestDeletionProtection(t *testing.T) {
	h := start(t)
	update := func(fields, path string) (*longrunningpb.Operation, error) {
		return h.tables.UpdateTable(h.ctx, parse(t, &adminpb.UpdateTableRequest{},
			`table {name: "`+testTable+`" `+fields+`} update_mask {paths: "`+path+`"}`))
	}
	remove := func() error {
		return failure(h.tables.DeleteTable(h.ctx, &adminpb.DeleteTableRequest{Name: testTable}))
	}
	started, err := update("deletion_protection: true", "deletion_protection")
	h.ok(err)
	operation, err := longrunningpb.NewOperationsClient(h.conn).GetOperation(h.ctx, &longrunningpb.GetOperationRequest{Name: started.Name})
	h.ok(err)
	var table adminpb.Table
	if err := operation.GetResponse().UnmarshalTo(&table); err != nil || !operation.Done || !table.DeletionProtection {
		t.Errorf("the operation is %v (%v)", operation, err)
	}
	h.fails(remove(), codes.FailedPrecondition, "protected")
	h.fails(h.modify(`id: "f" drop: true`), codes.FailedPrecondition, "protected")
	h.fails(h.modify(`id: "f" update {gc_rule {max_age {seconds: 1}}}`), codes.FailedPrecondition, "protected")
	h.fails(failure(h.tables.DropRowRange(h.ctx, parse(t, &adminpb.DropRowRangeRequest{Name: testTable}, "delete_all_data_from_table: true"))),
		codes.FailedPrecondition, "protected")
	h.fails(failure(update("", "column_families")), codes.Unimplemented, "")
	h.fails(failure(update("", "granularity")), codes.InvalidArgument, "granularity")
	h.ok(failure(update("", "deletion_protection")))
	h.ok(remove())
	h.fails(remove(), codes.NotFound, "")
}

func TestConsistencyTokens(t *testing.T) {
	h := start(t)
	token, err := h.tables.GenerateConsistencyToken(h.ctx, &adminpb.GenerateConsistencyTokenRequest{Name: testTable})
	h.ok(err)
	checked, err := h.tables.CheckConsistency(h.ctx, &adminpb.CheckConsistencyRequest{Name: testTable, ConsistencyToken: token.ConsistencyToken})
	h.ok(err)
	h.equal(checked, "consistent: true")
	h.fails(failure(h.tables.CheckConsistency(h.ctx, &adminpb.CheckConsistencyRequest{Name: testTable})), codes.InvalidArgument, "token")
}

func TestInstances(t *testing.T) {
	h := start(t)
	instances := adminpb.NewBigtableInstanceAdminClient(h.conn)
	const description = `name: "` + testInstance + `" display_name: "i" state: READY type: PRODUCTION`
	found, err := instances.GetInstance(h.ctx, &adminpb.GetInstanceRequest{Name: testInstance})
	h.ok(err)
	h.equal(found, description)
	listed, err := instances.ListInstances(h.ctx, &adminpb.ListInstancesRequest{Parent: "projects/p"})
	h.ok(err)
	h.equal(listed, "instances {"+description+"}")
	clusters, err := instances.ListClusters(h.ctx, &adminpb.ListClustersRequest{Parent: "projects/p/instances/-"})
	h.ok(err)
	h.equal(clusters, `clusters {name: "`+testInstance+`/clusters/tartan" location: "projects/p/locations/local" state: READY serve_nodes: 1}`)
	created, err := instances.CreateInstance(h.ctx, &adminpb.CreateInstanceRequest{Parent: "projects/p", InstanceId: "i"})
	h.ok(err)
	h.ok(created.GetResponse().UnmarshalTo(found))
	h.equal(found, description)
	h.ok(failure(h.data.PingAndWarm(h.ctx, &bigtablepb.PingAndWarmRequest{Name: testInstance})))
	h.fails(failure(instances.DeleteInstance(h.ctx, &adminpb.DeleteInstanceRequest{Name: testInstance})), codes.Unimplemented, "")
	h.fails(failure(h.data.GetClientConfiguration(h.ctx, &bigtablepb.GetClientConfigurationRequest{})), codes.Unimplemented, "")
}

func TestNoCallThatChangesAnythingIsOpenToReaders(t *testing.T) {
	for method, scope := range Scopes {
		changes := slices.ContainsFunc([]string{"Mutate", "Modify", "Create", "Update", "Delete", "Drop"}, func(verb string) bool {
			return strings.Contains(method, verb)
		})
		if changes && scope == auth.Read {
			t.Errorf("%s needs only the read scope", method)
		}
	}
	if got := Scopes[bigtablepb.Bigtable_ReadRows_FullMethodName]; got != auth.Read {
		t.Errorf("ReadRows needs %v", got)
	}
}
