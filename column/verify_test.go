package column

import (
	"fmt"
	"testing"

	"github.com/tartandb/tartan/model/codec"
)

func TestUntrustedDeltasMustAscendAcrossMarks(t *testing.T) {
	counting := func(marks ...int64) Ints {
		return Ints{encoding: encodingDelta, count: 2 * wordRows, values: packed{base: 1, step: 1}, marks: pack(marks)}
	}
	inDictionary := func(codes Ints) Ints {
		return Ints{encoding: encodingDictionary, count: codes.count, dictionary: &intDictionary{highs: []int64{0}, lowBits: 8, codes: codes}}
	}
	for name, test := range map[string]struct {
		slots Ints
		sound bool
	}{
		"ascending":             {counting(0, wordRows), true},
		"starting again":        {counting(0, 0), false},
		"codes that ascend":     {inDictionary(counting(0, wordRows)), true},
		"codes that fall again": {inDictionary(counting(0, 0)), false},
	} {
		v := generated(test.slots.count, func(row int) string { return fmt.Sprint(test.slots.At(row)) }).build()
		v.slots = test.slots
		if _, _, err := ReadUntrusted(codec.NewReader(string(v.AppendTo(nil))), v.Stats); (err == nil) != test.sound {
			t.Errorf("%s: %v", name, err)
		}
	}
}
