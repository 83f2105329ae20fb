package filter

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"rsc.io/binaryregexp"
	"rsc.io/binaryregexp/syntax"

	"github.com/tartandb/tartan/model"
)

// pattern is an RE2 expression over bytes that must match its whole subject.
type pattern struct {
	source string
	tree   *syntax.Regexp // nil when source is plain text, which needs no parser
}

func parsePattern(source string) (pattern, error) {
	if regexp.QuoteMeta(source) == source {
		return pattern{source: source}, nil
	}
	source = goSyntax(source)
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, badPattern(err)
	}
	return pattern{source: source, tree: tree}, nil
}

// patternToken finds what decides the meaning of a \C: quoted text, an escape, or a character class.
var patternToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]`)

// goSyntax rewrites a pattern from RE2's Latin-1 mode, where each byte is a character and \C is any byte.
func goSyntax(source string) string {
	text := make([]byte, 0, len(source))
	for i := range len(source) {
		text = utf8.AppendRune(text, rune(source[i]))
	}
	return patternToken.ReplaceAllStringFunc(string(text), func(token string) string {
		switch {
		case token == `\C`:
			return `(?s:.)`
		case strings.HasPrefix(token, `\Q`) && !strings.HasSuffix(token, `\E`):
			return token + `\E`
		}
		return token
	})
}

// steps is about the number of instructions that the pattern compiles to.
func (p pattern) steps() int {
	if p.tree == nil {
		return 0
	}
	return treeSteps(p.tree)
}

func treeSteps(tree *syntax.Regexp) int {
	steps := 1
	if tree.Op == syntax.OpLiteral {
		steps = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		steps += treeSteps(sub)
	}
	if tree.Op == syntax.OpRepeat {
		steps *= max(tree.Min, tree.Max, 1)
	}
	return min(steps, MaxPatternSteps+1)
}

// subjects returns sorted, disjoint ranges that hold every match, and whether they hold nothing else.
func (p pattern) subjects() (ranges []model.Range, exact bool) {
	if p.tree == nil {
		return []model.Range{model.Only(p.source)}, true
	}
	found := stemsOf(p.tree)
	for _, s := range found.stems {
		if s.open {
			ranges = append(ranges, model.Prefix(s.text))
		} else {
			ranges = append(ranges, model.Only(s.text))
		}
	}
	return model.MergeRanges(ranges), !found.loose
}

// literals returns text that every match ends with, and the longest other text that every match holds.
func (p pattern) literals() (suffix, inner string) {
	if p.tree.Op != syntax.OpConcat {
		return "", ""
	}
	for i, factor := range p.tree.Sub {
		if factor.Op != syntax.OpLiteral {
			continue
		}
		switch found := literalStems(factor); {
		case found.loose || len(found.stems) == 0:
		case i == len(p.tree.Sub)-1:
			suffix = found.stems[0].text
		case len(found.stems[0].text) > len(inner):
			inner = found.stems[0].text
		}
	}
	return suffix, inner
}

// matcher returns the pattern's test, for one goroutine. It runs no automaton where comparing bytes is enough.
func matcher(source string) (func(subject string) bool, error) {
	p, err := parsePattern(source)
	if err != nil {
		return nil, err
	}
	if p.tree == nil {
		return func(subject string) bool { return subject == source }, nil
	}
	ranges, exact := p.subjects()
	if exact {
		return func(subject string) bool { return inRanges(ranges, subject) }, nil
	}
	suffix, inner := p.literals()
	plain, err := binaryregexp.Compile(`\A(?:` + p.source + `)\z`)
	if err != nil {
		return nil, badPattern(err)
	}
	// Filling in a table pays only over many bytes, and a read of one row has few.
	const warmUpBytes = 4 << 10
	var table *automaton
	seen := 0
	return func(subject string) bool {
		if !strings.HasSuffix(subject, suffix) || !inRanges(ranges, subject) || !strings.Contains(subject, inner) {
			return false
		}
		if table == nil {
			if seen += len(subject) + 1; seen < warmUpBytes {
				return plain.MatchString(subject)
			}
			table = newAutomaton(p)
		}
		matches, decided := table.match(subject)
		return matches || (!decided && plain.MatchString(subject))
	}, nil
}

func badPattern(err error) error {
	return model.ErrInvalid.Errorf("bad pattern in filter: %s", model.Quote(err.Error()))
}
