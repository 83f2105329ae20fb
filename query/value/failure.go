package value

import (
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// Span is the bytes of a statement from Start up to End.
type Span struct{ Start, End int }

// In returns the text of the span, cut short if it is long.
func (s Span) In(sql string) string {
	const shown = 200
	text := sql[min(s.Start, s.End, len(sql)):min(s.End, len(sql))]
	if len(text) > shown {
		return text[:shown] + "..."
	}
	return text
}

// Failures are cheap to make, since most are in rows that a condition rules out.

// Misfit returns the failure of text that cannot be read as a type.
func Misfit(wanted Type, text string) Value {
	return Value{kind: KindFailure, scale: int32(wanted), text: text}
}

// Failure returns any other failure. Its reason follows the text of the expression, as in "is out of range".
func Failure(reason string) Value { return Misfit(Unknown, reason) }

// Failed reports whether v is a failure.
func (v Value) Failed() bool { return v.kind == KindFailure }

// IsMisfit reports whether v came from Misfit.
func (v Value) IsMisfit() bool { return v.kind == KindFailure && Type(v.scale) != Unknown }

// At notes which expression a failure is about. The first note stays.
func (v Value) At(site Span) Value {
	if v.kind == KindFailure && v.small == 0 {
		v.small = int64(site.Start)<<32 | int64(site.End)
	}
	return v
}

// Site returns what At noted in a failure.
func (v Value) Site() Span { return Span{Start: int(uint64(v.small) >> 32), End: int(uint32(v.small))} }

var expectations = [...]string{
	Text: "UTF-8 text without zero bytes", Integer: "an integer", Decimal: "a number", Float: "a number", Boolean: "true or false", Date: "a date",
	Timestamp: "a timestamp", Interval: "an interval", JSON: "JSON", Counter: "a counter of 8 bytes",
}

// Explain words a failure of an expression in a statement.
func (v Value) Explain(sql string) string { return v.ExplainAs(v.Site().In(sql)) }

// ExplainAs words a failure of the expression that is written as site.
func (v Value) ExplainAs(site string) string {
	wanted := Type(v.scale)
	if wanted == Unknown {
		return site + " " + v.text
	}
	problem := fmt.Sprintf("%s is %s, which is not %s", site, model.Quote(v.text), expectations[wanted])
	constant := strings.HasPrefix(site, "'") || strings.HasPrefix(site, "$") || site == "?"
	if constant {
		problem = fmt.Sprintf("%s is not %s", model.Quote(v.text), expectations[wanted])
	}
	switch {
	case (wanted == Date || wanted == Timestamp) && datatype.LooksLikeDate(v.text):
		return fmt.Sprintf("%s that can be read in only one way; give its format, as in to_%s(%s, 'MM/DD/YYYY')",
			problem, wanted, site)
	case constant || wanted == Counter:
		return problem
	case wanted == Text:
		return problem + fmt.Sprintf("; CAST(%s AS BYTES) reads any value", site)
	}
	problem += fmt.Sprintf("; TRY_CAST(%s AS %s) reads such values as NULL", site, strings.ToUpper(wanted.String()))
	if v.text != "" && datatype.Classify(v.text) == datatype.ClassPlaceholder {
		problem += fmt.Sprintf(", and an import with --null %s leaves them out", strings.NewReplacer(`\N`, `'\N'`, "?", "'?'", "#N/A", "'#N/A'").Replace(v.text))
	}
	return problem
}
