package shape

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/model"
)

func TestParseColumns(t *testing.T) {
	got, err := ParseColumns(`info,a:x\,y\=z,a:C:\dir\\,a:`)
	want := []model.Columns{{Family: "info"}, model.Column("a", "x,y=z"), model.Column("a", `C:\dir\`), model.Column("a", "")}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, list := range []string{"", "a,", ",a", ":q"} {
		if _, err := ParseColumns(list); !errors.Is(err, model.ErrInvalid) {
			t.Errorf("%q: got %v", list, err)
		}
	}
}

func FuzzColumns(f *testing.F) {
	f.Add(`a,b=c\`)
	escaper := strings.NewReplacer(`\`, `\\`, ",", `\,`, "=", `\=`)
	f.Fuzz(func(t *testing.T, qualifier string) {
		if joined := strings.Join(Split(qualifier, ','), ","); joined != qualifier {
			t.Errorf("splitting %q lost something: %q", qualifier, joined)
		}
		got, err := ParseColumns("f:" + escaper.Replace(qualifier) + ",g")
		if want := []model.Columns{model.Column("f", qualifier), {Family: "g"}}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestDurationsPrintShortAndReadBack(t *testing.T) {
	for _, text := range []string{"720h", "1h30m", "1h0m5s", "10m", "10s", "1m30s", "1ms", "0s"} {
		duration, _ := time.ParseDuration(text)
		if got := Duration(duration).String(); got != text {
			t.Errorf("%s prints as %s", text, got)
		}
	}
}

// FuzzRowRoundTrip cuts a row into two pieces anywhere, and expects the decoder to restore every byte.
func FuzzRowRoundTrip(f *testing.F) {
	for cut := range 5 {
		f.Add("k\xff", "é\n", "\xc3\"", uint8(cut), cut%2 == 0)
	}
	f.Add("k", "\xff", "", uint8(0), false)
	f.Fuzz(func(t *testing.T, key, qualifier, value string, cut uint8, inBase64 bool) {
		cells := []model.Cell{
			{Family: "a", Qualifier: qualifier, Timestamp: model.MaxTimestamp, Value: value}, {Family: "a", Qualifier: qualifier, Value: key},
			{Family: "a", Qualifier: qualifier + "z", Timestamp: 1}, {Family: "b", Qualifier: qualifier + "z", Timestamp: 1, Value: value},
		}
		encoder := RowEncoder{Versions: true}
		if inBase64 {
			encoder.Encoding = Base64
		}
		at := int(cut) % (len(cells) + 1)
		line, err := encoder.Append(nil, model.Row{Key: key, Cells: cells[:at], Partial: true})
		if err == nil {
			line, err = encoder.Append(line, model.Row{Key: key, Cells: cells[at:]})
		}
		if fits := inBase64 || utf8.ValidString(qualifier); fits != (err == nil) {
			t.Fatalf("qualifier %q: got %v", qualifier, err)
		} else if !fits {
			return
		}
		var want []model.Mutation
		for _, cell := range cells {
			want = append(want, model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp))
		}
		gotKey, got, err := (&Decoder{Encoding: encoder.Encoding}).Row(nil, line)
		if err != nil || gotKey != key || !slices.Equal(got, want) {
			t.Errorf("%s read back as %q, %v, %v", line, gotKey, got, err)
		}
	})
}

func TestRowNamesItsOwnEncoding(t *testing.T) {
	var decoder Decoder
	for _, line := range []string{`{"encoding":"base64","key":"aw==","cells":{"f":{"cQ==":"dg=="}}}`, `{"key":"k","cells":{"f":{"q":"v"}}}`} {
		key, got, err := decoder.Row(nil, []byte(line))
		if difference := cmp.Diff([]model.Mutation{model.Set("f", "q", "v")}, got); err != nil || key != "k" || difference != "" {
			t.Errorf("%s: got %q, %v, %s", line, key, err, difference)
		}
	}
	if _, _, err := decoder.Row(nil, []byte(`{"key":"aw==","encoding":"base64","cells":{}}`)); !errors.Is(err, model.ErrInvalid) {
		t.Errorf("an encoding after the key: got %v", err)
	}
}

// FuzzDecoders expects every decoder to accept only JSON, and to blame the user for the rest.
func FuzzDecoders(f *testing.F) {
	for _, seed := range []string{
		`{"a":{"n":1.50,"b":{"base64":"/w=="},"v":[{"timestamp":1,"value":"\u00e9"}]}}`, `{"key":"k","cells":{"a":{"n":true}}}`,
		`{"if":{"column":"a:n","exists":false},"then":[{"increment":"a:n","by":1}],"else":[{"delete":"a"}]}`,
		`{"sql":"SELECT ?","params":[null,1,"x",true]}`, `{"families":{"a":{"ttl":"1h","rule":{"any_of":[{}]}}},"splits":["m"]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var d Decoder
		_, cellsErr := d.Cells(nil, data, model.ServerTime)
		_, _, rowErr := d.Row(nil, data)
		_, writeErr := d.Write(data)
		_, queryErr := d.Query(data)
		_, keyErr := d.Key(data)
		table, tableErr := Parse[Table](data)
		if tableErr == nil {
			_, _, tableErr = table.Schema("t", Text)
		}
		valid := json.Valid([]byte(strings.TrimPrefix(string(data), byteOrderMark)))
		for i, err := range []error{cellsErr, rowErr, writeErr, queryErr, keyErr, tableErr} {
			if (err == nil && !valid) || (err != nil && !errors.Is(err, model.ErrInvalid) && !errors.Is(err, model.ErrTooLarge)) {
				t.Errorf("decoder %d on %q: got %v", i, data, err)
			}
		}
	})
}
