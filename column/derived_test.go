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

func FuzzParseMoment(f *testing.F) {
	for _, text := range []string{"2027-01-02", "1969-12-31T23:59:59Z", "2027-01-02 15:04:05.120+00:00", "2027-02-30", "2027-01-02T15:04:05.1Z"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		notation, slot, ok := ParseMoment(text)
		if printed := string(notation.Append(nil, slot)); ok && printed != text {
			t.Errorf("%q prints as %q", text, printed)
		}
		var b Builder
		b.Add(0, text)
		v := b.Build(1)
		if stored, has := v.Notation(); has != ok || (ok && (stored != notation || v.Slot(0) != slot)) {
			t.Errorf("%q has notation %d (%t), but %d (%t) in a vector", text, notation, ok, stored, has)
		}
	})
}
