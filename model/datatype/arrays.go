package datatype

import (
	"strconv"
	"strings"
)

// An array is a value that SQL computes, and never the type of a column. It has one dimension, and is held and returned in
// PostgreSQL's text form, such as {1,2,NULL} or {a,"b c"}. A prefix such as [0:1]= gives it a first subscript other than 1.

// Array returns the type of an array of t.
func (t Type) Array() Type { return t + "[]" }

// Element returns the type of an array's items, and reports whether t is an array. Otherwise it returns t.
func (t Type) Element() (element Type, isArray bool) {
	name, isArray := strings.CutSuffix(string(t), "[]")
	return Type(name), isArray
}

// Item is an item of an array.
type Item struct {
	Text string
	Null bool
}

const blanks = " \t\n\r\v\f"

var itemEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// String returns the item as it stands in an array.
func (i Item) String() string {
	switch {
	case i.Null:
		return "NULL"
	case i.Text == "" || strings.EqualFold(i.Text, "null") || strings.ContainsAny(i.Text, `{},"\`+blanks):
		return `"` + itemEscapes.Replace(i.Text) + `"`
	}
	return i.Text
}

// FormatArray returns the text of an array.
func FormatArray(items []Item) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// ParseArray returns the items of an array, and the subscript of the first.
func ParseArray(text string) (items []Item, first int64, ok bool) {
	first, text = 1, strings.Trim(text, blanks)
	if bounds, found := strings.CutPrefix(text, "["); found {
		lower, _, _ := strings.Cut(bounds, ":")
		var err error
		if first, err = strconv.ParseInt(lower, 10, 32); err != nil {
			return nil, 0, false
		}
		_, text, _ = strings.Cut(bounds, "]=")
	}
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return nil, 0, false
	}
	rest := strings.TrimLeft(text[1:len(text)-1], blanks)
	for more := rest != ""; more; {
		var item Item
		if item, rest, ok = cutItem(strings.TrimLeft(rest, blanks)); !ok {
			return nil, 0, false
		}
		items = append(items, item)
		rest, more = strings.CutPrefix(strings.TrimLeft(rest, blanks), ",")
	}
	return items, first, rest == ""
}

func cutItem(text string) (item Item, rest string, ok bool) {
	text, quoted := strings.CutPrefix(text, `"`)
	if !quoted {
		end := strings.IndexByte(text, ',')
		if end < 0 {
			end = len(text)
		}
		bare := strings.TrimRight(text[:end], blanks)
		return Item{Text: bare, Null: strings.EqualFold(bare, "null")}, text[end:], bare != "" && !strings.ContainsAny(bare, `{}"\`)
	}
	var unquoted []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			return Item{Text: string(unquoted)}, text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return Item{}, "", false
}
