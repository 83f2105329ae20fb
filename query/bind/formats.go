package bind

import (
	"strings"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// inQuotes doubles each quote inside the text.
func (b *binder) inQuotes(t term, quote string, span value.Span) term {
	mark := literal(quote, span)
	return b.apply("||", span, b.apply("||", span, mark, b.apply("replace", span, t, mark, literal(quote+quote, span))), mark)
}

// quotedName is quote_ident, which adds quotes only where a name needs them.
func (b *binder) quotedName(t term, span value.Span) term {
	plain := b.apply("~", span, t, literal("^[a-z_][a-z0-9_]*$", span))
	reserved := b.apply("~", span, t, literal("^("+strings.Join(syntax.Keywords(), "|")+")$", span))
	quoted := b.inQuotes(t, `"`, span)
	return b.choice([]*expr.Expr{b.truth(reserved), b.truth(plain)}, []term{quoted, t.as(value.Text), quoted}, span)
}

// format fills a constant template, in which %s stands for text, %I for a name and %L for a literal.
func (b *binder) format(span value.Span, args []term) term {
	template := args[0].as(value.Text)
	if template.Op != expr.Const {
		return b.fail(span, "the template of format must be a constant or a parameter")
	} else if template.Value.IsNull() {
		return template
	}
	var parts []term
	for rest, values := template.Value.Text(), args[1:]; ; rest = rest[1:] {
		before, after, found := strings.Cut(rest, "%")
		switch parts, rest = append(parts, literal(before, span)), after; {
		case !found:
			return b.concat(span, parts)
		case strings.HasPrefix(rest, "%"):
			parts = append(parts, literal("%", span))
			continue
		case rest == "" || !strings.Contains("sIL", rest[:1]) || len(values) == 0:
			return b.failAs(syntax.DataException, span, "format takes %%s, %%I, %%L and %%%%, and a value for each but the last")
		case rest[0] == 'I':
			parts = append(parts, b.quotedName(values[0], span))
		case rest[0] == 'L':
			parts = append(parts, b.coalesce([]term{b.inQuotes(values[0], "'", span), literal("NULL", span)}, span))
		default:
			parts = append(parts, values[0])
		}
		values = values[1:]
	}
}

// jsonObject takes names, each followed by its value.
func (b *binder) jsonObject(span value.Span, args []term) term {
	if len(args)%2 == 1 {
		return b.fail(span, "json_build_object takes a value after each name")
	}
	parts := []term{literal("{", span)}
	for i, t := range args {
		text := term{Expr: expr.Converted(t.typed().Expr, value.Text)}
		quoted := b.apply("json string", span, text)
		switch {
		case t.isArray():
			return b.failAs(syntax.FeatureNotSupported, t.Span, "json_build_object takes no array")
		case i%2 == 0 || (t.Type != value.JSON && t.Type != value.Boolean && !t.Type.IsNumeric()):
			text = quoted
		case t.Type == value.Float:
			text = b.choice([]*expr.Expr{b.truth(b.apply("isfinite", span, t))}, []term{text, quoted}, span)
		}
		if i > 0 {
			parts = append(parts, literal([]string{", ", " : "}[i%2], span))
		}
		parts = append(parts, b.coalesce([]term{text, literal([]string{`"null"`, "null"}[i%2], span)}, span))
	}
	return b.concat(span, append(parts, literal("}", span))).as(value.JSON)
}
