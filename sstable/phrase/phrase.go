// Package phrase replaces the commonest phrases of a text by byte values that the text seldom uses.
//
// It runs before a general compressor. In markup, a tag costs that compressor a match of two or three bytes each time,
// but as one symbol it costs a few bits, and the matches around it get longer.
//
// The stored form is the text's length as a uvarint, the escape code, the number of phrases, each phrase's code and
// length-prefixed bytes, and then the codes. The byte after an escape stands for itself, as does any that is no code.
package phrase

import (
	"encoding/binary"
	"errors"

	"github.com/tartandb/tartan/model/codec"
)

const (
	minPhraseBytes = 5 // shorter ones save nothing once compressed
	maxPhraseBytes = 32
	// minTextBytes is the shortest text that repays learning and storing its phrases.
	minTextBytes = 128 << 10
)

var errMalformed = errors.New("malformed phrases")

// Substitute returns the stored form of text, or false if that would not be a third shorter.
func Substitute(text []byte) (stored []byte, ok bool) {
	if len(text) < minTextBytes {
		return nil, false
	}
	codes := spareCodes(text)
	if len(codes) < 2 {
		return nil, false
	}
	escape, phrases := codes[0], learn(text, len(codes)-1)
	stored = append(binary.AppendUvarint(make([]byte, 0, len(text)/2), uint64(len(text))), escape, byte(len(phrases)))
	var taken [256]bool
	taken[escape] = true
	tree := make(trie, 1)
	for i, phrase := range phrases {
		code := codes[i+1]
		stored, taken[code] = codec.AppendText(append(stored, code), phrase), true
		tree.insert(phrase, code)
	}
	for rest := text; len(rest) > 0; {
		code, length := tree.longest(rest)
		if length == 0 {
			if code, length = rest[0], 1; taken[code] {
				stored = append(stored, escape)
			}
		}
		stored, rest = append(stored, code), rest[length:]
	}
	return stored, len(stored) <= len(text)-len(text)/3
}

// spareCodes returns the byte values that are rare enough in text to be worth escaping.
func spareCodes(text []byte) (codes []byte) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for b, count := range counts {
		if count <= len(text)/20_000 {
			codes = append(codes, byte(b))
		}
	}
	return codes
}

// trie finds phrases. Its first node is the root.
type trie []trieNode

type trieNode struct {
	next  [256]uint16 // 0: none
	code  byte
	final bool
}

func (t *trie) insert(phrase string, code byte) {
	var at uint16
	for _, b := range []byte(phrase) {
		if (*t)[at].next[b] == 0 {
			(*t)[at].next[b] = uint16(len(*t))
			*t = append(*t, trieNode{})
		}
		at = (*t)[at].next[b]
	}
	(*t)[at].code, (*t)[at].final = code, true
}

// longest returns the longest phrase with which text begins, or a length of zero.
func (t trie) longest(text []byte) (code byte, length int) {
	var at uint16
	for i, b := range text {
		if at = t[at].next[b]; at == 0 {
			break
		}
		if t[at].final {
			code, length = t[at].code, i+1
		}
	}
	return code, length
}

// Expand returns the text that Substitute was given, unless that is longer than limit.
func Expand(stored []byte, limit int) ([]byte, error) {
	var phrases [256][maxPhraseBytes]byte
	var lengths [256]uint8
	for b := range phrases {
		phrases[b][0], lengths[b] = byte(b), 1
	}
	fields := codec.NewReader(codec.String(stored))
	size, escape := fields.Uvarint(), fields.Byte()
	for range fields.Byte() {
		code := fields.Byte()
		lengths[code] = uint8(copy(phrases[code][:], fields.Text()))
	}
	codes := fields.Rest()
	if fields.Err() != nil || size > uint64(min(limit, len(codes)*maxPhraseBytes)) {
		return nil, errMalformed
	}
	// Each phrase is copied at its full width, and the next one overwrites the excess.
	text, at := codec.Allocate(int(size)+maxPhraseBytes), 0
	for i := 0; i < len(codes); i++ {
		if at >= int(size) {
			return nil, errMalformed
		}
		if code := codes[i]; code != escape {
			*(*[maxPhraseBytes]byte)(text[at : at+maxPhraseBytes]) = phrases[code]
			at += int(lengths[code])
		} else if i++; i < len(codes) {
			text[at] = codes[i]
			at++
		}
	}
	if at != int(size) {
		return nil, errMalformed
	}
	return text[:size], nil
}
