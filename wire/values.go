package wire

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Add appends values to the list.
func (v *Values) Add(values []model.Value) {
	for _, value := range values {
		v.Kinds = append(v.Kinds, byte(value.Kind))
		v.Texts = codec.AppendText(v.Texts, value.Text)
	}
}

// Model returns the list's values. They share its bytes, which must not change again.
func (v *Values) Model() ([]model.Value, error) {
	var values []model.Value
	r := codec.NewReader(codec.String(v.GetTexts()))
	if count := min(len(v.GetKinds()), r.Len()); count > 0 {
		values = make([]model.Value, 0, count)
	}
	for _, kind := range v.GetKinds() {
		text := r.Text()
		if r.Err() != nil {
			break
		}
		values = append(values, model.Value{Kind: model.ValueKind(kind), Text: text})
	}
	return values, r.Finish()
}
