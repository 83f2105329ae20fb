package jsonlines

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

func FuzzOpen(f *testing.F) {
	f.Add("{\"a\":1,\"b\":[{\"c\": \"}\\\"\"}]}\r\n{\"a\":\"\\u00e9\"}")
	f.Add("[\n{\n\"a\": null\n},{}]")
	f.Add(`{"encoding":"base64","key":"/w==","cells":{"f":{"/g==":[{"timestamp":1,"value":""}]}}}`)
	ways := []Options{{}, {Records: "a"}, {Orient: Columns}, {Orient: Index, ReplaceSurrogates: true}}
	for padding := range ways {
		f.Add(`{"a":[{"b":NaN}],"c":{"0":"\u00e9"}}` + strings.Repeat(" ", padding))
	}
	f.Fuzz(func(t *testing.T, file string) {
		text, err := record.NewChunker(strings.NewReader(file), "")
		if err != nil {
			return
		}
		source, _, err := Open(text, ways[len(file)%len(ways)], new(record.Columns))
		if err != nil {
			return
		}
		err = source(func(batch record.Batch) error {
			return batch(func(r *record.Record) error {
				for _, field := range r.Fields {
					if field.Literal && !json.Valid([]byte(field.Text)) {
						t.Errorf("%q is not JSON", field.Text)
					}
				}
				return nil
			})
		})
		if err != nil && model.CodeOf(err) == model.ErrInternal {
			t.Errorf("the error has no code: %v", err)
		}
	})
}
