package analytics

import (
	"embed"
	"strings"
)

//go:embed queries
var queryFiles embed.FS

// query is a statement that both sides run as it stands. Its order of rows is total, so that answers can be compared.
type query struct {
	name, sql string
}

// readQueries reads a file in which each statement follows a comment that names it.
func readQueries(file string) ([]query, error) {
	text, err := queryFiles.ReadFile("queries/" + file + ".sql")
	var queries []query
	for _, entry := range strings.Split(string(text), "-- ")[1:] {
		name, sql, _ := strings.Cut(entry, "\n")
		queries = append(queries, query{name: name, sql: strings.TrimSpace(sql)})
	}
	return queries, err
}
