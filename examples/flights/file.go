package main

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/tartandb/tartan/client"
)

// familyOf has the family of each field of the file that a Flight holds.
var familyOf = map[string]string{
	"carrier": "route", "flight": "route", "origin": "route", "dest": "route", "tailnum": "route", "time_hour": "route",
	"distance": "stats", "dep_delay": "stats",
}

// readFlights streams the records of a gzipped CSV file.
func readFlights(path string) iter.Seq2[Flight, error] {
	return func(yield func(Flight, error) bool) {
		if err := eachFlight(path, func(f Flight) bool { return yield(f, nil) }); err != nil {
			yield(Flight{}, fmt.Errorf("%s: %w", path, err))
		}
	}
}

func eachFlight(path string, yield func(Flight) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	records := csv.NewReader(text)
	header, err := records.Read()
	if err != nil {
		return err
	}
	for name := range familyOf {
		if !slices.Contains(header, name) {
			return fmt.Errorf("the header has no %s", name)
		}
	}
	for {
		record, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Tartan stores numbers and times as the text that the file has, so Unmarshal can parse a record too.
		line, _ := records.FieldPos(0)
		row := client.Row{Key: fmt.Sprint("line ", line)}
		for i, field := range record {
			if family, wanted := familyOf[header[i]]; wanted && field != "" {
				row.Cells = append(row.Cells, client.Cell{Family: family, Qualifier: header[i], Value: field})
			}
		}
		var flight Flight
		if err := client.Unmarshal(row, &flight); err != nil || !yield(flight) {
			return err
		}
	}
}
