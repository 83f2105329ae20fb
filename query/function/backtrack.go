package function

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/column"
)

// A query tries one pattern on millions of short texts, and regexp spends about 10 ns on each character. Most such texts are ASCII
// and match with little backtracking. So the pattern's program is first run here on bytes, where a repeat such as [^/]+ is one loop
// over a table. A budget of steps keeps the time in proportion to the text: once it is spent, regexp takes over.

const (
	mostBacktrackedBytes = 2 << 10 // which bounds the depth of the stack
	mostBacktrackedSteps = 256
	mostBounds           = 20 // a start and an end, for the match and for each of nine groups
)

// pattern is a regular expression. It is safe for concurrent use.
type pattern struct {
	*regexp.Regexp
	steps    []step // nil if the pattern is too large to backtrack
	start    uint32
	anchored bool
	prefix   string // of every match
}

// step is an instruction of the program.
type step struct {
	syntax.Inst
	takes *[256]bool // the characters that it consumes, or that it repeats if it is an InstAlt; nil for any other
	skips bool       // it repeats every character
}

func newPattern(source string) (*pattern, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	parsed, _ := syntax.Parse(source, syntax.Perl) // regexp has just done the same
	program, err := syntax.Compile(parsed.Simplify())
	p := &pattern{Regexp: re}
	if err != nil || len(program.Inst) > mostBacktrackedSteps || program.NumCap > mostBounds {
		return p, err
	}
	p.steps, p.start = make([]step, len(program.Inst)), uint32(program.Start)
	p.anchored = program.StartCond()&syntax.EmptyBeginText != 0
	p.prefix, _ = program.Prefix()
	for i, inst := range program.Inst {
		if p.steps[i].Inst = inst; inst.Op >= syntax.InstRune {
			p.steps[i].takes = new([256]bool)
			for c := range rune(utf8.RuneSelf) {
				p.steps[i].takes[c] = inst.MatchRune(c)
			}
		}
	}
	for i := range p.steps {
		if s := &p.steps[i]; s.Op == syntax.InstAlt && p.steps[s.Out].Op >= syntax.InstRune && p.steps[s.Out].Out == uint32(i) {
			s.takes, s.skips = p.steps[s.Out].takes, p.steps[s.Out].Op == syntax.InstRuneAny
		}
	}
	return p, nil
}

// first is FindStringSubmatchIndex. Its result may lie in room.
func (p *pattern) first(text string, room *[mostBounds]int) []int {
	if p.steps == nil || len(text) > mostBacktrackedBytes || !column.IsASCII(text) {
		return p.FindStringSubmatchIndex(text)
	}
	s := search{steps: p.steps, text: text, bounds: room[:2*p.NumSubexp()+2], budget: 8*len(text) + 2*len(p.steps)}
	for i := range s.bounds {
		s.bounds[i] = -1
	}
	for at := 0; at <= len(text) && (at == 0 || !p.anchored); at++ {
		if p.prefix != "" {
			ahead := strings.Index(text[at:], p.prefix)
			if at += ahead; ahead < 0 {
				break
			}
		}
		if s.from(p.start, at) {
			s.bounds[0] = at
			return s.bounds
		}
		if s.budget < 0 {
			return p.FindStringSubmatchIndex(text)
		}
	}
	return nil
}

// search is one try of a pattern on a text.
type search struct {
	steps  []step
	text   string
	bounds []int
	budget int // once it is negative, every way fails
}

// from reports whether the program matches from a step and a place in the text on. It tries the preferred way first.
func (s *search) from(next uint32, at int) bool {
	for s.budget--; s.budget >= 0; s.budget-- {
		step := &s.steps[next]
		switch next = step.Out; step.Op {
		case syntax.InstFail:
			return false
		case syntax.InstMatch:
			s.bounds[1] = at
			return true
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			if step.takes == nil && s.from(next, at) || step.takes != nil && s.repeat(step, at) {
				return true
			}
			next = step.Arg
		case syntax.InstCapture:
			before := s.bounds[step.Arg]
			if s.bounds[step.Arg] = at; s.from(next, at) {
				return true
			}
			s.bounds[step.Arg] = before
			return false
		case syntax.InstEmptyWidth:
			if !step.MatchEmptyWidth(s.runeAt(at-1), s.runeAt(at)) {
				return false
			}
		default:
			if at == len(s.text) || !step.takes[s.text[at]] {
				return false
			}
			at++
		}
	}
	return false
}

// repeat tries what follows a greedy repeat after as many characters as it can take, and then after fewer, down to one.
func (s *search) repeat(step *step, start int) bool {
	end, text, takes := start, s.text, step.takes
	if step.skips {
		end = len(text)
	}
	for end < len(text) && takes[text[end]] {
		end++
	}
	for ; end > start && s.budget >= 0; end-- {
		if s.from(step.Arg, end) {
			return true
		}
	}
	return false
}

// runeAt returns -1 beyond either end of the text.
func (s *search) runeAt(at int) rune {
	if at < 0 || at == len(s.text) {
		return -1
	}
	return rune(s.text[at])
}
