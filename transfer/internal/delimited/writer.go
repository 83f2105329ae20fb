package delimited

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
)

// Writer formats records, each ended by LF.
type Writer struct {
	Delimiter byte
	Verbatim  bool // text that a spreadsheet would run as a formula gets no guarding apostrophe
}

// AppendHeader appends the record of column names.
func (w Writer) AppendHeader(dst []byte, names []string) ([]byte, error) {
	values := make([]model.Value, len(names))
	for i, name := range names {
		values[i] = model.Value{Kind: model.KindText, Text: name}
	}
	return w.Append(dst, values)
}

// Append appends a record. NULL is an empty field.
func (w Writer) Append(dst []byte, values []model.Value) ([]byte, error) {
	for i, value := range values {
		if i > 0 {
			dst = append(dst, w.Delimiter)
		}
		text := value.Text
		if !w.Verbatim && text != "-Infinity" && needsGuard(text) { // which is a number, and can run nothing
			text = "'" + text
		}
		quote, ascii := inspect(text)
		if !ascii && !utf8.ValidString(text) {
			return nil, model.ErrInvalid.Errorf("%s is not UTF-8 text, which CSV and TSV need; use JSON or Parquet", model.Quote(text))
		}
		// A lone empty field would be a blank line, which readers skip.
		if quote || (text == "" && (value.Kind != model.KindNull || len(values) == 1)) {
			dst = append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
		} else {
			dst = append(dst, text...)
		}
	}
	return append(dst, '\n'), nil
}

// inspect reports whether text must be quoted, which it must if any common delimiter would split it.
func inspect(text string) (quote, ascii bool) {
	var all byte
	for i := range len(text) {
		c := text[i]
		all |= c
		quote = quote || c == ',' || c == ';' || c == '"' || c < ' '
	}
	return quote || text != strings.TrimSpace(text), all < utf8.RuneSelf
}

var signedNumber = regexp.MustCompile(`^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$`)

// needsGuard reports whether a spreadsheet might run text as a formula, or would once its leading apostrophes were gone.
// Guarding the second kind too is what lets an import undo the guard exactly.
func needsGuard(text string) bool {
	if text == "" || ('0' <= text[0] && text[0] <= '9') {
		return false
	}
	if (text[0] == '-' || text[0] == '+') && isNumber(text) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '\'' || unicode.IsSpace(r) || unicode.IsControl(r)
	}))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

func isNumber(signed string) bool {
	digits := signed[1:]
	return (digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })) ||
		signedNumber.MatchString(signed)
}
