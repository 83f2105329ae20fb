// Package result holds rows of a result between the workers that compute them and the caller: their compact form, which
// is the same in memory and on the network, their order, and their delivery.
package result

import (
	"errors"
	"fmt"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// An encoded row is a kind and a text for each output. An output that fails has the kind failedField and the error as
// its text. It is raised only if the row is delivered, so a row that LIMIT cuts off cannot fail a query.
const failedField = 0xff

var errMalformed = errors.New("malformed result row")

// Raise turns a failure of the current row into an error.
type Raise func(failure value.Value) error

// AppendRow computes and encodes the outputs of a row.
func AppendRow(dst []byte, p *plan.Plan, row plan.Row, raise Raise) []byte {
	start := len(dst)
	for _, output := range p.Outputs {
		switch v := output.Eval(row); {
		case v.Failed():
			dst = codec.AppendText(append(dst, failedField), raise(v).Error())
		case len(dst)-start+v.Size() > model.MaxRowBytes:
			dst = codec.AppendText(append(dst, failedField), fmt.Sprintf("a row of the result is over the limit of %d bytes", model.MaxRowBytes))
		default:
			field := v.Export()
			dst = codec.AppendText(append(dst, byte(field.Kind)), field.Text)
		}
	}
	return dst
}

// readRow fills fields with the next row. It returns the error of the first output that failed.
func readRow(r *codec.Reader, fields []model.Value) (failure error) {
	for i := range fields {
		kind, text := r.Byte(), r.Text()
		switch {
		case kind == failedField && failure == nil:
			failure = model.ErrInvalid.Errorf("%s", text)
		case kind != failedField && kind > byte(model.KindBool):
			r.Fail(errMalformed)
		}
		fields[i] = model.Value{Kind: model.ValueKind(kind), Text: text}
	}
	return failure
}

// CountRows returns the number of encoded rows.
func CountRows(rows string, p *plan.Plan) (count int64) {
	for r := codec.NewReader(rows); r.Len() > 0; count++ {
		r.Byte()
		r.Text()
	}
	return count / int64(max(len(p.Outputs), 1))
}
