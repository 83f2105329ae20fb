package driver

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/tartandb/tartan/model"
)

// jsonRow is a row as REST and the command line show it. V is a value, or a list of versions.
type jsonRow[V string | []jsonVersion] struct {
	Key   string                  `json:"key"`
	Cells map[string]map[string]V `json:"cells"`
}

type jsonVersion struct {
	Value string `json:"value"`
}

// JSONCells returns the cells of Set mutations by family and qualifier.
func JSONCells(mutations []model.Mutation) map[string]map[string]string {
	cells := map[string]map[string]string{}
	for _, cell := range mutations {
		if cells[cell.Family] == nil {
			cells[cell.Family] = map[string]string{}
		}
		cells[cell.Family][cell.Qualifier] = cell.Value
	}
	return cells
}

// JSONLines returns a line for each write of Set mutations. That of one write is also the reply to a get of its row.
func JSONLines(writes ...model.Write) []byte {
	var lines bytes.Buffer
	for _, write := range writes {
		_ = json.NewEncoder(&lines).Encode(jsonRow[string]{write.Key, JSONCells(write.Mutations)}) // strings cannot fail
	}
	return lines.Bytes()
}

// tallyJSON adds a stream of rows, in the shape that the read's Versions gives them.
func tallyJSON(input io.Reader, read *model.Read, tally *Tally) error {
	if read.Versions == 0 {
		return tallyRows(input, tally, tally.AddCell)
	}
	return tallyRows(input, tally, func(qualifier string, versions []jsonVersion) {
		for _, version := range versions {
			tally.AddCell(qualifier, version.Value)
		}
	})
}

func tallyRows[V string | []jsonVersion](input io.Reader, tally *Tally, add func(qualifier string, value V)) error {
	decoder := json.NewDecoder(input)
	for {
		var row jsonRow[V]
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		tally.StartRow(row.Key)
		for _, family := range row.Cells {
			for qualifier, value := range family {
				add(qualifier, value)
			}
		}
	}
}

// readOptions returns a read's options under the names that REST's parameters and the command line's flags share.
func readOptions(read *model.Read) (map[string]string, error) {
	if read.Filter.Kind != model.FilterPassAll {
		return nil, unsupported("filters")
	}
	options := map[string]string{}
	set := func(name, value string, given bool) {
		if given {
			options[name] = value
		}
	}
	keys := firstRange(read)
	set("start", keys.Start, keys.Start != "")
	set("end", keys.End, keys.End != "")
	set("limit", strconv.Itoa(read.Limit), read.Limit > 0)
	set("reverse", "true", read.Reverse)
	set("versions", strconv.Itoa(read.Versions), read.Versions > 0)
	set("versions", "all", read.Versions == model.AllVersions)
	for _, columns := range read.Columns {
		set("columns", columns.Family, true)
		set("columns", columns.Family+":"+columns.Qualifiers.Start, columns.Qualifiers.Single())
	}
	return options, nil
}
