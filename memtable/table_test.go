package memtable

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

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

func TestARowThatIsWrittenAgainKeepsOnlyTheVersionsThatItsRuleCan(t *testing.T) {
	byRank, byAge := model.Rule{MaxVersions: 2}, model.Rule{TTL: time.Microsecond}
	for name, test := range map[string]struct {
		rule model.Rule
		want []int64
	}{
		"a count":         {byRank, []int64{4, 3}},
		"a count or age":  {model.Rule{AnyOf: []model.Rule{byRank, byAge}}, []int64{4, 3}},
		"a count and age": {model.Rule{AllOf: []model.Rule{byRank, byAge}}, []int64{4, 3, 2, 1}},
		"no rule":         {model.Rule{}, []int64{4, 3, 2, 1}},
	} {
		var table Table
		for _, timestamp := range []int64{2, 4, 1, 3} {
			table.Put("row", []Cell{{"a", 0, "kept"}, {"b", timestamp, "v"}}, &test.rule)
		}
		var got []int64
		for _, cell := range table.Live.chunkInRow(&chunk{}, layer.RowStart("row")).cells()[1:] {
			got = append(got, cell.Timestamp)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("with %s, got the versions %v, want %v", name, got, test.want)
		}
	}
}

func (c *chunk) cells() []Cell { return c.appendCells(nil, 0, c.len()) }

func TestEverySnapshotFindsItsRowsAsTheFilterGrows(t *testing.T) {
	var table Table
	var snapshots []*Snapshot
	for i := range 500 {
		table.Put(fmt.Sprint(i), []Cell{{Qualifier: "q"}}, &model.Rule{})
		snapshots = append(snapshots, table.Snapshot())
	}
	var cursor Cursor
	for last, snapshot := range snapshots {
		for i := range snapshots {
			row := fmt.Sprint(i)
			cursor.Reset(snapshot, &layer.Access{Row: row, RowHash: layer.HashRow(row)})
			if head := cursor.Seek(layer.RowStart(row)); (head != nil && head.Row == row) != (i <= last) {
				t.Fatalf("after row %d, a seek to row %d gave %v", last, i, head)
			}
		}
	}
}

// brokenCopy gives a row's first cell, and fails in the same call.
type brokenCopy struct {
	layer.Cursor
	err error
}

func (c *brokenCopy) Err() error { return c.err }

func (c *brokenCopy) Seek(key layer.Key) *layer.Key {
	if first := (&layer.Key{Row: "r", Qualifier: "a", Timestamp: 1}); !first.Less(&key) {
		return first
	}
	return nil
}

func (c *brokenCopy) Take(cells []model.Cell, _ *layer.Key, _ int) ([]model.Cell, *layer.Key) {
	c.err = model.ErrCorrupt
	return append(cells, model.Cell{Qualifier: "a", Timestamp: 1}), nil
}

func TestAFailureInASpilledRowIsNotItsEnd(t *testing.T) {
	var table Table
	table.Put("r", []Cell{{"a", 1, ""}, {"b", 1, ""}}, &model.Rule{})
	snapshot := table.Snapshot()
	snapshot.Spill(&Spilled{Open: func() (layer.Cursor, layer.Tombstones, error) { return &brokenCopy{}, nil, nil }})
	var cursor Cursor
	cursor.Reset(snapshot, &layer.Access{Row: "r", RowHash: layer.HashRow("r")})
	for head := cursor.Seek(layer.RowStart("r")); head != nil; {
		_, head = cursor.Take(nil, nil, 100)
	}
	if cursor.Err() == nil {
		t.Error("half of the row was read with no error")
	}
}
