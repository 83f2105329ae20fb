package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
)

// These tests give billingToken every scope, but only for the tables billing*, and try everything on the table payroll.
const (
	billingToken = "hunter2-for-billing"
	tableTokens  = "admin " + adminToken + " name=root\nadmin " + billingToken + " name=billing tables=billing*,users"
)

// secrets matches the name, the family, the column and the value of the other table.
var secrets = regexp.MustCompile(`payroll|wages|salary|987654`)

func startWithTwoTables(t *testing.T) *running {
	settings := testSettings(t)
	settings.Tokens, settings.Profiling = tableTokens, true
	r := start(t, settings, nil)
	r.must("PUT /v1/tables/billing", `{"families":{"f":{}}}`)
	r.must("PUT /v1/tables/billing/rows/k", `{"f":{"n":1}}`)
	r.must("PUT /v1/tables/payroll_old", `{"history":"1h"}`)
	r.must("DELETE /v1/tables/payroll_old", "")
	for _, table := range []string{"payroll", "local%2Fpayroll%2Fpayroll"} { // the second is in another of Bigtable's instances
		r.must("PUT /v1/tables/"+table, `{"families":{"wages":{}}}`)
		r.must("PUT /v1/tables/"+table+"/rows/k", `{"wages":{"salary":987654}}`)
	}
	return r
}

// outcome is what a call must do for a token that is limited to other tables.
type outcome int

const (
	refused     outcome = iota // in the same words whether or not the table exists, and not for the token's own table
	clusterWide                // refused, whatever it names
	filtered                   // it tells the admin of the other table, and succeeds for the token without doing so
	harmless                   // it tells nobody of any table
)

// attempt is one way to call a route or an RPC. TABLE in its request stands for the table's name.
type attempt struct {
	want    outcome
	request string
}

// check judges a call, which takes a token and a table and returns all that the server said.
func (want outcome) check(t *testing.T, name string, call func(token, table string) string) {
	t.Helper()
	got := call(billingToken, "payroll")
	if want == refused && strings.Contains(got, "Unimplemented") {
		want = harmless
	}
	const denied = "may not use a table named"
	switch want {
	case refused:
		if absent := call(billingToken, "nothing"); !strings.Contains(got, denied) || got != strings.ReplaceAll(absent, "nothing", "payroll") {
			t.Errorf("%s must refuse another table, or be listed with what it does instead; got\n%.300s\n%.300s", name, got, absent)
		}
		if own := call(billingToken, "billing_absent"); strings.Contains(own, denied) {
			t.Errorf("%s refuses the token's own table: %.300s", name, own)
		}
	case clusterWide:
		if !strings.Contains(got, "bears on the whole cluster") {
			t.Errorf("%s: got %.300s, want a refusal", name, got)
		}
	case filtered, harmless:
		if secrets.MatchString(got) || strings.Contains(got, denied) {
			t.Errorf("%s tells of the other table: %.1000s", name, got)
		}
		if whole := call(adminToken, "payroll"); secrets.MatchString(whole) != (want == filtered) {
			t.Errorf("%s is listed wrongly, or was not tried in earnest; the admin got %.300s", name, whole)
		}
	}
}

// tryAll makes the attempts at each call. One that is not listed must refuse a request that only names the table.
func tryAll(t *testing.T, calls []string, attempts map[string][]attempt, try func(call, request, token, table string) string) {
	for _, call := range calls {
		listed := attempts[call]
		delete(attempts, call)
		if listed == nil {
			listed = []attempt{{}}
		}
		for _, a := range listed {
			a.want.check(t, call+" "+a.request, func(token, table string) string {
				return try(call, strings.ReplaceAll(a.request, "TABLE", table), token, table)
			})
		}
	}
	for call := range attempts {
		t.Errorf("%s is listed, but the server does not have it", call)
	}
}

func TestEveryRouteKeepsATokenToItsTables(t *testing.T) {
	const table = "/v1/tables/{table}"
	attempts := map[string][]attempt{ // a request is a body, or a query string that starts with "?"
		"PUT " + table + "/rows/{key}":             {{refused, `{"wages":{"salary":1}}`}},
		"POST " + table + "/rows/{key}":            {{refused, `{"then":[{"increment":"wages:salary","by":1}]}`}},
		"POST " + table + "/rows":                  {{refused, `{"key":"k","cells":{"wages":{"salary":1}}}`}},
		"DELETE " + table + "/rows":                {{refused, "?prefix=k"}},
		"DELETE " + table + "/rows/{key}/{family}": {{refused, "?prefix=s"}},
		"POST " + table + "/split":                 {{refused, `{"key":"m"}`}},
		"POST " + table + "/merge":                 {{refused, `{"key":"m"}`}},
		"POST " + table + "/clone":                 {{refused, `{"to":"billing_copy"}`}},
		"POST " + table + "/rename":                {{refused, `{"to":"billing_copy"}`}},
		"GET /v1/dropped-tables":                   {{want: filtered}},
		"POST /v1/query":                           {{refused, `{"sql":"SELECT * FROM TABLE"}`}},
		"GET /v1/tables":                           {{want: filtered}},
		"GET /v1/queries":                          {{want: filtered}},
		"GET /v1/cluster/health":                   {{want: filtered}},
		"GET /metrics":                             {{want: filtered}},
		"PATCH /v1/cluster/settings":               {{clusterWide, `{"replicas":1}`}},
		"DELETE /v1/cluster/nodes/{node}":          {{want: clusterWide}},
		"GET /debug/pprof/{profile}":               {{want: clusterWide}},
	}
	for _, route := range []string{
		"DELETE /v1/queries/{id}", // TestQueriesAreListedAndKilled tries a real one
		"GET /v1/cluster", "GET /v1/cluster/settings", "GET /healthz", "GET /readyz", "GET /openapi.json", "GET /", "GET /console/{file}",
	} {
		attempts[route] = []attempt{{want: harmless}}
	}
	r := startWithTwoTables(t)
	r.holdQuery(adminToken, "SELECT salary FROM payroll")
	tryAll(t, r.routes(), attempts, func(route, request, token, table string) string {
		method, path, _ := strings.Cut(route, " ")
		path = pathVariable.ReplaceAllString(strings.ReplaceAll(path, "{table}", table), "k")
		if strings.HasPrefix(request, "?") {
			path, request = path+request, ""
		}
		status, reply := r.send(method, path, token, request)
		return fmt.Sprint(status, " ", reply)
	})
	r.checkPayrollIsWhole()
}

func (r *running) checkPayrollIsWhole() {
	if _, rows := r.send(http.MethodGet, "/v1/tables/payroll/rows", adminToken, ""); !strings.Contains(rows, `[{"key":"k","cells":{"wages":{"salary":"987654"}}}]`) {
		r.t.Errorf("the other table now holds %s", rows)
	}
}

func TestEveryRPCKeepsATokenToItsTables(t *testing.T) {
	const (
		native, data = "tartan.v1.Tartan.", "google.bigtable.v2.Bigtable."
		tables       = "google.bigtable.admin.v2.BigtableTableAdmin."
		instances    = "google.bigtable.admin.v2.BigtableInstanceAdmin."
		instance     = "projects/local/instances/local"
		path         = instance + "/tables/TABLE"
		set          = `[{"setCell":{"familyName":"wages","timestampMicros":1000}}]`
	)
	read := string(shape.Base64.AppendBytes(nil, string(codec.AppendRead(nil, &model.Read{Keys: []string{"k"}}))))
	writes := string(shape.Base64.AppendBytes(nil, string(codec.AppendWrites(nil, []model.Write{{Key: "k", Mutations: []model.Mutation{model.Set("wages", "salary", "1")}}}))))
	attempts := map[string][]attempt{ // a request is JSON, to which the table's name is added if it has a field for that
		native + "CreateTable":   {{refused, `{"table":{"name":"TABLE"}}`}},
		native + "Read":          {{refused, `{"read":` + read + `}`}},
		native + "Write":         {{refused, `{"writes":` + writes + `}`}},
		native + "ReadPipeline":  {{refused, `{"calls":[{"table":"TABLE","body":` + read + `}]}`}},
		native + "WritePipeline": {{refused, `{"calls":[{"table":"TABLE","body":` + writes + `}]}`}},
		native + "DeleteRange":   {{refused, `{"allRows":true}`}},
		native + "Query":         {{refused, `{"sql":"SELECT * FROM TABLE"}`}},
		native + "CloneTable":    {{refused, `{"source":"TABLE","target":"billing_copy"}`}, {refused, `{"source":"users","target":"TABLE"}`}},
		native + "CloneReadOnly": {{refused, `{"source":"TABLE","target":"TABLE~tmp-A"}`}},
		native + "RenameTable":   {{refused, `{"to":"billing_copy"}`}, {refused, `{"table":"users","to":"TABLE"}`}},
		native + "DroppedTables": {{want: filtered}},
		native + "DropTemporary": {{refused, `{"table":"TABLE~tmp-A"}`}},
		native + "ListTables":    {{want: filtered}},
		native + "Queries":       {{want: filtered}},
		native + "Health":        {{want: filtered}},
		native + "RemoveNode":    {{want: clusterWide}},
		native + "AlterCluster":  {{want: clusterWide}},

		data + "MutateRow":          {{refused, `{"rowKey":"aw==","mutations":` + set + `}`}},
		data + "MutateRows":         {{refused, `{"entries":[{"rowKey":"aw==","mutations":` + set + `}]}`}},
		data + "CheckAndMutateRow":  {{refused, `{"rowKey":"aw==","trueMutations":` + set + `}`}},
		data + "ReadModifyWriteRow": {{refused, `{"rowKey":"aw==","rules":[{"familyName":"wages","appendValue":"aw=="}]}`}},

		tables + "CreateTable":          {{refused, `{"parent":"` + instance + `","tableId":"TABLE","table":{}}`}},
		tables + "UpdateTable":          {{refused, `{"table":{"name":"` + path + `"},"updateMask":"deletionProtection"}`}},
		tables + "ModifyColumnFamilies": {{refused, `{"modifications":[{"id":"wages","drop":true}]}`}},
		tables + "DropRowRange":         {{refused, `{"deleteAllDataFromTable":true}`}},
		tables + "ListTables":           {{filtered, `{"parent":"` + instance + `"}`}},
		instances + "ListInstances":     {{filtered, `{"parent":"projects/local"}`}},
		instances + "ListClusters":      {{filtered, `{"parent":"projects/local/instances/-"}`}},
		instances + "GetInstance":       {{harmless, `{"name":"` + instance + `"}`}},
		instances + "DeleteInstance":    {{harmless, `{"name":"projects/local/instances/empty"}`}},
		instances + "GetCluster":        {{harmless, `{"name":"` + instance + `/clusters/x"}`}},
		data + "PingAndWarm":            {{harmless, `{"name":"` + instance + `"}`}},

		"google.longrunning.Operations.GetOperation": {{refused, `{"name":"operations/` + path + `"}`}},
	}
	for _, method := range []string{native + "KillQuery", native + "Nodes", native + "DescribeCluster", instances + "CreateInstance"} {
		attempts[method] = []attempt{{want: harmless}}
	}
	r := startWithTwoTables(t)
	r.holdQuery(adminToken, "SELECT salary FROM payroll")
	connection, err := grpc.NewClient("passthrough:///"+r.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer connection.Close()
	var methods []string
	for service, info := range r.grpc.GetServiceInfo() {
		for _, method := range info.Methods {
			methods = append(methods, service+"."+method.Name)
		}
	}
	tryAll(t, methods, attempts, func(name, text, token, table string) string {
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
		must(t, err)
		method := found.(protoreflect.MethodDescriptor)
		request := dynamicpb.NewMessage(method.Input())
		must(t, protojson.Unmarshal([]byte(cmp.Or(text, "{}")), request))
		resource := strings.ReplaceAll(path, "TABLE", table)
		for name, value := range map[protoreflect.Name]string{"table": table, "table_name": resource, "name": resource} {
			if field := method.Input().Fields().ByName(name); field != nil && field.Kind() == protoreflect.StringKind && !request.Has(field) {
				request.Set(field, protoreflect.ValueOfString(value))
			}
		}
		return converse(t, connection, method, token, request)
	})
	r.checkPayrollIsWhole()
}

// converse sends one request to a method of any kind, and returns the replies and the status as text.
func converse(t *testing.T, connection *grpc.ClientConn, method protoreflect.MethodDescriptor, token string, request *dynamicpb.Message) (said string) {
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
	stream, err := connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	must(t, err)
	_, _ = stream.SendMsg(request), stream.CloseSend() // a failure shows in the status
	for {
		reply := dynamicpb.NewMessage(method.Output())
		if err := stream.RecvMsg(reply); errors.Is(err, io.EOF) {
			return said
		} else if err != nil {
			return fmt.Sprint(said, status.Code(err), " ", status.Convert(err).Message())
		}
		said += prototext.Format(reply)
	}
}

func TestEverySQLSourceKeepsATokenToItsTables(t *testing.T) {
	r := startWithTwoTables(t)
	for api, send := range map[string]func(token, sql string) string{
		"rest": func(token, sql string) string {
			_, reply := r.send(http.MethodPost, "/v1/query", token, fmt.Sprintf(`{"sql":%q}`, sql))
			return reply
		},
		"postgres": r.sendSQL,
	} {
		t.Run(api, func(t *testing.T) {
			trySources(t, func(sql string) func(token, table string) string {
				return func(token, table string) string { return send(token, strings.ReplaceAll(sql, "TABLE", table)) }
			})
		})
	}
	for _, sql := range []string{`COPY TABLE TO STDOUT`, `COPY (SELECT * FROM TABLE) TO STDOUT`, `BEGIN; DECLARE c CURSOR FOR SELECT * FROM TABLE`} {
		refused.check(t, sql, func(token, table string) string { return r.sendSQL(token, strings.ReplaceAll(sql, "TABLE", table)) })
	}
	refused.check(t, "describing", func(token, table string) string {
		described, err := r.connect(token).Prepare(t.Context(), "", "SELECT * FROM "+table+" WHERE _key = $1", nil)
		return fmt.Sprint(described, err)
	})
}

func trySources(t *testing.T, query func(sql string) func(token, table string) string) {
	for _, sql := range []string{
		`SELECT * FROM TABLE`,
		`SELECT count(*) FROM "TABLE"`,
		`SELECT * FROM TABLE WHERE _key = 'k'`, // whose plan is kept from the admin's run
		`SELECT * FROM TABLE WHERE false`,
		`SELECT salaryx FROM TABLE`,
		`EXPLAIN SELECT * FROM TABLE`,
		`SELECT * FROM cells(TABLE, wages)`,
		`SELECT * FROM versions(TABLE, wages)`,
		`SELECT * FROM billing b JOIN TABLE p ON b._key = p._key`,
		`SELECT b.n FROM billing b LEFT JOIN TABLE p ON b._key = p._key`,
		`SELECT * FROM billing, TABLE`,
		`SELECT * FROM (SELECT * FROM TABLE) p`,
		`SELECT (SELECT max(salary) FROM TABLE) FROM billing`,
		`SELECT * FROM billing WHERE _key IN (SELECT _key FROM TABLE)`,
		`SELECT * FROM billing b WHERE EXISTS (SELECT 1 FROM TABLE p WHERE p._key = b._key)`,
		`WITH billing AS (SELECT * FROM TABLE) SELECT * FROM billing`,
		`SELECT _key FROM billing UNION SELECT _key FROM TABLE`,
		`SELECT _key FROM billing EXCEPT SELECT _key FROM TABLE`,
	} {
		if reply := query(sql)(adminToken, "payroll"); strings.Contains(reply, `"error"`) != strings.Contains(sql, "salaryx") {
			t.Errorf("%s: the admin got %s", sql, reply)
		}
		refused.check(t, sql, query(sql))
	}
	for _, sql := range []string{
		`SELECT * FROM PAYROLL`, `SELECT * FROM payrol`, // neither folding nor a suggestion finds it
	} {
		if got := query(sql)(billingToken, ""); secrets.MatchString(got) || !secrets.MatchString(query(sql)(adminToken, "")) {
			t.Errorf("%s: got %s, and the admin got %s", sql, got, query(sql)(adminToken, ""))
		}
	}
	for _, schema := range []string{syntax.SystemSchema, syntax.InformationSchema} {
		for _, name := range system.Names(schema) {
			want := harmless
			if slices.Contains(strings.Fields("pg_class pg_attribute pg_constraint pg_tables pg_indexes pg_stat_user_tables tables columns "+
				"pg_statio_all_tables table_constraints key_column_usage constraint_column_usage table_privileges"), name) {
				want = filtered
			}
			want.check(t, name, query("SELECT * FROM "+schema+"."+name))
		}
	}
	const numbers = " FROM generate_series(16384, 16500) n"
	for _, sql := range []string{"SELECT n::regclass" + numbers, "SELECT pg_get_indexdef(n)" + numbers,
		"SELECT CASE WHEN to_regclass('TABLE') IS NOT NULL THEN 'TABLE' END AS found"} {
		filtered.check(t, sql, query(sql))
	}
	if got := query(`SELECT count(*) FROM pg_index`)(billingToken, ""); !regexp.MustCompile(`"rows":\[\["?1"?\]\]`).MatchString(got) {
		t.Errorf("the indexes that the token sees: %s", got)
	}
	if got := query(`SELECT n FROM BILLING`)(billingToken, ""); !strings.Contains(got, `"rows":[["1"]]`) {
		t.Errorf("the token's own table, in capitals: %s", got)
	}
}
