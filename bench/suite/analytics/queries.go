package analytics

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed queries
var queryFiles embed.FS

// query is a statement that both sides run as it stands. In this package's own, the order of rows is total, so that
// answers can be compared.
type query struct {
	name, sql string
}

// readQueries reads a file in which each statement follows a comment that names it.
func readQueries(file string) ([]query, error) {
	text, err := queryFiles.ReadFile("queries/" + file + ".sql")
	var queries []query
	for _, entry := range strings.Split(string(text), "-- ")[1:] {
		name, sql, _ := strings.Cut(entry, "\n")
		queries = append(queries, query{name: name, sql: strings.TrimSuffix(strings.TrimSpace(sql), ";")})
	}
	return queries, err
}

var (
	commentLine  = regexp.MustCompile(`(?m)^\s*--.*$`)
	statementEnd = regexp.MustCompile(`(?m);\s*$`)
	finalLimit   = regexp.MustCompile(`(?i)(\s+LIMIT\s+\d+)?(\s+OFFSET\s+\d+)?$`)
	orderBy      = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)
	selectAll    = regexp.MustCompile(`(?i)^SELECT\s+\*`)
)

// readFolder numbers the statements in a folder's files whose names match q*.sql. Each statement ends a line with a semicolon.
func readFolder(dir string) (queries []query, _ error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "q*.sql")) // a bad pattern finds none
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, sql := range statementEnd.Split(commentLine.ReplaceAllString(string(text), ""), -1) {
			if sql = strings.TrimSpace(sql); sql != "" {
				queries = append(queries, query{name: fmt.Sprint("Q", len(queries)+1), sql: sql})
			}
		}
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s has no statement in a file such as queries.sql or q01.sql", dir)
	}
	return queries, nil
}

// withOneAnswer makes a statement's answer the same on both sides. It breaks ties by every column of the result, and spells
// out a leading *, to which Tartan adds _key.
func withOneAnswer(sql string, columns []string) string {
	sql = selectAll.ReplaceAllLiteralString(sql, "SELECT "+strings.Join(columns, ", "))
	at := finalLimit.FindStringIndex(sql)[0]
	head, separator := sql[:at], " ORDER BY "
	clauses := orderBy.Split(head, -1)
	if last := clauses[len(clauses)-1]; len(clauses) > 1 && strings.Count(last, "(") == strings.Count(last, ")") {
		separator = ", "
	}
	for i := range columns {
		head, separator = fmt.Sprint(head, separator, i+1), ", "
	}
	return head + sql[at:]
}
