package column

import (
	"strings"
	"testing"
)

func TestRecased(t *testing.T) {
	var texts []string
	for b := range byte(0x80) {
		texts = append(texts, strings.Repeat(string(b), int(b)%11)+"aZ")
	}
	upper, lower := NewStrings(texts).Recased(true), NewStrings(texts).Recased(false)
	for i, text := range texts {
		if upper.At(i) != strings.ToUpper(text) || lower.At(i) != strings.ToLower(text) {
			t.Errorf("%q became %q and %q", text, upper.At(i), lower.At(i))
		}
	}
}
