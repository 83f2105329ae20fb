package delimited

import (
	"slices"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

func readAll(file string, options Options) (values []string, err error) {
	text, err := record.NewChunker(strings.NewReader(file), "")
	if err != nil {
		return nil, err
	}
	source, err := Open(text, options, new(record.Columns), func(string) {})
	if err != nil {
		return nil, err
	}
	err = source(func(batch record.Batch) error {
		return batch(func(r *record.Record) error {
			for _, field := range r.Fields {
				values = append(values, field.Text)
			}
			return nil
		})
	})
	return values, err
}

func FuzzOpen(f *testing.F) {
	f.Add("Title\n\na;b\r\n1,5;\"x\"\"\r\ny\"\r\n", uint8(0))
	f.Add("sep=|\n_key| b\n'=1| \"2\" \n", uint8(0xff))
	f.Fuzz(func(t *testing.T, file string, flags uint8) {
		options := Options{
			HeaderLine: int64(flags & 3), NoQuotes: flags&4 != 0, AllowShort: flags&8 != 0, DropExtra: flags&16 != 0, DecimalComma: flags&32 != 0,
			Style: append(Styles, "")[len(file)%(len(Styles)+1)],
		}
		if flags&64 != 0 {
			options.Wanted, options.Names, options.NoHeader = []string{"a"}, []string{"a", "", "b"}, flags&128 != 0
		}
		if _, err := readAll(file, options); err != nil && model.CodeOf(err) == model.ErrInternal {
			t.Errorf("the error has no code: %v", err)
		}
	})
}

// Wherever a read of the file happens to stop, cut must choose a place where the scanner ends a record.
func FuzzCutAgreesWithScan(f *testing.F) {
	for style := range Styles {
		f.Add("a,\"b\n\"\"c\"\r\n5\" x, \"y\r\"\rz\n", uint8(style))
		f.Add("a\\\nb,\"c\\\"\n\\\\\"\r\nd\\\\\ne\n", uint8(style))
	}
	f.Fuzz(func(t *testing.T, text string, style uint8) {
		options := Options{Style: Styles[int(style)%len(Styles)]}
		s := scanner{syntax: options.syntax(','), text: text[:min(len(text), 300)]}
		ends := []int{0}
		for s.more() {
			if s.scan() != nil {
				return
			}
			ends = append(ends, s.offset)
		}
		for stop := range len(s.text) + 1 {
			if cut := s.cut(s.text[:stop]); !slices.Contains(ends, cut) {
				t.Fatalf("%q is cut at %d, and records end at %v", s.text[:stop], cut, ends)
			}
		}
	})
}

func FuzzWrittenValuesReadBack(f *testing.F) {
	f.Add("'=1", "a\r\n\"b\"")
	f.Add("\u00a0", "\u00a0")
	f.Fuzz(func(t *testing.T, key, value string) {
		writer := Writer{Delimiter: ','}
		file, err := writer.Append([]byte("_key,v\n"), []model.Value{{Kind: model.KindText, Text: key}, {Kind: model.KindText, Text: value}})
		if err != nil || key == "" || value == "" {
			return
		}
		if got, err := readAll(string(file), Options{}); err != nil || !slices.Equal(got, []string{key, value}) {
			t.Errorf("%q read as %q, %v", file, got, err)
		}
	})
}
