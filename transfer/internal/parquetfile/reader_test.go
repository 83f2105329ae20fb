package parquetfile

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

func readAll(file []byte) ([]map[string]string, error) { return readAs(file, true) }

func readAs(file []byte, vectors bool) (rows []map[string]string, err error) {
	var columns record.Columns
	source, err := Open(bytes.NewReader(file), int64(len(file)), &columns, spool.NewTemp, vectors)
	if err != nil {
		return nil, err
	}
	err = source(func(batch record.Batch) error {
		return batch(func(r *record.Record) error {
			if r.Vectors != nil {
				rows, err = appendVectors(rows, columns.Names(), r.Vectors)
				return err
			}
			row := map[string]string{}
			for _, field := range r.Fields {
				row[columns.Names()[field.Column]] = field.Text
			}
			rows = append(rows, row)
			return nil
		})
	})
	return rows, err
}

// appendVectors takes the vectors as a node would, and checks the bounds that it then gives them.
func appendVectors(rows []map[string]string, names []string, vectors []*column.Vector) ([]map[string]string, error) {
	first := len(rows)
	for range vectors[0].Rows {
		rows = append(rows, map[string]string{})
	}
	for i, v := range vectors {
		if v.Count == 0 {
			continue
		}
		c, err := sstable.Unpack(names[i], new(sstable.Packer).Pack(v))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", names[i], err)
		}
		for row := range c.Rows {
			if !c.Has(row) {
				continue
			}
			if rows[first+row][names[i]] = c.Value(row); !c.Texts.Contains(c.Value(row)) {
				return nil, fmt.Errorf("%q is outside %v", c.Value(row), c.Texts)
			}
		}
	}
	return rows, nil
}

func TestTypesBecomeTheirUsualText(t *testing.T) {
	for _, c := range []struct {
		node  parquet.Node
		value parquet.Value
		want  string
	}{
		{parquet.Int(8), parquet.Int32Value(-5), "-5"},
		{parquet.Uint(32), parquet.Int32Value(-1), "4294967295"},
		{parquet.Uint(64), parquet.Int64Value(-1), "18446744073709551615"},
		{parquet.Leaf(parquet.FloatType), parquet.FloatValue(0.1), "0.1"},
		{parquet.Leaf(parquet.DoubleType), parquet.DoubleValue(350217607), "350217607"},
		{parquet.Leaf(parquet.DoubleType), parquet.DoubleValue(1e-300), "1e-300"},
		{parquet.Leaf(parquet.DoubleType), parquet.DoubleValue(math.NaN()), "NaN"},
		{parquet.Decimal(2, 9, parquet.Int32Type), parquet.Int32Value(-5), "-0.05"},
		{parquet.Decimal(2, 18, parquet.Int64Type), parquet.Int64Value(150), "1.50"},
		{parquet.Decimal(3, 20, parquet.FixedLenByteArrayType(9)), parquet.FixedLenByteArrayValue([]byte{0xff, 8: 0}), "-18446744073709551.616"},
		{parquet.Date(), parquet.Int32Value(-1), "1969-12-31"},
		{parquet.Time(parquet.Millisecond), parquet.Int32Value(3_600_500), "01:00:00.5"},
		{parquet.Timestamp(parquet.Nanosecond), parquet.Int64Value(-1), "1969-12-31T23:59:59.999999999Z"},
		{parquet.Timestamp(parquet.Millisecond), parquet.Int64Value(253402300799000), "9999-12-31T23:59:59Z"},
		{parquet.TimestampAdjusted(parquet.Microsecond, false), parquet.Int64Value(1), "1970-01-01T00:00:00.000001"},
		{parquet.Leaf(parquet.Int96Type), parquet.Int96Value(deprecated.Int96{1e9, 0, julianEpoch + 1}), "1970-01-02T00:00:01Z"},
		{parquet.Time(parquet.Millisecond), parquet.Int32Value(86_400_000), "24:00:00"},
		{parquet.UUID(), parquet.FixedLenByteArrayValue([]byte{0xab, 15: 1}), "ab000000-0000-0000-0000-000000000001"},
		{parquet.IntervalNode(), parquet.FixedLenByteArrayValue([]byte{1, 4: 2, 8: 250, 11: 0}), "P1M2DT0.25S"},
		{parquet.Leaf(parquet.ByteArrayType), parquet.ByteArrayValue([]byte{0xff, 0}), "\xff\x00"},
	} {
		var file bytes.Buffer
		writer := parquet.NewGenericWriter[any](&file, parquet.NewSchema("test", parquet.Group{"v": c.node}))
		if _, err := writer.WriteRows([]parquet.Row{{c.value.Level(0, 0, 0)}}); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		if rows, err := readAll(file.Bytes()); err != nil || rows[0]["v"] != c.want {
			t.Errorf("%s: got %q, %v, want %q", c.node.Type(), rows, err, c.want)
		}
	}
}

func TestHalfFloats(t *testing.T) {
	for bits, want := range map[uint16]string{0: "0", 0x3e00: "1.5", 0xc000: "-2", 0x7bff: "65504", 0xfc00: "-Infinity", 1: "5.9604645e-8"} {
		if got, _ := printFloat16(nil, parquet.FixedLenByteArrayValue([]byte{byte(bits), byte(bits >> 8)})); string(got) != want {
			t.Errorf("%#x: got %s, want %s", bits, got, want)
		}
	}
}

func nestedFile(t testing.TB) []byte {
	type leg struct {
		Dest  string  `parquet:"dest"`
		Seats []int32 `parquet:"seats,list"`
	}
	type trip struct {
		Legs  []leg            `parquet:"legs,list"`
		Fares map[string]int64 `parquet:"fares"`
		Last  *leg             `parquet:"last"`
		Tags  []string         `parquet:"tags"`
	}
	var file bytes.Buffer
	err := parquet.Write(&file, []trip{
		{Legs: []leg{{"IAH", []int32{1, 2}}, {"MIA", nil}, {`"`, []int32{3}}}, Fares: map[string]int64{"y": 5}, Last: &leg{Dest: "BQN"}, Tags: []string{"a", "b"}},
		{},
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestNestedValuesBecomeJSON(t *testing.T) {
	want := []map[string]string{{
		"legs":  `[{"dest":"IAH","seats":[1,2]},{"dest":"MIA","seats":[]},{"dest":"\"","seats":[3]}]`,
		"fares": `{"y":5}`, "last": `{"dest":"BQN","seats":[]}`, "tags": `["a","b"]`,
	}, {"legs": "[]", "fares": "{}", "tags": "[]"}}
	got, err := readAll(nestedFile(t))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAWrongLengthIsNeverAllocated(t *testing.T) {
	whole := nestedFile(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for offset := range whole {
		damaged := bytes.Clone(whole)
		copy(damaged[offset:], "\xfe\xff\xff\x3f") // a varint of over a hundred million
		_, _ = readAll(damaged)                    // some places hold only text
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<30 {
		t.Errorf("%d small files took %d bytes", len(whole), after.TotalAlloc-before.TotalAlloc)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(nestedFile(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, err := readAll(file); err == nil && len(rows) > 0 && !bytes.HasSuffix(file, []byte(Magic)) {
			t.Errorf("read %d rows from a file with no footer", len(rows))
		}
	})
}
