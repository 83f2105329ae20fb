package sstable

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// goldenRows are the rows of the files in testdata. The file of a released version must never be written again.
func goldenRows() []model.Row {
	rows := make([]model.Row, 128)
	for i := range rows {
		scattered := int64(i+1) * 0x1e3779b97f4a7c15
		at := time.Unix(1711846000+int64(i)*60, int64(i%3)*(scattered&0xfffffff)).In(time.FixedZone("", 3600*(1+i/100)))
		rows[i].Key = fmt.Sprintf("row%03d", i)
		for _, cell := range [][2]string{
			{"city", []string{"Oslo", "Lima", "Pune"}[i%3]},
			{"counter", string(binary.BigEndian.AppendUint64(nil, uint64(i*i)))},
			{"day", at.Format(time.DateOnly)},
			{"float", fmt.Sprint(math.Float64frombits(uint64(scattered)&^(0x7ff<<52) | 0x3ff<<52))},
			{"id", fmt.Sprint(scattered)},
			{"instant", at.Format(time.RFC3339Nano)},
			{"price", []string{"1.5", "2.50", "NA", "3", "-4.25"}[i%5]},
			{"ratio", fmt.Sprint(float64(scattered>>20) / 7e12)},
			{"spelled", []string{"1e-07", "1e-7", "1.0E-7", "3.0", "1e21", "nan", "-Infinity", "+Inf", "0.5"}[i%9]},
			{"time", at.UTC().Format("2006-01-02 15:04:05.000+01")},
			{"user", fmt.Sprint(int64(i*i%11) * 0x1e3779b97f4a7c15)},
		} {
			rows[i].Cells = append(rows[i].Cells, model.Cell{Qualifier: cell[0], Timestamp: 1000, Value: cell[1]})
		}
	}
	return rows
}

// goldenOptions leave out compression, whose bytes may change with its library.
var goldenOptions = Options{Family: model.Family{
	Layout: model.LayoutColumn, Compression: model.CompressionNone, BitmapIndexes: []string{"user"},
	Projections: []model.Projection{{OrderBy: []string{"city"}, Columns: []string{"id"}}},
}}

func TestGoldenFiles(t *testing.T) {
	for version, encodings := range map[int]string{
		1: "text dictionary bit-packed, int64 delta, date constant, decimal bit-packed, text plain, text prefix, " +
			"decimal bit-packed, decimal bit-packed, text dictionary bit-packed, time delta, text dictionary bit-packed",
		2: "text dictionary bit-packed, int64 delta, date constant, float dictionary, decimal bit-packed, time delta, " +
			"decimal bit-packed, float bit-packed, float dictionary, time delta, decimal dictionary",
	} {
		stored, err := os.ReadFile(fmt.Sprintf("testdata/format-%d.sst", version))
		if err != nil {
			t.Fatal(err)
		}
		r := openStored(t, stored)
		cursor := r.Cursor(new(Scratch), &layer.Access{})
		if got := readCells(cursor, layer.RowStart(""), nil, 100); !slices.Equal(got, flatten(goldenRows())) {
			t.Errorf("version %d gives other cells: %v", version, cursor.Err())
		}
		columns, err := r.ColumnUsage()
		var got []string
		for _, c := range columns {
			got = append(got, c.Encodings...)
		}
		if err != nil || strings.Join(got, ", ") != encodings {
			t.Errorf("version %d has encodings %q: %v", version, got, err)
		}
	}
}

// A node of the first release must read what is written until the cluster's version rises.
func TestFormat1IsStillWrittenByteForByte(t *testing.T) {
	want, err := os.ReadFile("testdata/format-1.sst")
	options := goldenOptions
	options.Format1 = true
	if got := storeRows(t, options, goldenRows()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("wrote %d bytes that differ from the file's %d: %v", len(got), len(want), err)
	}
}
