package parquetfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// otherCodec writes pages as another program does.
type otherCodec struct {
	compress.Codec
	code   format.CompressionCodec
	encode func(page []byte) []byte
}

func (c otherCodec) CompressionCodec() format.CompressionCodec { return c.code }
func (c otherCodec) Encode(_, page []byte) ([]byte, error)     { return c.encode(page), nil }

func lz4Block(page []byte) []byte {
	block, _ := parquet.Lz4Raw.Encode(nil, page) // any bytes can be compressed
	return block
}

// hadoopFrame compresses each part as a block of one frame.
func hadoopFrame(parts ...[]byte) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(bytes.Join(parts, nil))))
	for _, part := range parts {
		frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(lz4Block(part)))), lz4Block(part)...)
	}
	return frame
}

type note struct {
	Text  *string `parquet:"text,dict"`
	Never *int64  `parquet:"never"`
}

func notesIn(t *testing.T, codec compress.Codec, version int) []byte {
	var file bytes.Buffer
	notes := []note{{Text: new(strings.Repeat("ab", 50))}, {}, {Text: new("c")}}
	if err := parquet.Write(&file, notes, parquet.Compression(codec), parquet.DataPageVersion(version), parquet.MaxRowsPerRowGroup(2)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestPagesAsOtherProgramsCompressThem(t *testing.T) {
	unlessEmpty := func(encode func([]byte) []byte) func([]byte) []byte {
		return func(page []byte) []byte {
			if len(page) == 0 {
				return nil
			}
			return encode(page)
		}
	}
	want := []map[string]string{{"text": strings.Repeat("ab", 50)}, {}, {"text": "c"}}
	for name, codec := range map[string]otherCodec{
		"LZ4_RAW":           {code: format.Lz4Raw, encode: lz4Block},
		"LZ4 with no frame": {code: format.Lz4, encode: lz4Block},
		"Hadoop's frames":   {code: format.Lz4, encode: func(p []byte) []byte { return append(hadoopFrame(p[:1]), hadoopFrame(p[1:])...) }},
		"Hadoop's blocks":   {code: format.Lz4, encode: func(p []byte) []byte { return hadoopFrame(p[:1], p[1:]) }},
		"Snappy": {code: format.Snappy, encode: func(p []byte) []byte {
			packed, _ := parquet.Snappy.Encode(nil, p)
			return packed
		}},
	} {
		codec.Codec, codec.encode = &parquet.Snappy, unlessEmpty(codec.encode)
		for _, version := range []int{1, 2} {
			got, err := readAll(notesIn(t, codec, version))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s in pages of version %d: %v (-want +got):\n%s", name, version, err, diff)
			}
		}
	}
}

func TestDamagedLZ4IsRefused(t *testing.T) {
	codec := otherCodec{&parquet.Lz4Raw, format.Lz4Raw, func([]byte) []byte { return []byte("\x0f\xff\xff\x00") }}
	if _, err := readAll(notesIn(t, codec, 1)); err == nil || !strings.Contains(err.Error(), "not valid LZ4") {
		t.Errorf("got %v", err)
	}
}

// rewritten returns a file of one row with its footer changed.
func rewritten[T any](t *testing.T, row T, change func(*footer)) []byte {
	var file bytes.Buffer
	if err := parquet.Write(&file, []T{row}); err != nil {
		t.Fatal(err)
	}
	f, err := readFooter(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	change(f)
	file.Truncate(int(f.offset))
	if err := f.write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestListsAndMapsOfOlderWriters(t *testing.T) {
	type inner struct {
		Array []int32 `parquet:"array"`
	}
	type outer struct {
		Array []inner `parquet:"array"`
	}
	type single struct {
		N int32 `parquet:"n"`
	}
	annotating := func(as deprecated.ConvertedType, elements ...int) func(*footer) {
		return func(f *footer) {
			for _, i := range elements {
				f.Schema[i].ConvertedType.V, f.Schema[i].ConvertedType.Valid = as, true
			}
		}
	}
	lists := struct{ A outer }{outer{[]inner{{[]int32{1, 2}}, {[]int32{3}}}}}
	singles := []single{{1}, {2}}
	type tuples struct {
		Tuple []single `parquet:"A_tuple"`
	}
	type bag struct{ Bag []single }
	for _, c := range []struct {
		file []byte
		want string
	}{
		{rewritten(t, lists, annotating(deprecated.List, 1, 2)), `[[1,2],[3]]`},
		{rewritten(t, lists, annotating(deprecated.List, 1)), `[{"array":[1,2]},{"array":[3]}]`},
		{rewritten(t, struct{ A inner }{inner{[]int32{1}}}, annotating(deprecated.List, 1)), `[1]`},
		{rewritten(t, struct{ A tuples }{tuples{singles}}, annotating(deprecated.List, 1)), `[{"n":1},{"n":2}]`},
		{rewritten(t, struct{ A bag }{bag{singles}}, annotating(deprecated.List, 1)), `[1,2]`},
		{rewritten(t, struct{ A bag }{bag{singles}}, annotating(deprecated.MapKeyValue, 1)), `[1,2]`},
	} {
		if rows, err := readAll(c.file); err != nil || rows[0]["A"] != c.want {
			t.Errorf("got %v, %v, want %s", rows, err, c.want)
		}
	}
}
