package value

import (
	"strings"
	"unicode/utf8"
)

// MaxPatternBytes bounds the work that each character of a text can cost.
const MaxPatternBytes = 4 << 10

// Pattern is a compiled pattern of LIKE, where % is any run of characters and _ is one character.
type Pattern struct {
	segments []segment // the parts before, between and after the % signs
}

// segment is literals with one character between each pair of them.
type segment []string

// CompilePattern takes an escape of one character, which makes the next one literal, or none. It reports false if the
// pattern is past MaxPatternBytes or ends with its escape.
func CompilePattern(pattern, escape string) (*Pattern, bool) {
	if len(pattern) > MaxPatternBytes {
		return nil, false
	}
	var p Pattern
	var current segment
	var literal []byte
	for ; pattern != ""; pattern = pattern[1:] {
		switch {
		case escape != "" && strings.HasPrefix(pattern, escape):
			if pattern = pattern[len(escape):]; pattern == "" {
				return nil, false
			}
		case pattern[0] == '%' || pattern[0] == '_':
			if current, literal = append(current, string(literal)), nil; pattern[0] == '%' {
				p.segments, current = append(p.segments, current), nil
			}
			continue
		}
		literal = append(literal, pattern[0])
	}
	p.segments = append(p.segments, append(current, string(literal)))
	return &p, true
}

// Prefix returns the bytes that every match starts with.
func (p *Pattern) Prefix() string { return p.segments[0][0] }

// OnlyPrefix reports whether all text that starts with Prefix matches.
func (p *Pattern) OnlyPrefix() bool {
	return len(p.segments) == 2 && len(p.segments[0]) == 1 && p.segments[1].empty()
}

// Longest returns the longest run of bytes that every match contains.
func (p *Pattern) Longest() (longest string) {
	for _, s := range p.segments {
		for _, literal := range s {
			if len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

// OnlyContains reports whether all text that contains Longest matches.
func (p *Pattern) OnlyContains() bool {
	return len(p.segments) == 3 && p.segments[0].empty() && len(p.segments[1]) == 1 && p.segments[2].empty()
}

// Match reports whether the pattern covers all of text. The earliest place for each segment is always the best.
func (p *Pattern) Match(text string) bool {
	rest, found := p.segments[0].cutPrefix(text)
	last := len(p.segments) - 1
	if last == 0 {
		return found && rest == ""
	}
	for i := 1; i < last && found; i++ {
		rest, found = p.segments[i].cutThrough(rest)
	}
	return found && p.segments[last].ends(rest)
}

func (s segment) empty() bool { return len(s) == 1 && s[0] == "" }

func (s segment) cutPrefix(text string) (rest string, found bool) {
	rest, found = strings.CutPrefix(text, s[0])
	for _, literal := range s[1:] {
		if !found || rest == "" {
			return "", false
		}
		_, size := utf8.DecodeRuneInString(rest)
		rest, found = strings.CutPrefix(rest[size:], literal)
	}
	return rest, found
}

// cutThrough returns what follows the first occurrence of the segment.
func (s segment) cutThrough(text string) (rest string, found bool) {
	for {
		at := strings.Index(text, s[0])
		if at < 0 {
			return "", false
		}
		if rest, found = s.cutPrefix(text[at:]); found || at == len(text) {
			return rest, found
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
}

func (s segment) ends(text string) bool {
	for i := len(s) - 1; ; i-- {
		rest, found := strings.CutSuffix(text, s[i])
		if !found || i == 0 || rest == "" {
			return found && i == 0
		}
		_, size := utf8.DecodeLastRuneInString(rest)
		text = rest[:len(rest)-size]
	}
}
