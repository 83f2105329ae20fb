package shape

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// MaxParams is the most parameters that a query may have.
const MaxParams = 100_000

// Query reads {"sql":"...","params":[...]}.
func (d *Decoder) Query(data []byte) (query model.Query, err error) {
	err = d.document(data, func() error {
		return d.object(`an object like {"sql":"SELECT count(*) FROM users"}`, func(name string) (err error) {
			switch name {
			case "sql":
				query.SQL, err = d.string()
			case "params":
				err = d.array("a list of parameters", func() error { return d.param(&query) })
			default:
				err = unknownField(name)
			}
			return err
		})
	})
	if err == nil && query.SQL == "" {
		err = model.ErrInvalid.Errorf(`a query needs the field "sql"`)
	}
	return query, err
}

func (d *Decoder) param(query *model.Query) (err error) {
	if len(query.Params) == MaxParams {
		return model.ErrTooLarge.Errorf("the query is over the limit of %d parameters", MaxParams)
	}
	value := model.Value{Kind: model.KindText}
	switch d.tokens.PeekKind() {
	case 'n':
		query.Params = append(query.Params, model.Value{})
		return d.expect('n', "null")
	case '0':
		value.Kind = model.KindNumber
	case 't', 'f':
		value.Kind = model.KindBool
	}
	value.Text, err = d.bytes()
	query.Params = append(query.Params, value)
	return err
}

// AppendValue appends a field of a query's result.
func (e Encoding) AppendValue(dst []byte, value model.Value) []byte {
	switch value.Kind {
	case model.KindNull:
		return append(dst, "null"...)
	case model.KindText:
		return e.AppendBytes(dst, value.Text)
	}
	return append(dst, value.Text...)
}

// ResultEncoder writes a query's result as {"columns":[...],"types":[...],"rows":[[...]],"stats":{...}}, as its
// batches arrive.
type ResultEncoder struct {
	Encoding Encoding

	begun, hasRows bool
}

// Append appends a batch. The first also opens the object.
func (e *ResultEncoder) Append(dst []byte, batch model.QueryBatch) []byte {
	if !e.begun {
		e.begun = true
		dst = appendList(append(dst, `{"columns":`...), batch.Columns, Text.AppendBytes)
		dst = appendList(append(dst, `,"types":`...), batch.Types, func(dst []byte, t datatype.Type) []byte { return AppendText(dst, string(t)) })
		dst = append(dst, `,"rows":[`...)
	}
	for _, row := range batch.Rows {
		if e.hasRows {
			dst = append(dst, ',')
		}
		e.hasRows = true
		dst = appendList(dst, row, e.Encoding.AppendValue)
	}
	return dst
}

// Finish closes the object after the last batch.
func (e *ResultEncoder) Finish(dst []byte, stats model.QueryStats) []byte {
	return append(Append(append(dst, `],"stats":`...), stats), '}')
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}
