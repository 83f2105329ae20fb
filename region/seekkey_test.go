package region

import (
	"testing"

	"github.com/tartandb/tartan/model"
)

func TestSeekKeysFindTheirRegion(t *testing.T) {
	ranges := []model.Range{{End: "g"}, {Start: "g", End: "p"}, {Start: "p"}}
	for seek, want := range map[SeekKey]int{
		{}: 0, {Key: "g"}: 1, {Key: "z"}: 2, {Key: "g", Before: true}: 0, {Key: "g\x00", Before: true}: 1, {Before: true}: 2,
	} {
		if got := seek.Search(len(ranges), func(i int) string { return ranges[i].Start }); got != want {
			t.Errorf("%+v is searched to %d, want %d", seek, got, want)
		}
		for i, keys := range ranges {
			if seek.In(keys) != (i == want) {
				t.Errorf("%+v in %s is %v", seek, keys, seek.In(keys))
			}
		}
	}
}
