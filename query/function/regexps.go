package function

import (
	"fmt"
	"regexp"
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

func compile(pattern, flags string) (*regexp.Regexp, error) {
	if len(pattern) > value.MaxPatternBytes {
		return nil, fmt.Errorf("a pattern has at most %d bytes", value.MaxPatternBytes)
	}
	if strings.Trim(flags, "gic") != "" {
		return nil, fmt.Errorf("the flags %s are not among g, i and c", model.Quote(flags))
	}
	if strings.LastIndex(flags, "i") > strings.LastIndex(flags, "c") {
		pattern = "(?i)" + pattern
	}
	return regexp.Compile("(?s)" + pattern) // as in PostgreSQL, a dot matches a line break
}

func matcher(pattern, flags string, negated bool) (Implementation, error) {
	re, err := compile(pattern, flags)
	return Implementation{Apply: func(a, _, _ value.Value) value.Value { return value.Bool(re.MatchString(a.Text()) != negated) }}, err
}

// extractor returns a group of the first match, or its last if it has fewer.
func extractor(group int, otherwise value.Value) func(args []value.Value) (Implementation, error) {
	return func(args []value.Value) (Implementation, error) {
		re, err := compile(args[1].Text(), "")
		return Implementation{Apply: func(a, _, _ value.Value) value.Value {
			at := 2 * min(group, re.NumSubexp())
			if match := re.FindStringSubmatchIndex(a.Text()); match != nil && match[at] >= 0 {
				return value.String(a.Text()[match[at]:match[at+1]])
			}
			return otherwise
		}}, err
	}
}

// templateSyntax turns PostgreSQL's \1 and \& into the references that regexp expands.
var templateSyntax = strings.NewReplacer("$", "$$", `\\`, `\`, `\&`, "${0}", `\1`, "${1}", `\2`, "${2}", `\3`, "${3}", `\4`, "${4}",
	`\5`, "${5}", `\6`, "${6}", `\7`, "${7}", `\8`, "${8}", `\9`, "${9}")

func replacer(args []value.Value) (Implementation, error) {
	flags, template := "", templateSyntax.Replace(args[2].Text())
	if len(args) > 3 {
		flags = args[3].Text()
	}
	re, err := compile(args[1].Text(), flags)
	global, references := strings.Contains(flags, "g"), strings.Count(template, "${")
	return Implementation{Apply: func(a, _, _ value.Value) value.Value {
		s, most := a.Text(), 1
		if global {
			most = -1
		}
		var replaced []byte
		done := 0
		for _, match := range re.FindAllStringSubmatchIndex(s, most) {
			if len(replaced)+len(s)-done+len(template)+references*(match[1]-match[0]) > model.MaxValueBytes {
				return tooLong
			}
			replaced, done = re.ExpandString(append(replaced, s[done:match[0]]...), template, s, match), match[1]
		}
		return value.String(string(replaced) + s[done:])
	}}, err
}
