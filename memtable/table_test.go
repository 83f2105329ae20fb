package memtable

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

func contents(s *Snapshot) map[layer.Key]string {
	var cursor Cursor
	cursor.Reset(s, &layer.Access{})
	found := map[layer.Key]string{}
	for head := cursor.Seek(layer.RowStart("")); head != nil; {
		row := head.Row
		var cells []model.Cell
		cells, head = cursor.Take(nil, nil, 100)
		for _, cell := range cells {
			found[layer.Key{Row: row, Qualifier: cell.Qualifier}] = cell.Value
		}
	}
	return found
}

func TestSnapshotsNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table Table
		current := map[layer.Key]string{}
		snapshots := map[*Snapshot]map[layer.Key]string{}
		column := func(i int) string { return fmt.Sprintf("%03d", i) }
		for step := range 40 {
			row := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "row")
			from := rapid.SampledFrom([]int{step * 5, rapid.IntRange(0, 200).Draw(t, "anywhere")}).Draw(t, "from")
			to := from + rapid.SampledFrom([]int{1, 5, 70}).Draw(t, "columns")
			before, undone := table.Snapshot(), maps.Clone(current)
			if rapid.IntRange(0, 3).Draw(t, "erase") == 3 {
				span := layer.Columns(row, model.Range{Start: column(from), End: column(to)})
				table.Erase(span)
				maps.DeleteFunc(current, func(key layer.Key, _ string) bool { return span.Contains(&key) })
			} else {
				var cells []Cell
				value := fmt.Sprint(step) + strings.Repeat("v", rapid.SampledFrom([]int{0, 0, 300, chunkBytes - 20, chunkBytes}).Draw(t, "size"))
				for i := from; i < to; i++ {
					cells = append(cells, Cell{Qualifier: column(i), Value: value})
					current[layer.Key{Row: row, Qualifier: column(i)}] = value
				}
				table.Put(row, cells, &model.Rule{})
			}
			if rapid.IntRange(0, 4).Draw(t, "undo") == 4 {
				table.Restore(before)
				current = undone
			}
			snapshots[table.Snapshot()] = maps.Clone(current)
		}
		for snapshot, want := range snapshots {
			if got := contents(snapshot); !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}
