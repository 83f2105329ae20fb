package sstable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// rowFile has rows of three cells, with a tombstone after every tenth.
func rowFile(rows, blockBytes int, value func() string) ([]byte, Info) {
	var file bytes.Buffer
	w := NewWriter(&file, Options{BlockBytes: blockBytes})
	for i := range rows {
		must(0, w.Add(rowKey(i), []model.Cell{
			{Qualifier: "first column", Timestamp: 1e15, Value: value()},
			{Qualifier: "second column", Timestamp: 1e15, Value: value()},
			{Qualifier: "second column", Timestamp: 1e15 - 1, Value: value()},
		}))
		if i%10 == 0 {
			must(0, w.AddTombstone(layer.Columns(rowKey(i), model.Only("gone"))))
		}
	}
	info := must(w.Finish())
	return file.Bytes(), info
}

func rowKey(i int) string { return fmt.Sprintf("row%06d", i) }
func shortValue() string  { return "value" }
func randomValue() string {
	value := make([]byte, 100)
	for i := range value {
		value[i] = byte(rand.Uint32())
	}
	return string(value)
}

// describeFile reads every part of a file.
func describeFile(stored []byte, cache *Cache, access *layer.Access) (string, error) {
	reader, err := Open(bytes.NewReader(stored), "the-file", int64(len(stored)), cache)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	cursor := reader.Cursor(&Scratch{}, access)
	fmt.Fprint(&text, readCells(cursor, layer.RowStart(""), nil, 100))
	if err := cursor.Err(); err != nil {
		return "", err
	}
	tombstones := reader.Tombstones(&Scratch{}, access)
	for key, found := layer.RowStart(""), true; found; {
		var span layer.Span
		if span, found, err = tombstones.After(key); err != nil {
			return "", err
		}
		fmt.Fprint(&text, span)
		key = span.End
	}
	held, err := reader.MayHoldRow(&layer.Access{Row: rowKey(0), RowHash: layer.HashRow(rowKey(0))})
	return fmt.Sprint(text.String(), held), err
}

func TestEveryDamagedByteIsAnErrorThatNamesTheFile(t *testing.T) {
	stored, info := rowFile(40, 200, shortValue)
	check := func(what string, damaged []byte) {
		_, readErr := describeFile(damaged, NewCache(0), &layer.Access{})
		for _, err := range []error{readErr, Copy(io.Discard, bytes.NewReader(damaged), "the-file", info)} {
			if !errors.Is(err, model.ErrCorrupt) || !strings.Contains(err.Error(), "the-file") {
				t.Fatalf("%s: got %v", what, err)
			}
		}
	}
	for i := range stored {
		flipped := bytes.Clone(stored)
		flipped[i] ^= 1 << (i % 8)
		check(fmt.Sprint("flipped byte ", i), flipped)
		check(fmt.Sprint("cut at ", i), stored[:i])
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	stored, _ := rowFile(1, 0, shortValue)
	trailer := stored[len(stored)-trailerBytes:]
	binary.LittleEndian.PutUint32(trailer[4:], FormatVersion+1)
	binary.LittleEndian.PutUint32(trailer[16:], crc32.Checksum(trailer[:16], castagnoli))
	_, err := describeFile(stored, NewCache(0), &layer.Access{})
	if !errors.Is(err, model.ErrFailedPrecondition) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestRowBlocksStoreRepeatsOnce(t *testing.T) {
	_, info := rowFile(2000, 0, randomValue)
	if values := info.Cells * 100; info.Bytes > values*115/100 {
		t.Errorf("%d bytes of random values take %d", values, info.Bytes)
	}
	if _, info := rowFile(2000, 0, shortValue); info.Bytes > info.RawBytes/4 {
		t.Errorf("%d bytes of repetitive cells take %d", info.RawBytes, info.Bytes)
	}
}

func TestHugeValuesLieAmongSmallOnes(t *testing.T) {
	noise := make([]byte, layer.HugeValueBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := strings.Repeat("some words ", layer.HugeValueBytes/10)
	cells := []model.Cell{
		{Qualifier: "a", Timestamp: 1, Value: "small"},
		{Qualifier: "b", Timestamp: 2, Value: text},
		{Qualifier: "b", Timestamp: 1, Value: string(noise)},
		{Qualifier: "c", Timestamp: 1, Value: "small"},
		{Qualifier: "d", Timestamp: 1, Value: text[:layer.HugeValueBytes-1]},
	}
	for _, family := range []model.Family{
		{Compression: model.CompressionNone}, {Compression: model.CompressionHigh}, {Layout: model.LayoutBoth}, {Layout: model.LayoutColumn}, {},
	} {
		var file bytes.Buffer
		w := NewWriter(&file, Options{Family: family})
		must(0, w.Add("first", cells))
		must(0, w.Add("second", cells[1:2]))
		info := must(w.Finish())
		if packed := info.Bytes < layer.HugeValueBytes*11/10; packed == (family.Compression == model.CompressionNone) {
			t.Errorf("%+v: the file has %d bytes", family, info.Bytes)
		}
		must(0, Copy(io.Discard, bytes.NewReader(file.Bytes()), "the-file", info))
		cursor := must(Open(bytes.NewReader(file.Bytes()), "the-file", info.Bytes, NewCache(0))).Cursor(&Scratch{}, &layer.Access{})
		want := flatten([]model.Row{{Key: "first", Cells: cells}, {Key: "second", Cells: cells[1:2]}})
		if got := readCells(cursor, layer.RowStart(""), nil, 100); cursor.Err() != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: %d cells came back, not all as written: %v", family, len(got), cursor.Err())
		}
		cursor.Seek(layer.RowStart("second"))
		taken, _ := cursor.Take(nil, nil, 1)
		qualifier, kept := taken[0].Qualifier, weak.Make(&codec.Bytes(taken[0].Value)[0])
		if runtime.GC(); kept.Value() != nil || cursor.Err() != nil || qualifier != "b" {
			t.Errorf("%+v: the cursor, or the name %q, keeps a value that was passed", family, qualifier)
		}
	}
}

// refusedRoom notes the size that a read asks for, and ends the read.
type refusedRoom int

func (r *refusedRoom) AwaitRoom(bytes int) error {
	*r = refusedRoom(bytes)
	return model.ErrBusy
}

func TestAReadAsksForRoomForAHugeValueHoweverWellItPacked(t *testing.T) {
	const size = 3 * layer.HugeValueBytes
	for _, noisy := range []int{0, 4, 32, 64} { // bytes in each 64
		value, noise := make([]byte, size), rand.NewChaCha8([32]byte{})
		for piece := range slices.Chunk(value, 64) {
			_, _ = noise.Read(piece[:noisy])
		}
		var file bytes.Buffer
		w := NewWriter(&file, Options{})
		must(0, w.Add("row", []model.Cell{{Qualifier: "q", Value: string(value)}}))
		info, asked := must(w.Finish()), refusedRoom(0)
		access := &layer.Access{Row: "row", Room: &asked}
		cursor := must(Open(bytes.NewReader(file.Bytes()), "the-file", info.Bytes, NewCache(0))).Cursor(&Scratch{}, access)
		if got := readCells(cursor, layer.RowStart("row"), nil, 1); len(got) > 0 || !errors.Is(cursor.Err(), model.ErrBusy) || asked < size {
			t.Errorf("in a file of %d bytes, the read asked for %d, and ended with %v", info.Bytes, asked, cursor.Err())
		}
	}
}

func TestRowBloomFilter(t *testing.T) {
	const rows = 3 * bloomRowsPerPartition
	stored, _ := rowFile(rows, 0, shortValue)
	reader := must(Open(bytes.NewReader(stored), "the-file", int64(len(stored)), NewCache(1<<20)))
	falsePositives := 0
	for i := range 2 * rows {
		held := must(reader.MayHoldRow(&layer.Access{Row: rowKey(i), RowHash: layer.HashRow(rowKey(i))}))
		if i < rows && !held {
			t.Fatalf("row %d is denied", i)
		} else if i >= rows && held {
			falsePositives++
		}
	}
	if falsePositives > rows/100 {
		t.Errorf("%d false positives in %d", falsePositives, rows)
	}
}

func TestALargeScanLeavesTheCacheBoundedAndWarm(t *testing.T) {
	const capacity = 2 << 20
	cache := NewCache(capacity)
	stored, _ := rowFile(30_000, 0, randomValue)
	reader := must(Open(bytes.NewReader(stored), "the-file", int64(len(stored)), cache))
	getHotRows := func() (misses int64) {
		var access layer.Access
		for i := 0; i < 30_000; i += 1000 {
			cursor := reader.Cursor(&Scratch{}, &access)
			cursor.Seek(layer.RowStart(rowKey(i)))
			cursor.Take(nil, nil, 1)
		}
		return access.CacheMisses
	}
	cold := getHotRows()
	readCells(reader.Cursor(&Scratch{}, &layer.Access{}), layer.RowStart(""), nil, 100)
	if prefetch := getHotRows(); cold == 0 || prefetch != 0 || cache.Bytes() > capacity {
		t.Errorf("%d misses when cold, %d after the scan, with %d bytes cached", cold, prefetch, cache.Bytes())
	}
	if reader.Evict(); cache.Bytes() != 0 {
		t.Errorf("%d bytes are cached after Evict", cache.Bytes())
	}
}

func TestAFullCacheAdmitsOnlyWhatIsMissedAgainAndGivesRowsEitherWay(t *testing.T) {
	const rows = 30_000
	for name, value := range map[string]func() string{"stored": randomValue, "packed": shortValue} {
		stored, _ := rowFile(rows, 0, value)
		open := func(capacity int64) *Reader {
			return must(Open(bytes.NewReader(stored), "the-file", int64(len(stored)), NewCache(capacity)))
		}
		whole, reader := open(1<<30), open(256<<10)
		var scratch Scratch
		get := func(r *Reader, row int) (cells []model.Cell, misses int64) {
			access := layer.Access{Row: rowKey(row)}
			cursor := r.Cursor(&scratch, &access)
			for head := cursor.Seek(layer.RowStart(access.Row)); head != nil && head.Row == access.Row; {
				cells, head = cursor.Take(cells, nil, 100)
			}
			must(0, cursor.Err())
			return cells, access.CacheMisses
		}
		kept := map[int][]model.Cell{} // a row's strings must outlast later reads
		for i := range 3000 {
			row := i * 7919 % rows
			kept[row], _ = get(reader, row)
		}
		for row, cells := range kept {
			if want, _ := get(whole, row); len(want) == 0 || !slices.Equal(cells, want) {
				t.Fatalf("%s row %d is %v, want %v", name, row, cells, want)
			}
		}
		get(reader, 12_345)
		get(reader, 12_345)
		if _, misses := get(reader, 12_345); misses != 0 {
			t.Errorf("a %s row that is read again and again still misses", name)
		}
	}
}

func TestAnUncachedGetFindsATombstoneThatEndsInALaterRow(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file, Options{})
	for i := range 10 {
		must(0, w.AddTombstone(layer.Rows(model.Range{Start: rowKey(10 * i), End: rowKey(10*i + 5)})))
	}
	size := must(w.Finish()).Bytes
	reader := must(Open(bytes.NewReader(file.Bytes()), "the-file", size, NewCache(0)))
	key := layer.RowStart(rowKey(52))
	span, found, err := reader.Tombstones(&Scratch{}, &layer.Access{Row: key.Row}).After(key)
	if !found || !span.Contains(&key) {
		t.Errorf("got %v, %v, %v", span, found, err)
	}
}

// FuzzRowBlock gets behind the checksum, which would stop nearly every input.
func FuzzRowBlock(f *testing.F) {
	var cells, entries blockBuilder
	for i := range 60 {
		cells.add(rowKey(i/30), i%30 != 0, fmt.Sprint("q", i%30/2+10), int64(100-i), "value")
		(&childStart{first: layer.RowStart(rowKey(i)), at: handle{int64(i), 9}}).addTo(&entries)
	}
	f.Add(cells.finish(), rowKey(1), "q12")
	f.Add(entries.finish(), rowKey(7), "")
	f.Fuzz(func(t *testing.T, encoded []byte, row, qualifier string) {
		_, _ = decodeIndex[block](string(encoded))
		decoded, err := decodeBlock(string(encoded), nil)
		if err != nil {
			return
		}
		key, cursor := layer.ColumnStart(row, qualifier), blockCursor{block: decoded}
		if cursor.before(&key, 0); qualifier == "" {
			cursor = blockCursor{block: decoded.excerpt(row)}
		}
		if cursor.enter(0) {
			cursor.advance(&key)
		}
		for more, calls := cursor.seek(&key), 0; more; calls++ {
			if _, more = cursor.take(make([]model.Cell, 0, 30), "", nil, 30); calls > len(encoded)*len(encoded) {
				t.Fatal("the cursor does not end")
			}
		}
	})
}

func FuzzFrame(f *testing.F) {
	for _, compression := range []model.Compression{model.CompressionNone, model.CompressionFast, model.CompressionHigh} {
		var frames frameWriter
		frames.write(bytes.Repeat([]byte("payload"), 50), compression)
		f.Add(frames.pending[:len(frames.pending)-4])
	}
	f.Fuzz(func(t *testing.T, unchecked []byte) {
		frame := binary.LittleEndian.AppendUint32(bytes.Clone(unchecked), crc32.Checksum(unchecked, castagnoli))
		if payload, _, err := unframe(frame, 0, nil); err == nil && len(payload) > maxPayloadBytes {
			t.Fatalf("unpacked %d bytes", len(payload))
		}
	})
}

// A family with one small column is mostly keys and bookkeeping, so those must compress.
func TestNarrowRowsTakeFewBytes(t *testing.T) {
	const rows = 20_000
	w := NewWriter(io.Discard, Options{})
	for i := range rows {
		must(0, w.Add(rowKey(i), []model.Cell{{Qualifier: "distance", Timestamp: 1e15, Value: "1400"}}))
	}
	if size := must(w.Finish()).Bytes; size > 9*rows {
		t.Errorf("a row takes %.1f bytes", float64(size)/rows)
	}
}

// The fetcher reads into the same buffer again, and unpacks many blocks into one.
func TestCellsOutliveTheRestOfAnUncachedScan(t *testing.T) {
	var want []string
	stored, _ := rowFile(12_000, 0, func() string {
		value := strings.Repeat(randomValue(), 2)
		switch n := len(want); {
		case n%5000 < 300:
			value = randomValue()
		case n%701 == 0:
			value = strings.Repeat(value, 1+n%400)
		}
		want = append(want, value)
		return value
	})
	for _, capacity := range []int64{0, 1 << 20} {
		cursor := must(Open(bytes.NewReader(stored), "the-file", int64(len(stored)), NewCache(capacity))).Cursor(&Scratch{}, &layer.Access{})
		var cells []model.Cell
		for head := cursor.Seek(layer.RowStart("")); head != nil; {
			cells, head = cursor.Take(cells, nil, 100)
		}
		if !slices.EqualFunc(cells, want, func(cell model.Cell, value string) bool { return cell.Value == value }) {
			t.Errorf("with a cache of %d bytes, some of the %d cells have changed: %v", capacity, len(cells), cursor.Err())
		}
	}
}
