package phrase

const (
	sampleStretches = 128
	stretchBytes    = 1 << 10
	symbolBits      = 10
	// minUses is how often a phrase must occur in the sample.
	minUses = 8
)

type symbol struct {
	text string
	uses int
}

func (s symbol) isPhrase() bool { return s.uses >= minUses && len(s.text) >= minPhraseBytes }

// learner finds phrases by byte-pair encoding: it joins the commonest pair of neighbouring symbols, again and again.
type learner struct {
	symbols []symbol // the 256 bytes, and then the joins
	sample  []uint16
	pairs   []int32 // how often each pair occurs; all zero between calls
}

// learn returns at most this many phrases that are common in a text of at least minTextBytes.
func learn(text []byte, most int) (phrases []string) {
	l := learner{symbols: make([]symbol, 256), pairs: make([]int32, 1<<(2*symbolBits))}
	for b := range l.symbols {
		l.symbols[b].text = string([]byte{byte(b)})
	}
	for i := range sampleStretches {
		for _, b := range text[i*(len(text)/sampleStretches):][:stretchBytes] {
			l.sample = append(l.sample, uint16(b))
		}
	}
	for len(l.symbols) < 1<<symbolBits && len(phrases) < most && l.joinCommonestPair() {
		phrases = phrases[:0]
		for _, s := range l.symbols {
			if s.isPhrase() {
				phrases = append(phrases, s.text)
			}
		}
	}
	return phrases
}

func (l *learner) joinCommonestPair() bool {
	left, right, found := l.commonestPair()
	if !found {
		return false
	}
	joined, sample, kept := uint16(len(l.symbols)), l.sample, 0
	for i := 0; i < len(sample); i, kept = i+1, kept+1 {
		if sample[kept] = sample[i]; sample[i] == left && i+1 < len(sample) && sample[i+1] == right {
			sample[kept] = joined
			i++
		}
	}
	uses := len(sample) - kept
	l.symbols[left].uses -= uses
	l.symbols[right].uses -= uses
	l.sample, l.symbols = sample[:kept], append(l.symbols, symbol{l.symbols[left].text + l.symbols[right].text, uses})
	return true
}

func (l *learner) commonestPair() (left, right uint16, found bool) {
	sample, pairs := l.sample, l.pairs
	for i := 1; i < len(sample); i++ {
		pairs[int(sample[i-1])<<symbolBits|int(sample[i])]++
	}
	best := int32(minUses - 1)
	for i := 1; i < len(sample); i++ {
		a, b := sample[i-1], sample[i]
		count := &pairs[int(a)<<symbolBits|int(b)]
		if *count > best && len(l.symbols[a].text)+len(l.symbols[b].text) <= maxPhraseBytes {
			left, right, best, found = a, b, *count, true
		}
		*count = 0
	}
	return left, right, found
}
