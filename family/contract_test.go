package family

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

type entry struct {
	layer.Key
	value string
}

func compareEntry(e entry, key layer.Key) int { return e.Compare(&key) }

func drawKey(t *rapid.T) layer.Key {
	return layer.Key{
		Row:       rapid.SampledFrom([]string{"m", "a", "m\x00", "z", "0123456789abcdefX", "0123456789abcdefY"}).Draw(t, "row"),
		Qualifier: rapid.SampledFrom([]string{"q", "", "c10", "c35", "\xff"}).Draw(t, "qualifier"),
		Timestamp: rapid.Int64Range(0, 3).Draw(t, "timestamp"),
	}
}

func drawPlace(t *rapid.T) layer.Key {
	key := drawKey(t)
	return rapid.SampledFrom([]layer.Key{
		key, layer.RowStart(key.Row), layer.RowEnd(key.Row), layer.ColumnStart(key.Row, key.Qualifier),
		layer.ColumnEnd(key.Row, key.Qualifier), layer.RowStart(""),
	}).Draw(t, "place")
}

// drawEntries returns sorted cells, perhaps with a wide row.
func drawEntries(t *rapid.T, value string) []entry {
	keys := rapid.SliceOfN(rapid.Custom(drawKey), 1, 40).Draw(t, "keys")
	for i := range rapid.SampledFrom([]int{0, 80}).Draw(t, "width") {
		keys = append(keys, layer.Key{Row: "m", Qualifier: fmt.Sprintf("c%02d", i), Timestamp: 1})
	}
	slices.SortFunc(keys, func(a, b layer.Key) int { return a.Compare(&b) })
	var entries []entry
	for i, key := range slices.Compact(keys) {
		entries = append(entries, entry{key, fmt.Sprint(value, i)})
	}
	return entries
}

func inMemory(t *rapid.T, entries []entry) *memtable.Table {
	table := &memtable.Table{}
	for _, e := range rapid.Permutation(entries).Draw(t, "order") {
		table.Put(e.Row, []memtable.Cell{{Qualifier: e.Qualifier, Timestamp: e.Timestamp, Value: e.value}}, &model.Rule{})
	}
	return table
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newDirectory(fs vfs.FS) *Directory {
	return must(OpenDirectory(fs, "/tables", sstable.NewCache(4<<10), slog.New(slog.DiscardHandler)))
}

func writeFile(directory *Directory, options sstable.Options, entries []entry) *File {
	file, output, err := directory.Create()
	writer := sstable.NewWriter(must(output, err), options)
	for _, e := range entries {
		must(0, writer.Add(e.Row, []model.Cell{{Qualifier: e.Qualifier, Timestamp: e.Timestamp, Value: e.value}}))
	}
	file.Info = must(writer.Finish())
	return must(file, output.Close())
}

func drawOptions(t *rapid.T) sstable.Options {
	layout := rapid.SampledFrom([]model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth}).Draw(t, "layout")
	return sstable.Options{
		Family: model.Family{Layout: layout}, BlockBytes: rapid.SampledFrom([]int{1, 60, 0}).Draw(t, "block"), GroupRows: 3,
	}
}

func onDisk(t *rapid.T, entries []entry) Layer {
	directory, options := newDirectory(vfs.NewMem()), drawOptions(t)
	var files []*File
	for part := range slices.Chunk(entries, rapid.IntRange(5, 200).Draw(t, "cells in a file")) {
		files = append(files, writeFile(directory, options, part))
	}
	return RunOf(files)[0]
}

func sourceOf(l Layer) layer.Cursor {
	source := &Source{}
	source.Reset(l, &layer.Access{})
	return source.Cursor
}

// stacked returns a merge of random layers with tombstones, and what should be seen through it.
func stacked(t *rapid.T) (layer.Cursor, []entry) {
	var layers []Layer
	var visible []entry
	for depth := range rapid.IntRange(1, 4).Draw(t, "layers") {
		entries := drawEntries(t, fmt.Sprint("layer", depth))
		var next Layer
		if rapid.Bool().Draw(t, "on disk") {
			next = onDisk(t, entries)
		} else {
			table := inMemory(t, entries)
			for range rapid.IntRange(0, 3).Draw(t, "tombstones") {
				if span := (layer.Span{Start: drawPlace(t), End: drawPlace(t)}); !span.Empty() {
					table.Mask(span)
					visible = slices.DeleteFunc(visible, func(e entry) bool { return span.Contains(&e.Key) })
				}
			}
			next.Memtable = table.Snapshot()
		}
		layers = slices.Insert(layers, 0, next)
		visible = append(entries, visible...)
		slices.SortStableFunc(visible, func(a, b entry) int { return a.Compare(&b.Key) })
		visible = slices.CompactFunc(visible, func(a, b entry) bool { return a.Key == b.Key })

		if rapid.IntRange(0, 3).Draw(t, "freeze") == 3 {
			layers = slices.Insert(layers, 0, Layer{Frozen: &Frozen{Rule: model.Rule{MaxVersions: 1}}})
			visible = slices.CompactFunc(visible, func(a, b entry) bool { return a.Row == b.Row && a.Qualifier == b.Qualifier })
		}
	}
	merge := &Merge{WholeRows: rapid.Bool().Draw(t, "whole rows")}
	merge.Reset(layers, &layer.Access{})
	return merge, visible
}

func TestCursorContract(t *testing.T) {
	single := func(build func(*rapid.T, []entry) layer.Cursor) func(*rapid.T) (layer.Cursor, []entry) {
		return func(t *rapid.T) (layer.Cursor, []entry) {
			entries := drawEntries(t, "value")
			return build(t, entries), entries
		}
	}
	for name, build := range map[string]func(*rapid.T) (layer.Cursor, []entry){
		"memtable": single(func(t *rapid.T, entries []entry) layer.Cursor {
			return sourceOf(Layer{Memtable: inMemory(t, entries).Snapshot()})
		}),
		"spilled memtable": single(func(t *rapid.T, entries []entry) layer.Cursor {
			snapshot, copied := inMemory(t, entries).Snapshot(), onDisk(t, entries)
			source := sourceOf(Layer{Memtable: snapshot})
			source.Seek(drawPlace(t))
			snapshot.Spill(&memtable.Spilled{Open: func() (layer.Cursor, layer.Tombstones, error) {
				var source Source
				source.Reset(copied, &layer.Access{})
				return source.Cursor, source.Tombstones, nil
			}})
			return source
		}),
		"sstable": single(func(t *rapid.T, entries []entry) layer.Cursor {
			reader := must(writeFile(newDirectory(vfs.NewMem()), drawOptions(t), entries).Reader())
			return reader.Cursor(&sstable.Scratch{}, &layer.Access{})
		}),
		"run":   single(func(t *rapid.T, entries []entry) layer.Cursor { return sourceOf(onDisk(t, entries)) }),
		"merge": stacked,
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			cursor, entries := build(t)
			for range 30 {
				checkBefore(t, cursor, entries, drawPlace(t))
				checkTakes(t, cursor, entries, drawPlace(t))
				checkTakes(t, cursor, entries, drawPlace(t))
			}
			if err := cursor.Err(); err != nil {
				t.Fatal(err)
			}
		}))
	}
}

func checkBefore(t *rapid.T, cursor layer.Cursor, entries []entry, key layer.Key) {
	earlier, _ := slices.BinarySearchFunc(entries, key, compareEntry)
	skip := rapid.SampledFrom([]int{0, 0, 1, 5}).Draw(t, "skip")
	before, found := cursor.Before(key, skip)
	if found && !before.Less(&key) {
		t.Fatalf("Before(%.20v, %d) = %.20v", key, skip, before)
	}
	if earlier > 0 && (!found || (skip == 0 && before.Less(&entries[earlier-1].Key))) {
		t.Fatalf("Before(%.20v, %d) = %.20v, %t, which passes over %v", key, skip, before, found, entries[earlier-1])
	}
}

func checkTakes(t *rapid.T, cursor layer.Cursor, entries []entry, from layer.Key) {
	earlier, _ := slices.BinarySearchFunc(entries, from, compareEntry)
	rest, head := entries[earlier:], cursor.Seek(from)
	if head != nil && head.Less(&from) {
		t.Fatalf("Seek(%.20v) = %.20v", from, *head)
	}
	var limit *layer.Key
	if rapid.Bool().Draw(t, "limited") {
		limit = new(drawPlace(t))
	}
	most := rapid.SampledFrom([]int{1, 3, 100}).Draw(t, "most")
	for calls := 0; ; calls++ {
		if len(rest) > 0 && (head == nil || rest[0].Less(head)) {
			t.Fatalf("the head %.20v has passed over %v", head, rest[0])
		}
		if head == nil || (limit != nil && !head.Less(limit)) {
			return
		}
		row := head.Row
		var cells []model.Cell
		if cells, head = cursor.Take(nil, limit, most); len(cells) > most || calls > 10_000 {
			t.Fatalf("call %d took %d cells, with at most %d allowed", calls, len(cells), most)
		}
		for _, cell := range cells {
			got := entry{layer.Key{Row: row, Qualifier: cell.Qualifier, Timestamp: cell.Timestamp}, cell.Value}
			if len(rest) == 0 || got != rest[0] || (limit != nil && !got.Less(limit)) {
				t.Fatalf("took %v before the limit %.20v, with %v to come", got, limit, rest)
			}
			rest = rest[1:]
		}
	}
}

// Knowing nothing of the first file, the second may answer with the start of the row.
func TestBeforeInARowThatSpansColumnFiles(t *testing.T) {
	directory, options := newDirectory(vfs.NewMem()), sstable.Options{Family: model.Family{Layout: model.LayoutColumn}}
	first, second := layer.Key{Row: "a", Qualifier: "p"}, layer.Key{Row: "a", Qualifier: "q"}
	rest := []entry{{second, "1"}}
	for i := range 100 {
		rest = append(rest, entry{layer.Key{Row: fmt.Sprint("b", 100+i), Qualifier: "q"}, "1"})
	}
	files := []*File{writeFile(directory, options, []entry{{first, "1"}}), writeFile(directory, options, rest)}
	files[1].Bounds.Start = first.Next() // as a tombstone would make it
	if before, found := sourceOf(RunOf(files)[0]).Before(layer.ColumnStart("a", "q"), 0); !found || before.Less(&first) {
		t.Errorf("got %v, %t", before, found)
	}
}
