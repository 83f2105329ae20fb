package function

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

func init() {
	for _, step := range []value.Type{text, integer} {
		define("->", value.JSON, value.JSON, step).as2(member).mayFail()
		define("->>", text, value.JSON, step).as2(func(document, step value.Value) value.Value {
			return scalarText(member(document, step))
		}).mayFail()
	}
	follow := func(document, path value.Value) value.Value {
		steps, _, ok := datatype.ParseArray(path.Text())
		if !ok {
			return notAnArray
		}
		for i := 0; i < len(steps) && document.Kind() == value.KindText; i++ {
			step := value.String(steps[i].Text)
			if position, err := strconv.ParseInt(steps[i].Text, 10, 32); steps[i].Null {
				return value.Null
			} else if err == nil && strings.HasPrefix(strings.TrimSpace(document.Text()), "[") {
				step = value.Int(position)
			}
			document = member(document, step)
		}
		return document
	}
	define("#>", value.JSON, value.JSON, text).as2(follow).mayFail()
	define("#>>", text, value.JSON, text).as2(func(document, path value.Value) value.Value {
		return scalarText(follow(value.String(strings.TrimSpace(document.Text())), path))
	}).mayFail()
	define("json string", text, text).as1(func(v value.Value) value.Value {
		quoted, err := jsontext.AppendQuote(nil, v.Text())
		if err != nil {
			return value.Misfit(text, v.Text())
		}
		return value.String(string(quoted))
	}).mayFail()
	define("json_array_length,jsonb_array_length", integer, value.JSON).as1(func(document value.Value) value.Value {
		kind, _, values, ok := contents(document.Text())
		if !ok || kind != '[' {
			return value.Failure("needs a JSON array")
		}
		return value.Int(int64(len(values)))
	}).mayFail()
}

// contents returns the names and values in an object, or the values in an array. Any other document has none.
func contents(document string) (kind jsontext.Kind, names, values []string, ok bool) {
	d := jsontext.NewDecoder(strings.NewReader(document), jsontext.AllowDuplicateNames(true))
	first, err := d.ReadToken()
	kind = first.Kind()
	for err == nil && d.StackDepth() > 0 {
		if next := d.PeekKind(); next == '}' || next == ']' {
			_, err = d.ReadToken()
			continue
		}
		if kind == '{' {
			name, _ := d.ReadToken() // the next read repeats its error
			names = append(names, name.String())
		}
		var raw jsontext.Value
		if raw, err = d.ReadValue(); err == nil {
			end := int(d.InputOffset())
			values = append(values, document[end-len(raw):end])
		}
	}
	return kind, names, values, err == nil && strings.TrimSpace(document[d.InputOffset():]) == ""
}

// member takes a name, or a position that counts from 0 or back from -1. Of two members with one name, the last wins.
func member(document, step value.Value) value.Value {
	kind, names, values, ok := contents(document.Text())
	if !ok {
		return value.Misfit(value.JSON, document.Text())
	}
	at := -1
	if step.Kind() == value.KindNumber && kind == '[' {
		if at = int(clamp(step)); at < 0 {
			at += len(values)
		}
	}
	for i, name := range names {
		if step.Kind() == value.KindText && name == step.Text() {
			at = i
		}
	}
	if at < 0 || at >= len(values) {
		return value.Null
	}
	return value.String(values[at])
}

// scalarText takes the quotes off a JSON string, and reads JSON's null as NULL.
func scalarText(v value.Value) value.Value {
	switch {
	case v.Kind() != value.KindText:
		return v
	case v.Text() == "null":
		return value.Null
	case !strings.HasPrefix(v.Text(), `"`):
		return v
	}
	unquoted, _ := jsontext.AppendUnquote(nil, v.Text()) // the decoder has checked it
	return value.String(string(unquoted))
}
