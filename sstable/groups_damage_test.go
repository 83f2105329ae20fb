package sstable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

func smallColumnFile(t testing.TB, compression model.Compression) []byte {
	options := Options{GroupRows: 8, BlockBytes: 200, Family: model.Family{
		Layout: model.LayoutColumn, Compression: compression, BitmapIndexes: []string{"city"},
		Projections: []model.Projection{{OrderBy: []string{"amount"}}},
	}}
	return storeRows(t, options, tableRows(rand.New(rand.NewPCG(1, 1)), 12))
}

// readEveryPart opens a file and uses each of its frames. It returns all the errors.
func readEveryPart(stored []byte) error {
	r, err := Open(bytes.NewReader(stored), "test.sst", int64(len(stored)), NewCache(1<<20))
	if err != nil {
		return err
	}
	access := &layer.Access{Row: "row00002"}
	cursor := r.Cursor(new(Scratch), &layer.Access{})
	readCells(cursor, layer.RowStart(""), nil, 3)
	cursor.Before(layer.RowStart("row00007"), 0)
	_, bloomErr := r.MayHoldRow(access)
	_, offsetErr := r.Offset(layer.RowStart("row00007"))
	_, _, rowErr := r.RowAt(r.size / 2)
	errs := []error{cursor.Err(), bloomErr, offsetErr, rowErr}
	for _, g := range r.Groups(model.Range{}) {
		if !g.Loose() {
			errs = append(errs, readGroup(g, access))
		}
	}
	for _, projection := range r.Projections() {
		pages, _, err := projection.Search(func(*column.Stats) bool { return true }, access)
		for _, page := range pages {
			_, err := page.Chunks[0].Vector(access)
			errs = append(errs, err, page.Origins(column.FullBitmap(page.Rows), access, func(int, *Group, int) error { return nil }))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func readGroup(g *Group, access *layer.Access) error {
	contents, err := g.Contents(access)
	if err != nil {
		return err
	}
	_, err = contents.Vector("", access)
	for _, chunk := range contents.Chunks {
		index, indexErr := chunk.Index(access)
		if index != nil {
			indexErr = index.Keep(column.FullBitmap(g.Rows), column.FullBitmap(index.Values.Rows), access)
		}
		err = errors.Join(err, indexErr)
	}
	return err
}

func TestEveryByteOfAColumnFileIsChecked(t *testing.T) {
	stored := smallColumnFile(t, model.CompressionFast)
	if err := readEveryPart(stored); err != nil {
		t.Fatal(err)
	}
	for at := range stored {
		stored[at] ^= 0x10
		if err := readEveryPart(stored); !errors.Is(err, model.ErrCorrupt) || !strings.Contains(err.Error(), "test.sst") {
			t.Fatalf("byte %d of %d: %v", at, len(stored), err)
		}
		stored[at] ^= 0x10
	}
}

// FuzzColumnFile mends the checksum of the frame that it changes, so that the decoders behind it are reached.
func FuzzColumnFile(f *testing.F) {
	original := smallColumnFile(f, model.CompressionNone)
	checksum := func(file []byte, start, end int) uint32 {
		return crc32.Update(uint32(start), castagnoli, file[start:end-4])
	}
	starts := []int{0}
	for end := frameSuffixBytes; end <= len(original); end++ {
		if start := starts[len(starts)-1]; end >= start+frameSuffixBytes && checksum(original, start, end) == binary.LittleEndian.Uint32(original[end-4:]) {
			starts = append(starts, end)
			f.Add(uint16(len(starts)-2), uint16(2), []byte{0xff})
		}
	}
	f.Fuzz(func(t *testing.T, frame, at uint16, patch []byte) {
		stored, i := slices.Clone(original), int(frame)%(len(starts)-1)
		start, end := starts[i], starts[i+1]
		copy(stored[start+int(at)%(end-start-4):end-4], patch)
		binary.LittleEndian.PutUint32(stored[end-4:], checksum(stored, start, end))
		if err := readEveryPart(stored); err != nil && !errors.Is(err, model.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}
