package phrase

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

// markup has every byte value now and then, so some must be escaped.
func markup() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for i := 0; len(text) < 2*minTextBytes; i++ {
		text = fmt.Appendf(text, `<li class="entry"><a href="/page/%d">%x</a></li>`, random.IntN(1000), random.Uint32())
		if i%8 == 0 {
			text = append(text, byte(i/8))
		}
	}
	return text
}

func TestRoundTrip(t *testing.T) {
	for _, text := range [][]byte{markup(), make([]byte, minTextBytes+5)} {
		stored, ok := Substitute(text)
		if !ok || len(stored) > len(text)/2 {
			t.Fatalf("%d bytes became %d", len(text), len(stored))
		}
		if got, err := Expand(stored, len(text)); err != nil || !bytes.Equal(got, text) {
			t.Fatalf("the text changed: %v", err)
		}
		if _, err := Expand(stored, len(text)-1); err == nil {
			t.Error("the limit was ignored")
		}
	}
}

func TestNoiseIsLeftAlone(t *testing.T) {
	noise := make([]byte, minTextBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if _, ok := Substitute(noise); ok {
		t.Error("noise was substituted")
	}
}

func FuzzExpand(f *testing.F) {
	f.Add([]byte("\x07\x00\x01\x01\x05hello\x01!\x00\x01"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if text, _ := Expand(stored, 1000); len(text) > 1000 {
			t.Fatalf("expanded to %d bytes", len(text))
		}
	})
}
