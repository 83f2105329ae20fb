package analytics

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// csvTables writes the records of several tables, each to a CSV file with no header. It keeps its errors for close.
type csvTables struct {
	dir     string
	files   []*os.File
	writers map[string]*csv.Writer
	err     error
}

func (t *csvTables) path(table string) string { return filepath.Join(t.dir, table+".csv") }

func (t *csvTables) add(table string, values ...any) {
	if t.writers[table] == nil {
		file, err := os.Create(t.path(table))
		if err != nil {
			t.err = err
			return
		}
		t.files, t.writers[table] = append(t.files, file), csv.NewWriter(file)
	}
	record := make([]string, len(values))
	for i, value := range values {
		record[i] = fmt.Sprint(value)
	}
	_ = t.writers[table].Write(record) // the writer keeps its first error
}

func (t *csvTables) close() error {
	for _, writer := range t.writers {
		writer.Flush()
		t.err = errors.Join(t.err, writer.Error())
	}
	for _, file := range t.files {
		t.err = errors.Join(t.err, file.Close())
	}
	return t.err
}
