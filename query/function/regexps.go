package function

import (
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

// Patterns have the syntax of RE2, whose matching takes time in proportion to the text.

func init() {
	for name, flags := range map[string]string{"~,regexp_like,regexp_matches": "", "~*": "i", "!~": "", "!~*": "i"} {
		define(name, boolean, text, text).prepared(0b10, func(args []value.Value) (Implementation, error) {
			return matcher(args[1].Text(), flags, name[0] == '!')
		})
	}
	define("regexp_like,regexp_matches", boolean, text, text, text).prepared(0b110, func(args []value.Value) (Implementation, error) {
		return matcher(args[1].Text(), args[2].Text(), false)
	})
	define("regexp_replace", text, text, text, text).prepared(0b110, replacer).mayFail()
	define("regexp_replace", text, text, text, text, text).prepared(0b1110, replacer).mayFail()
	define("regexp_substr", text, text, text).prepared(0b10, extractor(0, value.Null))
	define("substring", text, text, text).prepared(0b10, extractor(1, value.Null))
	define("regexp_extract", text, text, text).prepared(0b10, extractor(0, value.String("")))
	define("regexp_extract", text, text, text, integer).prepared(0b110, func(args []value.Value) (Implementation, error) {
		return extractor(int(max(clamp(args[2]), 0)), value.String(""))(args)
	})
}

func compile(source, flags string) (*pattern, error) {
	if len(source) > value.MaxPatternBytes {
		return nil, fmt.Errorf("a pattern has at most %d bytes", value.MaxPatternBytes)
	}
	if strings.Trim(flags, "gic") != "" {
		return nil, fmt.Errorf("the flags %s are not among g, i and c", model.Quote(flags))
	}
	if strings.LastIndex(flags, "i") > strings.LastIndex(flags, "c") {
		source = "(?i)" + source
	}
	return newPattern("(?s)" + source) // as in PostgreSQL, a dot matches a line break
}

func matcher(source, flags string, negated bool) (Implementation, error) {
	re, err := compile(source, flags)
	return Implementation{Apply: func(a, _, _ value.Value) value.Value {
		return value.Bool((re.first(a.Text(), new([mostBounds]int)) != nil) != negated)
	}}, err
}

// extractor returns a group of the first match, or its last if it has fewer.
func extractor(group int, otherwise value.Value) func(args []value.Value) (Implementation, error) {
	return func(args []value.Value) (Implementation, error) {
		re, err := compile(args[1].Text(), "")
		return Implementation{Apply: func(a, _, _ value.Value) value.Value {
			at := 2 * min(group, re.NumSubexp())
			if match := re.first(a.Text(), new([mostBounds]int)); match != nil && match[at] >= 0 {
				return value.String(a.Text()[match[at]:match[at+1]])
			}
			return otherwise
		}}, err
	}
}

// replacement is what replaces a match: texts, each followed by a group of the match or, if that is negative, by nothing.
type replacement []replacementPart

type replacementPart struct {
	text  string
	group int
}

// parseReplacement reads PostgreSQL's references: \& for the whole match, \1 to \9 for its groups, and \\ for a backslash.
func parseReplacement(source string) (t replacement) {
	for source != "" {
		text, rest, _ := strings.Cut(source, `\`)
		group := -1
		if rest != "" {
			group = strings.IndexByte("&123456789", rest[0])
		}
		switch {
		case group >= 0:
			rest = rest[1:]
		case len(text) < len(source):
			text, rest = source[:len(text)+1], strings.TrimPrefix(rest, `\`)
		}
		t, source = append(t, replacementPart{text, group}), rest
	}
	return t
}

// expand appends the pieces that replace a match in s.
func (t replacement) expand(pieces []string, s string, match []int) []string {
	for _, part := range t {
		if part.text != "" {
			pieces = append(pieces, part.text)
		}
		if at := 2 * part.group; at >= 0 && at < len(match) && match[at] >= 0 {
			pieces = append(pieces, s[match[at]:match[at+1]])
		}
	}
	return pieces
}

func replacer(args []value.Value) (Implementation, error) {
	flags, replacement := "", parseReplacement(args[2].Text())
	if len(args) > 3 {
		flags = args[3].Text()
	}
	re, err := compile(args[1].Text(), flags)
	global := strings.Contains(flags, "g")
	return Implementation{Apply: func(a, _, _ value.Value) value.Value {
		s := a.Text()
		matches := [][]int{re.first(s, new([mostBounds]int))}
		if matches[0] == nil {
			return a
		} else if global {
			matches = re.FindAllStringSubmatchIndex(s, -1)
		}
		var replaced strings.Builder
		pieces, done := make([]string, 0, 8), 0
		for i, match := range matches {
			pieces, done = replacement.expand(append(pieces[:0], s[done:match[0]]), s, match), match[1]
			if i == len(matches)-1 {
				pieces = append(pieces, s[done:])
			}
			for _, piece := range pieces {
				if replaced.Len()+len(piece) > model.MaxValueBytes {
					return tooLong
				}
				replaced.WriteString(piece)
			}
		}
		return value.String(replaced.String())
	}}, err
}
