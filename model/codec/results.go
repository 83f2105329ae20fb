package codec

import (
	"context"

	"github.com/tartandb/tartan/model"
)

// The flags of a result.
const (
	resultMatched = 1 << iota
	resultError
	resultCells
	resultFlags = 1<<iota - 1
)

// AppendResults appends the results of a batch of writes. Errors keep their code and text.
func AppendResults(dst []byte, results []model.WriteResult) []byte {
	var h history
	dst = appendCount(dst, len(results))
	for i := range results {
		result := &results[i]
		dst = append(dst, flag(result.Matched, resultMatched)|flag(result.Err != nil, resultError)|
			flag(len(result.Cells) > 0, resultCells))
		if result.Err != nil {
			dst = AppendError(dst, result.Err)
		}
		if len(result.Cells) > 0 {
			dst = h.appendCells(dst, result.Cells)
		}
	}
	return dst
}

// DecodeResults reads what AppendResults wrote.
func DecodeResults(data string) ([]model.WriteResult, error) {
	var h history
	r := NewReader(data)
	count := r.Count()
	results := make([]model.WriteResult, 0, min(count, trustedCount))
	for ; count > 0 && r.Err() == nil; count-- {
		flags := r.flags(resultFlags)
		result := model.WriteResult{Matched: flags&resultMatched != 0}
		if flags&resultError != 0 {
			result.Err = ReadError(r)
		}
		if flags&resultCells != 0 {
			result.Cells = h.readCells(r, nil)
		}
		results = append(results, result)
	}
	if err := r.Finish(); err != nil {
		return nil, err
	}
	return results, nil
}

// AppendError appends the code and the text of err, which must not be nil.
func AppendError(dst []byte, err error) []byte {
	return AppendText(AppendText(dst, string(model.CodeOf(err))), err.Error())
}

// ReadError returns the error that AppendError wrote. A failure to read it is in r.Err.
func ReadError(r *Reader) error { return NewError(model.Code(r.Text()), r.Text()) }

// NewError rebuilds an error from its code and text. If it began as a context's error, errors.Is still says so.
func NewError(code model.Code, text string) error {
	switch code {
	case model.ErrCanceled:
		return code.Errorf("%s%.0w", text, context.Canceled)
	case model.ErrDeadlineExceeded:
		return code.Errorf("%s%.0w", text, context.DeadlineExceeded)
	}
	return code.Errorf("%s", text)
}
