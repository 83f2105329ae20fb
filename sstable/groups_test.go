package sstable

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

func storeRows(t rapid.TB, options Options, rows []model.Row) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, options)
	for _, row := range rows {
		for cells := range slices.Chunk(row.Cells, 700) {
			if err := w.Add(row.Key, cells); err != nil {
				t.Fatal(err)
			}
		}
	}
	if _, err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func openStored(t rapid.TB, stored []byte) *Reader {
	r, err := Open(bytes.NewReader(stored), "test.sst", int64(len(stored)), NewCache(256<<20))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// tableRows mixes common, rare and versioned columns with the odd wide row.
func tableRows(random *rand.Rand, count int) []model.Row {
	rows := make([]model.Row, count)
	for i := range rows {
		row := &rows[i]
		row.Key = fmt.Sprintf("row%05d", 2*i)
		add := func(chance int, qualifier, value string) {
			for timestamp := int64(100 + random.IntN(10)/9); random.IntN(100) < chance; timestamp, chance = timestamp-7, 10 {
				row.Cells = append(row.Cells, model.Cell{Qualifier: qualifier, Timestamp: timestamp, Value: value})
				value += "0"
			}
		}
		add(30, "", "")
		add(100, "amount", fmt.Sprint(float64(random.IntN(900))/4))
		add(90, "city", []string{"Oslo", "Lima", "Pune"}[random.IntN(3)])
		add(60, "day", fmt.Sprintf("2024-02-%02d", 1+random.IntN(30)))
		add(20, fmt.Sprint("rare", random.IntN(1000)), "x")
		if random.IntN(150) == 0 {
			for n := range maxRowCells {
				add(100, fmt.Sprintf("wide%04d", n), "w")
			}
		}
	}
	return rows
}

type keyedCell struct {
	key   layer.Key
	value string
}

func flatten(rows []model.Row) (cells []keyedCell) {
	for _, row := range rows {
		for _, cell := range row.Cells {
			cells = append(cells, keyedCell{layer.Key{Row: row.Key, Qualifier: cell.Qualifier, Timestamp: cell.Timestamp}, cell.Value})
		}
	}
	return cells
}

func readCells(cursor layer.Cursor, from layer.Key, limit *layer.Key, most int) (got []keyedCell) {
	var cells []model.Cell
	for head := cursor.Seek(from); head != nil && (limit == nil || head.Less(limit)); {
		row := head.Row
		cells, head = cursor.Take(cells[:0], limit, most)
		got = append(got, flatten([]model.Row{{Key: row, Cells: cells}})...)
	}
	return got
}

func drawColumnOptions(t *rapid.T) Options {
	return Options{
		Family: model.Family{
			Layout:        rapid.SampledFrom([]model.Layout{model.LayoutColumn, model.LayoutColumn, model.LayoutBoth}).Draw(t, "layout"),
			Compression:   rapid.SampledFrom([]model.Compression{model.CompressionFast, model.CompressionNone}).Draw(t, "compression"),
			BitmapIndexes: []string{"city"},
			Projections:   []model.Projection{{OrderBy: []string{"day", "amount"}, Columns: []string{"city", "day"}}},
		},
		GroupRows: rapid.SampledFrom([]int{1, 5, 64}).Draw(t, "groupRows"), BlockBytes: 200,
	}
}

func TestGroupsGiveBackTheirCells(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rows := tableRows(random, rapid.IntRange(1, 200).Draw(t, "rows"))
		want, r := flatten(rows), openStored(t, storeRows(t, drawColumnOptions(t), rows))
		cursor := r.Cursor(new(Scratch), &layer.Access{})
		if got := readCells(cursor, layer.RowStart(""), nil, 100); !slices.Equal(got, want) {
			t.Fatalf("got %d cells, want %d: %v", len(got), len(want), cursor.Err())
		}
		anyKey := func() layer.Key {
			key := want[random.IntN(len(want))].key
			return []layer.Key{key, key.Next(), layer.RowStart(key.Row), layer.RowEnd(key.Row), layer.RowStart(key.Row + "+")}[random.IntN(5)]
		}
		before := func(key layer.Key) int {
			i, _ := slices.BinarySearchFunc(want, key, func(c keyedCell, key layer.Key) int { return c.key.Compare(&key) })
			return i
		}
		for range 20 {
			from, limit := anyKey(), anyKey()
			got := readCells(cursor, from, &limit, 1+random.IntN(8))
			if !slices.Equal(got, want[before(from):max(before(from), before(limit))]) {
				t.Fatalf("from %.40v to %.40v: got %v", from, limit, got)
			}
			earlier, found := cursor.Before(from, 0)
			if (!found && before(from) > 0) || (found && (!earlier.Less(&from) || before(earlier.Next()) < before(from))) {
				t.Fatalf("before %.40v: got %.40v, %v", from, earlier, found)
			}
		}
	})
}

func TestProjectionHoldsEachChunkedRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := tableRows(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), 100)
		r, access := openStored(t, storeRows(t, drawColumnOptions(t), rows)), &layer.Access{}
		want := map[string]string{}
		for _, row := range rows {
			if day, found := row.Value("", "day"); found && len(row.Cells) <= maxRowCells {
				want[row.Key] = day
			}
		}
		pages, _, err := r.Projections()[0].Search(func(*column.Stats) bool { return true }, access)
		for _, page := range pages {
			days := must(page.Find("day").Vector(access))
			err = page.Origins(column.FullBitmap(page.Rows), access, func(row int, g *Group, position int) error {
				key := must(g.Keys(access)).At(position)
				if want[key] != days.Value(row) {
					t.Fatalf("row %s has day %s, want %q", key, days.Value(row), want[key])
				}
				delete(want, key)
				return nil
			})
		}
		if err != nil || len(want) > 0 {
			t.Fatalf("left out %v: %v", want, err)
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generatedRows(count, width int, cell func(row, i int) (qualifier, value string)) []model.Row {
	rows := make([]model.Row, count)
	for row := range rows {
		rows[row].Key = fmt.Sprintf("user%07d", row)
		for i := range width {
			qualifier, value := cell(row, i)
			rows[row].Cells = append(rows[row].Cells, model.Cell{Qualifier: qualifier, Timestamp: 5, Value: value})
		}
	}
	return rows
}

func inLayout(layout model.Layout) Options { return Options{Family: model.Family{Layout: layout}} }

// untabular is data that no chunk suits.
var untabular = map[string]func() []model.Row{
	"own qualifiers": func() []model.Row {
		return generatedRows(40_000, 5, func(row, i int) (string, string) { return fmt.Sprint("q", row, "-", i), fmt.Sprint(row * i) })
	},
	"one wide row": func() []model.Row {
		return generatedRows(1, 200_000, func(_, i int) (string, string) { return fmt.Sprintf("q%07d", i), fmt.Sprint(i) })
	},
}

func TestUntabularDataIsStoredAsRows(t *testing.T) {
	for name, generate := range untabular {
		rows := generate()
		if !bytes.Equal(storeRows(t, inLayout(model.LayoutColumn), rows), storeRows(t, inLayout(model.LayoutRow), rows)) {
			t.Errorf("%s: the two layouts wrote different files", name)
		}
	}
}

func notes() []model.Row {
	random := rand.New(rand.NewPCG(1, 1))
	return generatedRows(5000, 2, func(_, i int) (string, string) {
		if i == 0 {
			return "n", fmt.Sprint(random.IntN(16))
		}
		return "token", fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	})
}

func TestOnlyWantedChunksAreRead(t *testing.T) {
	r := openStored(t, storeRows(t, inLayout(model.LayoutColumn), notes()))
	access := &layer.Access{Qualifiers: []model.Range{model.Only("n")}}
	if got := readCells(r.Cursor(new(Scratch), access), layer.RowStart(""), nil, 10); len(got) != 5000 || access.BytesRead > r.size/10 {
		t.Errorf("read %d cells in %d of %d bytes", len(got), access.BytesRead, r.size)
	}
	usage := must(r.ColumnUsage())
	if len(usage) != 2 || usage[0].RawBytes < 50_000 || usage[0].DiskBytes > 2600 || strings.Join(usage[0].Encodings, ",") != "decimal bit-packed" {
		t.Errorf("usage is %+v", usage)
	}
}

func TestValueBloomFilter(t *testing.T) {
	rows, access := notes(), &layer.Access{}
	r := openStored(t, storeRows(t, inLayout(model.LayoutColumn), rows))
	chunk, passed := must(r.Groups(model.Range{})[0].Contents(access)).Find("token"), 0
	for _, row := range rows {
		if !must(chunk.MayHold([]string{row.Cells[1].Value}, access)) {
			t.Fatalf("%s is not found", row.Cells[1].Value)
		}
		if must(chunk.MayHold([]string{row.Cells[1].Value + "!"}, access)) {
			passed++
		}
	}
	if passed > len(rows)/50 {
		t.Errorf("%d of %d absent values passed", passed, len(rows))
	}
}

func TestOffsetsFollowRows(t *testing.T) {
	rows, options := notes(), inLayout(model.LayoutColumn)
	options.GroupRows = 1000
	r := openStored(t, storeRows(t, options, rows))
	for i := 500; i < len(rows); i += 500 {
		offset := must(r.Offset(layer.RowStart(rows[i].Key)))
		row, _, err := r.RowAt(offset)
		if share := int(offset * int64(len(rows)) / r.size); err != nil || share < i-100 || share > i+100 || row < rows[i-2].Key || row > rows[i+2].Key {
			t.Errorf("row %d is at %d of %d, where %s is: %v", i, offset, r.size, row, err)
		}
	}
}

func BenchmarkUntabularWrite(b *testing.B) {
	for name, generate := range untabular {
		rows := generate()
		for _, layout := range []model.Layout{model.LayoutRow, model.LayoutColumn} {
			b.Run(name+"/"+string(layout), func(b *testing.B) {
				for b.Loop() {
					storeRows(b, inLayout(layout), rows)
				}
			})
		}
	}
}

func TestHighCompressionPacksSimilarPages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := generatedRows(40, 1, func(int, int) (string, string) {
		var page []byte
		for range 100 {
			page = fmt.Appendf(page, `<li><a class="reference" href="#%d"><span class="pre">%x</span></a></li>`, random.IntN(99), random.IntN(999))
		}
		return "html", string(page)
	})
	options := inLayout(model.LayoutColumn)
	fast := storeRows(t, options, rows)
	options.Family.Compression = model.CompressionHigh
	high := storeRows(t, options, rows)
	if len(high) > len(fast)/2 {
		t.Errorf("high takes %d bytes and fast %d", len(high), len(fast))
	}
	if got := readCells(openStored(t, high).Cursor(new(Scratch), &layer.Access{}), layer.RowStart(""), nil, 5); !slices.Equal(got, flatten(rows)) {
		t.Error("the pages changed")
	}
}

func sales() []model.Row {
	random := rand.New(rand.NewPCG(1, 1))
	qualifiers := []string{"day", "id", "mode", "note", "price", "quantity"}
	return generatedRows(100_000, len(qualifiers), func(row, i int) (string, string) {
		n := random.IntN(1e6)
		return qualifiers[i], [...]string{
			fmt.Sprintf("2024-%02d-%02d", 1+n%12, 1+n%23), fmt.Sprint(row / 4), []string{"AIR", "RAIL", "SHIP"}[n%3],
			fmt.Sprintf("%o was sent late", n), fmt.Sprintf("%d.%02d", n/100, n%100), fmt.Sprint(n % 50),
		}[i]
	})
}

func BenchmarkColumns(b *testing.B) {
	rows, options := sales(), inLayout(model.LayoutColumn)
	b.Run("write", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			storeRows(b, options, rows)
		}
	})
	r, scratch := openStored(b, storeRows(b, options, rows)), new(Scratch)
	var cells []model.Cell
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			cursor := r.Cursor(scratch, &layer.Access{})
			for head := cursor.Seek(layer.RowStart("")); head != nil; {
				cells, head = cursor.Take(cells[:0], nil, 100)
			}
		}
	})
	b.Run("get", func(b *testing.B) {
		b.ReportAllocs()
		access := &layer.Access{}
		for b.Loop() {
			cursor := r.Cursor(scratch, access)
			cursor.Seek(layer.RowStart(rows[rand.IntN(len(rows))].Key))
			cells, _ = cursor.Take(cells[:0], nil, 100)
		}
	})
}

func TestOlderVersionsDoNotMakeGroupsSmall(t *testing.T) {
	const versions = 8
	rows := generatedRows(9000, 10, func(row, i int) (string, string) { return fmt.Sprint("q", i), fmt.Sprint(100_000 + row) })
	for i := range rows {
		var cells []model.Cell
		for _, cell := range rows[i].Cells {
			for age := range int64(versions) {
				cell.Timestamp = versions - age
				cells = append(cells, cell)
			}
		}
		rows[i].Cells = cells
	}
	if first := openStored(t, storeRows(t, inLayout(model.LayoutColumn), rows)).groups[0]; first.Rows < defaultGroupRows/2 {
		t.Errorf("the first group has %d rows", first.Rows)
	}
}
