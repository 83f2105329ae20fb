package value

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxPatternBytes bounds the work of matching one character against a pattern that has a _ in it.
const MaxPatternBytes = 4 << 10

// Pattern is a compiled pattern of LIKE, where % is any run of characters and _ is one character.
type Pattern struct {
	literals []string       // the text before, between and after the wildcards
	general  *regexp.Regexp // nil if every wildcard is %
}

// CompilePattern takes an escape of one character, which makes the next one literal, or none. It reports false if the
// pattern is past MaxPatternBytes, ends with its escape, or has a _ and is not UTF-8.
func CompilePattern(pattern, escape string) (*Pattern, bool) {
	if len(pattern) > MaxPatternBytes {
		return nil, false
	}
	var p Pattern
	var literal, wildcards []byte
	for ; pattern != ""; pattern = pattern[1:] {
		switch {
		case escape != "" && strings.HasPrefix(pattern, escape):
			if pattern = pattern[len(escape):]; pattern == "" {
				return nil, false
			}
		case pattern[0] == '%' || pattern[0] == '_':
			p.literals, wildcards = append(p.literals, string(literal)), append(wildcards, pattern[0])
			literal = literal[:0]
			continue
		}
		literal = append(literal, pattern[0])
	}
	p.literals = append(p.literals, string(literal))
	if !slices.Contains(wildcards, '_') {
		return &p, true
	}
	expression := []string{`(?s)^`, regexp.QuoteMeta(p.literals[0])}
	for i, wildcard := range wildcards {
		expression = append(expression, map[byte]string{'%': ".*", '_': "."}[wildcard], regexp.QuoteMeta(p.literals[i+1]))
	}
	var err error
	p.general, err = regexp.Compile(strings.Join(expression, "") + "$")
	return &p, err == nil
}

// ValidEscape reports whether escape is one character.
func ValidEscape(escape string) bool { return utf8.RuneCountInString(escape) == 1 }

// Prefix returns the bytes that every match starts with.
func (p *Pattern) Prefix() string { return p.literals[0] }

// OnlyPrefix reports whether all text that starts with Prefix matches.
func (p *Pattern) OnlyPrefix() bool {
	return p.general == nil && len(p.literals) == 2 && p.literals[1] == ""
}

// OnlyContains reports whether all text that contains Longest matches.
func (p *Pattern) OnlyContains() bool {
	return p.general == nil && len(p.literals) == 3 && p.literals[0] == "" && p.literals[2] == ""
}

// Longest returns the longest run of bytes that every match contains.
func (p *Pattern) Longest() string {
	return slices.MaxFunc(p.literals, func(a, b string) int { return len(a) - len(b) })
}

// Match reports whether the pattern covers all of text.
func (p *Pattern) Match(text string) bool {
	rest, found := strings.CutPrefix(text, p.literals[0])
	last := len(p.literals) - 1
	if !found || last == 0 {
		return found && rest == ""
	}
	if rest, found = strings.CutSuffix(rest, p.literals[last]); !found {
		return false
	}
	for _, literal := range p.literals[1:last] {
		if _, rest, found = strings.Cut(rest, literal); !found {
			return false
		}
	}
	return p.general == nil || p.general.MatchString(text)
}
