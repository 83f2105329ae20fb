package filter

import (
	"slices"

	"rsc.io/binaryregexp/syntax"
)

// These bound the work of listing a pattern's stems. Past one, the stems found so far are left open.
const (
	maxStems       = 4096
	maxStemBytes   = 64 << 10
	maxClassStems  = 16
	maxStemFactors = 32
)

// stem is a match of a pattern or, when open, the beginning of some.
type stem struct {
	text string
	open bool
}

// stemSet covers every match of a pattern. When loose, it covers other subjects too.
type stemSet struct {
	stems []stem
	loose bool
}

func unknownStems() stemSet { return stemSet{stems: []stem{{open: true}}, loose: true} }

func stemsOf(tree *syntax.Regexp) stemSet {
	switch tree.Op {
	case syntax.OpEmptyMatch:
		return stemSet{stems: []stem{{}}}
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine:
		return stemSet{stems: []stem{{}}, loose: true}
	case syntax.OpLiteral:
		return literalStems(tree)
	case syntax.OpCharClass:
		return classStems(tree.Rune)
	case syntax.OpCapture:
		return stemsOf(tree.Sub[0])
	case syntax.OpStar:
		return stemSet{stems: []stem{{open: true}}, loose: tree.Sub[0].Op != syntax.OpAnyChar}
	case syntax.OpQuest:
		set := stemsOf(tree.Sub[0])
		set.stems = append(set.stems, stem{})
		return set
	case syntax.OpAlternate:
		return alternateStems(tree.Sub)
	case syntax.OpConcat:
		return concatStems(tree.Sub)
	}
	return unknownStems()
}

func literalStems(tree *syntax.Regexp) stemSet {
	if tree.Flags&syntax.FoldCase != 0 {
		return unknownStems()
	}
	text := make([]byte, len(tree.Rune))
	for i, r := range tree.Rune {
		if r > 0xff {
			return stemSet{}
		}
		text[i] = byte(r)
	}
	return stemSet{stems: []stem{{text: string(text)}}}
}

// classStems takes a character class as pairs of inclusive bounds.
func classStems(bounds []rune) stemSet {
	var set stemSet
	for pair := range slices.Chunk(bounds, 2) {
		for r := pair[0]; r <= min(pair[1], 0xff); r++ {
			if len(set.stems) == maxClassStems {
				return unknownStems()
			}
			set.stems = append(set.stems, stem{text: string([]byte{byte(r)})})
		}
	}
	return set
}

func alternateStems(choices []*syntax.Regexp) stemSet {
	var set stemSet
	for _, choice := range choices {
		part := stemsOf(choice)
		set = stemSet{stems: append(set.stems, part.stems...), loose: set.loose || part.loose}
		if len(set.stems) > maxStems {
			return unknownStems()
		}
	}
	return set
}

func concatStems(factors []*syntax.Regexp) stemSet {
	set := stemSet{stems: []stem{{}}}
	for i, factor := range factors {
		longer, fits := set.followedBy(stemsOf(factor))
		if !fits || i == maxStemFactors {
			for j := range set.stems {
				set.stems[j].open = true
			}
			return stemSet{stems: set.stems, loose: true}
		}
		set = longer
	}
	return set
}

func (s stemSet) followedBy(next stemSet) (joined stemSet, fits bool) {
	joined.loose = s.loose || next.loose
	size := 0
	for _, head := range s.stems {
		if head.open {
			joined = stemSet{stems: append(joined.stems, head), loose: true}
			continue
		}
		for _, tail := range next.stems {
			if size += len(head.text) + len(tail.text); size > maxStemBytes || len(joined.stems) >= maxStems {
				return stemSet{}, false
			}
			joined.stems = append(joined.stems, stem{text: head.text + tail.text, open: tail.open})
		}
	}
	return joined, true
}
