package rest

import (
	"net/http"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/console"
)

// route is one call of the API.
type route struct {
	method, path string
	name         string // in metrics, logs and the OpenAPI document
	scope        auth.Scope
	params       []string // the query parameters that it takes; nil leaves them unchecked
	serve        func(*call) error
}

func takes(params ...string) []string { return append([]string{}, params...) }

// routes lists the API. The router tries the paths in this order, so the busiest come first.
func (h *handler) routes() []route {
	const (
		get, put, post, patch, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodPatch, http.MethodDelete

		table   = "/v1/tables/{table}"
		rows    = table + "/rows"
		row     = rows + "/{key}"
		columns = row + "/{family}"
		family  = table + "/families/{family}"
	)
	page := func(more ...string) []string {
		return append(takes("prefix", "start", "end", "limit", "reverse", "cursor", "encoding"), more...)
	}
	routes := []route{
		{get, row, "getRow", auth.Read, takes("columns", "versions", "encoding"), getRow},
		{put, row, "putRow", auth.Write, takes("timestamp", "encoding"), putRow},
		{post, row, "mutateRow", auth.Write, takes("encoding"), mutateRow},
		{del, row, "deleteRow", auth.Write, takes("columns", "timestamp", "encoding"), deleteRow},
		{get, rows, "scanRows", auth.Read, page("key", "columns", "versions", "column_limit", "where"), scanRows},
		{post, rows, "loadRows", auth.Write, takes("encoding"), loadRows},
		{del, rows, "deleteRows", auth.Admin, takes("prefix", "start", "end", "encoding"), deleteRows},
		{get, columns, "pageColumns", auth.Read, page(), pageColumns},
		{del, columns, "deleteColumns", auth.Write, takes("prefix", "start", "end", "encoding"), deleteColumns},
		{get, changesPath, "watchChanges", auth.Read, takes("prefix", "start", "end", "cursor", "since", "copy", "until", "encoding"), watchChanges},
		{post, "/v1/query", "query", auth.Read, takes("encoding", "inline_errors"), runQuery},
		{get, "/v1/queries", "listQueries", auth.Read, takes(), listQueries},
		{del, "/v1/queries/{id}", "killQuery", auth.Read, takes(), killQuery},

		{get, "/v1/tables", "listTables", auth.Read, takes(), listTables},
		{get, table, "getTable", auth.Read, takes(), getTable},
		{get, table + "/columns", "listColumns", auth.Read, takes(), listColumns},
		{put, table, "createTable", auth.Admin, takes("encoding"), createTable},
		{patch, table, "alterTable", auth.Admin, takes(), alterTable},
		{del, table, "dropTable", auth.Admin, takes("purge"), dropTable},
		{post, table + "/clone", "cloneTable", auth.Admin, takes(), cloneTable},
		{post, table + "/rename", "renameTable", auth.Admin, takes(), renameTable},
		{post, table + "/undrop", "undropTable", auth.Admin, takes(), undropTable},
		{get, "/v1/dropped-tables", "listDroppedTables", auth.Read, takes(), listDroppedTables},
		{put, family, "putFamily", auth.Admin, takes(), putFamily},
		{del, family, "dropFamily", auth.Admin, takes(), dropFamily},

		{post, table + "/flush", "flush", auth.Admin, takes(), onTable(h.Store.Flush)},
		{post, table + "/compact", "compact", auth.Admin, takes(), onTable(h.Store.Compact)},
		{post, table + "/check", "checkReplicas", auth.Admin, takes(), onTable(h.Store.CheckReplicas)},
		{post, table + "/rewind-clock", "rewindClock", auth.Admin, takes(), onTable(h.Store.RewindClock)},
		{post, table + "/split", "split", auth.Admin, takes("encoding"), atKey(h.Store.Split)},
		{post, table + "/merge", "merge", auth.Admin, takes("encoding"), atKey(h.Store.Merge)},
		{get, table + "/usage", "getUsage", auth.Read, takes("encoding"), getUsage},
		{get, table + "/regions", "listRegions", auth.Read, takes("encoding"), listRegions},
		{get, "/v1/cluster", "getCluster", auth.Read, takes(), getCluster},
		{get, "/v1/cluster/health", "getClusterHealth", auth.Read, takes(), getClusterHealth},
		{get, "/v1/cluster/settings", "getClusterSettings", auth.Read, takes(), getClusterSettings},
		{patch, "/v1/cluster/settings", "alterClusterSettings", auth.Admin, takes(), alterClusterSettings},
		{del, "/v1/cluster/nodes/{node}", "removeNode", auth.Admin, takes(), removeNode},

		{get, "/healthz", "health", auth.Public, takes(), reportHealth},
		{get, "/readyz", "readiness", auth.Public, takes(), reportReadiness},
		{get, "/metrics", "metrics", auth.Read, nil, delegate(h.Metrics.Handler())},
		{get, "/openapi.json", "openAPI", auth.Public, takes(), describeAPI},
		{get, "/", "console", auth.Public, nil, delegate(console.Handler())},
		{get, "/console/{file}", "consoleFile", auth.Public, nil, delegate(console.Handler())},
	}
	if h.Profiling {
		routes = append(routes, route{get, "/debug/pprof/{profile}", "profile", auth.Admin, nil, serveProfiles()})
	}
	return routes
}

// limited reports whether the route counts against the limit on requests. An overloaded server must still be watched, and
// relieved of a query. A stream of changes would never give its place back.
func (r *route) limited() bool {
	switch r.name {
	case "metrics", "getClusterHealth", "listQueries", "killQuery", "watchChanges":
		return false
	}
	return r.scope != auth.Public
}
