package avrofile

import (
	"bufio"
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// fileOf returns a file of one column, with a block for each encoded value.
func fileOf(t testing.TB, schema string, codec ocf.CodecName, values ...string) []byte {
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"r","fields":[{"name":"v","type":`+schema+`}]}`, &file,
		ocf.WithCodec(codec), ocf.WithBlockLength(1), ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		if _, err := encoder.Write([]byte(value)); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func readAll(file []byte) (values []string, sqlType datatype.Type, err error) {
	var columns record.Columns
	source, err := Open(bufio.NewReader(bytes.NewReader(file)), &columns)
	if err != nil {
		return nil, "", err
	}
	err = source(func(batch record.Batch) error {
		return batch(func(r *record.Record) error {
			if values = append(values, "NULL"); len(r.Fields) > 0 {
				values[len(values)-1] = r.Fields[0].Text
			}
			return nil
		})
	})
	return values, columns.Type(0), err
}

const linkedList = `{"type":"record","name":"n","fields":[{"name":"s","type":"string"},{"name":"next","type":["null","n"]}]}`

func TestTypesBecomeTheirUsualText(t *testing.T) {
	logical := func(stored, name string) string { return `{"type":"` + stored + `","logicalType":"` + name + `"}` }
	for _, c := range []struct {
		schema, encoded, want string
		sqlType               datatype.Type
	}{
		{`"long"`, "\x09", "-5", "integer"},
		{`"boolean"`, "\x01", "true", "boolean"},
		{`"float"`, "\xcd\xcc\xcc\x3d", "0.1", "float"},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", "-Infinity", "float"},
		{`"bytes"`, "\x02\xff", "\xff", "bytes"},
		{`["null","string"]`, "\x02\x00", "", "text"},
		{`["string","null"]`, "\x02", "NULL", "text"},
		{`["int","double"]`, "\x00\x02", "1", "float"},
		{`{"type":"enum","name":"e","symbols":["A","B"]}`, "\x02", "B", "text"},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, "\x02\xfb", "-0.05", "decimal"},
		{`{"type":"fixed","name":"d","size":2,"logicalType":"decimal","precision":4,"scale":2}`, "\x00\x96", "1.50", "decimal"},
		{`{"type":"fixed","name":"i","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\xfa\x00\x00\x00", "P1M2DT0.25S", "text"},
		{logical("int", "date"), "\x01", "1969-12-31", "date"},
		{logical("int", "time-millis"), "\x02", "00:00:00.001", "text"},
		{logical("long", "timestamp-millis"), "\x01", "1969-12-31T23:59:59.999Z", "timestamp"},
		{logical("long", "local-timestamp-nanos"), "\x02", "1970-01-01T00:00:00.000000001", "timestamp"},
		{`{"type":"array","items":"int"}`, "\x03\x04\x02\x04\x02\x06\x00", "[1,2,3]", "json"},
		{`{"type":"map","values":["null","string"]}`, "\x04\x02a\x00\x02b\x02\x02\"\x00", `{"a":null,"b":"\""}`, "json"},
		{linkedList, "\x02a\x02\x02b\x00", `{"s":"a","next":{"s":"b","next":null}}`, "json"},
	} {
		if got, sqlType, err := readAll(fileOf(t, c.schema, ocf.Null, c.encoded)); err != nil || got[0] != c.want || sqlType != c.sqlType {
			t.Errorf("%s: got %q, %s, %v, want %q, %s", c.schema, got, sqlType, err, c.want, c.sqlType)
		}
	}
}

func TestACutFileIsRefusedUnlessItEndsWithABlock(t *testing.T) {
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		file, whole := fileOf(t, `"string"`, codec, "\x02a", "\x02b"), 0
		for length := range len(file) + 1 {
			if values, _, err := readAll(file[:length]); err == nil {
				if whole++; len(values) != whole-1 || !bytes.HasSuffix(file[:length], file[len(file)-16:]) {
					t.Errorf("%s: %d of %d bytes gave %q", codec, length, len(file), values)
				}
			}
		}
		if whole != 3 {
			t.Errorf("%s: %d lengths were read, and want 3", codec, whole)
		}
		if _, _, err := readAll(append(file, file...)); err == nil {
			t.Errorf("%s: two joined files were read as one", codec)
		}
	}
}

func TestAnEmptyBlockIsNotTheEnd(t *testing.T) {
	file := fileOf(t, `"long"`, ocf.Null)
	sync := string(file[len(file)-16:])
	if values, _, err := readAll(append(file, "\x00\x00"+sync+"\x02\x02\x02"+sync...)); err != nil || len(values) != 1 {
		t.Errorf("got %q, %v", values, err)
	}
}

func TestNestingIsBounded(t *testing.T) {
	if _, _, err := readAll(fileOf(t, linkedList, ocf.Null, strings.Repeat("\x00\x02", 1000)+"\x00\x00")); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(fileOf(f, linkedList, ocf.Null, "\x02a\x02\x02b\x00"))
	f.Add(fileOf(f, `{"type":"map","values":{"type":"fixed","name":"f","size":1}}`, ocf.Deflate, "\x02\x02ab\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, _, err := readAll(file); err != nil && model.CodeOf(err) == model.ErrInternal {
			t.Errorf("the error has no code: %v", err)
		}
	})
}
