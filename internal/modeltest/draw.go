package modeltest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
)

// The last is an aggregate.
var familyNames = []string{"a", "b", "sum"}

func pick[T any](t *rapid.T, choices []T) T { return choices[uniform(t, len(choices))] }

// uniform draws a number below n. rapid's own draws lean hard towards the ends of their range.
func uniform(t *rapid.T, n int) int {
	return int(rapid.Uint64().Draw(t, "choice") * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

// drawVocabulary makes few words, so that operations collide, or enough for rows that span blocks and chunks.
func drawVocabulary(t *rapid.T) reference.Vocabulary {
	long := strings.Repeat("k", 16)
	words := reference.Vocabulary{
		Keys:       []string{"b", "b\x00", "a", "\xff\xff", "ab", long + "1", long + "2", "\x00"}[:pick(t, []int{1, 3, 8})],
		Qualifiers: []string{"q", "", "q\x00", "\xff"}[:pick(t, []int{1, 2, 4})],
		Values: []string{
			"1", "", "007", "-0", "1.50", "-12", "2013-01-01", "text", "12345678", fmt.Sprint(math.MaxInt64), strings.Repeat("long", 40),
		},
		Timestamps: []int64{0, 1000, 2000, model.MaxTimestamp / 1000 * 1000},
	}
	for i := range pick(t, []int{0, 0, 0, 12}) {
		words.Keys = append(words.Keys, fmt.Sprintf("row%02d", i))
	}
	for i := range pick(t, []int{0, 0, 0, 70}) {
		words.Qualifiers = append(words.Qualifiers, fmt.Sprintf("c%02d", i))
	}
	for _, ticks := range []int64{0, 5, 20, 60, 150} {
		words.Timestamps = append(words.Timestamps, start+ticks*tick.Microseconds())
	}
	return words
}

func (h *history) drawOptions(name string) model.FamilyChange {
	change := model.FamilyChange{
		Name:          name,
		Layout:        new(pick(h.t, []model.Layout{model.LayoutAuto, model.LayoutRow, model.LayoutColumn, model.LayoutBoth})),
		Compression:   new(pick(h.t, []model.Compression{model.CompressionFast, model.CompressionNone, model.CompressionHigh})),
		Rule:          new(h.drawRule()),
		BitmapIndexes: new([]string),
		Projections:   new([]model.Projection),
	}
	if *change.Layout != model.LayoutRow && rapid.Bool().Draw(h.t, "indexed") {
		*change.BitmapIndexes = []string{"q"}
		*change.Projections = []model.Projection{{OrderBy: []string{"q"}, Columns: []string{"c00"}}}
	}
	if name == "sum" {
		change.Aggregate = new(model.AggregateSum)
	}
	return change
}

func (h *history) drawRule() model.Rule {
	versions := model.Rule{MaxVersions: pick(h.t, []int{1, 2, 3})}
	age := model.Rule{TTL: time.Duration(pick(h.t, []int{2, 10, 50}))*tick + tick/2}
	both := []model.Rule{versions, age}
	return pick(h.t, []model.Rule{{}, {}, versions, versions, age, {AnyOf: both}, {AllOf: both}})
}

func (h *history) drawRange(words []string) model.Range {
	a, b := pick(h.t, words), pick(h.t, words)
	return pick(h.t, []model.Range{{Start: min(a, b), End: max(a, b)}, {Start: a}, {End: a}, model.Only(a), model.Prefix(a)})
}

func (h *history) drawFamily() model.Family { return pick(h.t, h.schema.Families) }

func (h *history) drawTimestamp() int64 {
	if rapid.Bool().Draw(h.t, "server time") {
		return model.ServerTime
	}
	return pick(h.t, h.words.Timestamps)
}

func (h *history) drawValue(family model.Family) string {
	if family.Aggregate != model.AggregateNone {
		return pick(h.t, []string{"12345678", "\x00\x00\x00\x00\x00\x00\x00\x01"})
	}
	return pick(h.t, h.words.Values)
}

func (h *history) drawWrite(key string) model.Write {
	if earlier, found := h.tokened[key]; found && uniform(h.t, 6) == 5 {
		return earlier // a retry
	}
	write := model.Write{Key: key, Mutations: h.drawMutations(), Token: pick(h.t, []string{"", "", "", "", "x", "y"})}
	if uniform(h.t, 5) == 4 {
		write.If = h.words.Condition(h.t, 1)
		write.Else = h.drawMutations()
	}
	if write.Token != "" {
		h.tokened[key] = write
	}
	return write
}

func (h *history) drawMutations() []model.Mutation {
	mutations := make([]model.Mutation, pick(h.t, []int{1, 1, 2, 4}))
	for i := range mutations {
		mutations[i] = h.drawMutation()
	}
	return mutations
}

func (h *history) drawMutation() model.Mutation {
	family, qualifier := h.drawFamily(), pick(h.t, h.words.Qualifiers)
	recent := h.now.Load() - int64(uniform(h.t, 8))*tick.Microseconds()
	switch uniform(h.t, 20) {
	case 7, 8, 9: // as a Bigtable client sets, mostly at the present millisecond
		timestamp := pick(h.t, []int64{h.now.Load(), h.now.Load(), h.now.Load(), recent, pick(h.t, h.words.Timestamps)})
		return model.Set(family.Name, qualifier, h.drawValue(family)).At(timestamp).Rounded()
	case 10, 11:
		return model.DeleteVersions(family.Name, qualifier, model.TimeRange{Start: recent})
	case 12:
		a, b := pick(h.t, h.words.Timestamps), pick(h.t, h.words.Timestamps)
		return model.DeleteVersions(family.Name, qualifier, model.TimeRange{Start: min(a, b), End: max(a, b, 1000)})
	case 13:
		return model.DeleteVersion(family.Name, qualifier, pick(h.t, append(slices.Clip(h.words.Timestamps), recent)))
	case 14:
		return model.DeleteColumn(family.Name, qualifier)
	case 15:
		return pick(h.t, []model.Mutation{
			model.DeleteColumns(family.Name, h.drawRange(h.words.Qualifiers)), model.DeleteFamily(family.Name), model.DeleteRow(),
		})
	case 16, 17, 18, 19:
		delta := pick(h.t, []int64{1, -5, math.MaxInt64})
		if family.Aggregate != model.AggregateNone {
			return model.Accumulate(family.Name, qualifier, h.drawTimestamp(), delta)
		}
		return pick(h.t, []model.Mutation{
			model.Increment(family.Name, qualifier, delta), model.IncrementInt64(family.Name, qualifier, delta),
			model.Append(family.Name, qualifier, h.drawValue(family)),
		})
	}
	return model.Set(family.Name, qualifier, h.drawValue(family)).At(h.drawTimestamp())
}

func equalRows(a, b []model.Row) bool {
	return slices.EqualFunc(a, b, func(a, b model.Row) bool { return a.Key == b.Key && slices.Equal(a.Cells, b.Cells) })
}
