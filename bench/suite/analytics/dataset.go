package analytics

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// dataset is a table that both sides load.
type dataset struct {
	table   string
	id      string // differs whenever the records do
	columns []column
	// records yields each record's fields in a slice that it reuses. An empty field is a missing value.
	records iter.Seq[[]string]
	key     func(record []string) string
	// keyColumns identify a record. The first is the most selective.
	keyColumns []string
	// changed is the integer column that an overwrite adds one to.
	changed string
	// timestamp, if not nil, gives that of a record's cells.
	timestamp func(record []string) int64
}

type column struct {
	name     string
	duckType string
}

// parseColumns reads a list of "name TYPE" separated by a comma and white space.
func parseColumns(list string) []column {
	var columns []column
	for pair := range slices.Chunk(strings.Fields(list), 2) {
		columns = append(columns, column{name: pair[0], duckType: strings.TrimSuffix(pair[1], ",")})
	}
	return columns
}

func (d *dataset) names() []string {
	names := make([]string, len(d.columns))
	for i, column := range d.columns {
		names[i] = column.name
	}
	return names
}

func (d *dataset) position(name string) int {
	return slices.IndexFunc(d.columns, func(c column) bool { return c.name == name })
}

// appendCells deals a record's values out to the families in turn.
func (d *dataset) appendCells(mutations []model.Mutation, families, record []string) []model.Mutation {
	timestamp := model.ServerTime
	if d.timestamp != nil {
		timestamp = d.timestamp(record)
	}
	for i, value := range record {
		if value != "" {
			mutations = append(mutations, model.Set(families[i%len(families)], d.columns[i].name, value).At(timestamp))
		}
	}
	return mutations
}

// every yields each record whose position is a multiple of step.
func (d *dataset) every(step int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		position := 0
		for record := range d.records {
			if position%step == 0 && !yield(record) {
				return
			}
			position++
		}
	}
}

func (d *dataset) writeCSV(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	writer := csv.NewWriter(file)
	_ = writer.Write(d.names()) // the writer keeps its first error
	for record := range d.records {
		_ = writer.Write(record)
	}
	writer.Flush()
	return errors.Join(writer.Error(), file.Close())
}

// readFlights reads the flights of nycflights13, which are keyed as `tartan import --key carrier,flight,time_hour` would.
func readFlights(path string) (*dataset, error) {
	data := &dataset{
		table: "flights", keyColumns: []string{"time_hour", "carrier", "flight"}, changed: "distance",
		columns: parseColumns(`year SMALLINT, month TINYINT, day TINYINT, dep_time SMALLINT, sched_dep_time SMALLINT,
			dep_delay INTEGER, arr_time SMALLINT, sched_arr_time SMALLINT, arr_delay INTEGER, carrier VARCHAR,
			flight INTEGER, tailnum VARCHAR, origin VARCHAR, dest VARCHAR, air_time INTEGER, distance INTEGER,
			hour TINYINT, minute TINYINT, time_hour TIMESTAMP`),
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	records, err := csv.NewReader(unzipped).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(records) == 0 || !slices.Equal(records[0], data.names()) {
		return nil, fmt.Errorf("%s does not have the header %s", path, strings.Join(data.names(), ","))
	}
	// One string for all, since millions of small ones would slow the garbage collector while Tartan is timed.
	var text strings.Builder
	for _, record := range records[1:] {
		text.WriteString(strings.Join(record, "\x00") + "\n")
	}
	data.id = fmt.Sprint("flights-", len(records)-1)
	data.records = func(yield func([]string) bool) {
		var record []string
		for line := range strings.Lines(text.String()) {
			if record = slices.AppendSeq(record[:0], strings.SplitSeq(line[:len(line)-1], "\x00")); !yield(record) {
				return
			}
		}
	}
	carrier, flight, hour := data.position("carrier"), data.position("flight"), data.position("time_hour")
	data.key = func(record []string) string { return record[carrier] + "#" + record[flight] + "#" + record[hour] }
	return data, nil
}
