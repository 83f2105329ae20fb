package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func TestAGridAlignsByType(t *testing.T) {
	var screen strings.Builder
	g := grid{out: &screen}
	err := g.add(model.QueryBatch{
		Columns: []string{"age", "zip", "ratio"}, Types: []datatype.Type{datatype.Integer, datatype.Text, datatype.Float},
		Rows: [][]model.Value{{text("7"), text("1"), text("NaN")}},
	})
	if err = errors.Join(err, g.flush()); err != nil || screen.String() != "age  zip  ratio\n  7  1      NaN\n" {
		t.Errorf("got %q, %v", &screen, err)
	}
}
