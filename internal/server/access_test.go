package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

const readToken, writeToken, adminToken = "hunter2-reads-only", "hunter2-writes-too", "hunter2-does-it-all"

var callers = map[string]auth.Scope{
	"": auth.Public, "hunter2-is-not-listed": auth.Public, readToken: auth.Read, writeToken: auth.Write, adminToken: auth.Admin,
}

func startGuarded(t *testing.T) (*running, *tls.Config) {
	settings := testSettings(t)
	settings.Tokens = "read " + readToken + "\nwrite " + writeToken + "\nadmin " + adminToken
	settings.Profiling, settings.LogLevel = true, slog.LevelDebug
	trust := certify(t, &settings)
	r := start(t, settings, trust)
	t.Cleanup(func() {
		if must(t, r.stop()); strings.Contains(r.log.String(), "hunter2") {
			t.Error("a token is in the log")
		}
	})
	return r, trust
}

// refusal returns the code with which a caller must be refused, if any.
func refusal(has, needs auth.Scope) model.Code {
	switch {
	case has >= needs:
		return ""
	case has == auth.Public:
		return model.ErrUnauthenticated
	}
	return model.ErrPermissionDenied
}

// rule gives the scope of the calls that match. The rules restate the policy, apart from the tables that enforce it.
type rule struct {
	pattern string
	scope   auth.Scope
}

func needed(call string, rules []rule) auth.Scope {
	for _, rule := range rules {
		if regexp.MustCompile(rule.pattern).MatchString(call) {
			return rule.scope
		}
	}
	return auth.Admin
}

func TestEveryRouteChecksItsToken(t *testing.T) {
	rules := []rule{
		{`^GET /(healthz|readyz|openapi.json|console/.*|)$`, auth.Public},
		{`^GET /(v1/|metrics)|^POST /v1/query$|^DELETE /v1/queries/`, auth.Read},
		{`/rows/\{key\}|^POST .*/rows$`, auth.Write},
	}
	r, _ := startGuarded(t)
	for _, route := range r.routes() {
		method, template, _ := strings.Cut(route, " ")
		for token, has := range callers {
			status, reply := r.send(method, pathVariable.ReplaceAllString(template, "x"), token, "")
			got := map[int]model.Code{http.StatusUnauthorized: model.ErrUnauthenticated, http.StatusForbidden: model.ErrPermissionDenied}[status]
			if want := refusal(has, needed(route, rules)); got != want || strings.Contains(reply, "hunter2") {
				t.Errorf("%s with %q: got %d %.200s, want refusal %q", route, token, status, reply, want)
			}
		}
	}
}

func TestEveryRPCChecksItsToken(t *testing.T) {
	rules := []rule{
		{`Tartan/(Write|WritePipeline|Ingest|StateTypes)$|v2.Bigtable/(Mutate|CheckAndMutate|ReadModifyWrite)`, auth.Write},
		{`Tartan/(Read|ReadPipeline|Query|Watch|Queries|KillQuery|Health|CloneReadOnly|RenewTable|DropTemporary|DroppedTables|DescribeTable|ListTables|Columns|StatedTypes|Usage|Regions|Leaders|Nodes|DescribeCluster)$|v2.Bigtable/`, auth.Read},
		{`/(ListTables|GetTable|GenerateConsistencyToken|CheckConsistency|GetInstance|ListInstances|GetCluster|ListClusters|GetOperation)$`, auth.Read},
	}
	r, trust := startGuarded(t)
	connection, err := grpc.NewClient("passthrough:///"+r.GRPCAddr(), grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	must(t, err)
	defer connection.Close()
	methods := []string{"/no.Such/Method"}
	for service, info := range r.grpc.GetServiceInfo() {
		for _, method := range info.Methods {
			methods = append(methods, "/"+service+"/"+method.Name)
		}
	}
	for _, method := range methods {
		for token, has := range callers {
			ctx := t.Context()
			if token != "" {
				ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
			}
			err := connection.Invoke(ctx, method, &emptypb.Empty{}, &emptypb.Empty{})
			got := map[codes.Code]model.Code{codes.Unauthenticated: model.ErrUnauthenticated, codes.PermissionDenied: model.ErrPermissionDenied}[status.Code(err)]
			if want := refusal(has, needed(method, rules)); got != want {
				t.Errorf("%s with %q: got %v, want refusal %q", method, token, err, want)
			}
		}
	}
	if len(methods) < 80 {
		t.Errorf("only %d methods were tried", len(methods))
	}
}

func TestGoClientOverTLS(t *testing.T) {
	r, trust := startGuarded(t)
	for token, want := range map[string]error{writeToken: nil, readToken: model.ErrPermissionDenied} {
		db, err := client.Dial(t.Context(), r.GRPCAddr(), client.WithTLS(trust), client.WithToken(token))
		must(t, err)
		defer db.Close()
		if _, err := db.Store().Write(t.Context(), "t", []model.Write{{Key: token[8:], Mutations: []model.Mutation{model.Set("f", "n", "1")}}}); !errors.Is(err, want) {
			t.Errorf("writing with %s: got %v, want %v", token, err, want)
		}
	}
	if _, rows := r.send(http.MethodGet, "/v1/tables/t/rows", readToken, ""); rows != `{"rows":[{"key":"writes-too","cells":{"f":{"n":"1"}}}]}`+"\n" {
		t.Errorf("the table holds %s", rows)
	}
}
