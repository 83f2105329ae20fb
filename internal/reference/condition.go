package reference

import (
	"math/big"
	"regexp"
	"slices"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

// holds evaluates a valid condition on a whole row.
func holds(c *model.Condition, schema *model.Table, key string, cells []model.Cell) bool {
	newest := chosenCells(model.Read{Columns: c.Columns}, cells)
	result := false
	switch c.Kind {
	case model.ConditionFilter:
		result = len(Filter(c.Filter, key, cells, false)) > 0
	case model.ConditionAll:
		result = !slices.ContainsFunc(c.Parts, func(part model.Condition) bool { return !holds(&part, schema, key, cells) })
	case model.ConditionAny:
		result = slices.ContainsFunc(c.Parts, func(part model.Condition) bool { return holds(&part, schema, key, cells) })
	case model.ConditionNumber:
		result = len(newest) > 0 && inOrder(c, schema, newest[0])
	case model.ConditionUnchanged:
		var digest model.RowDigest
		digest.Add(newest)
		result = digest.Sum() == c.Digest
	}
	return result != c.Negate
}

var numeral = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$`)

// inOrder knows no infinities.
func inOrder(c *model.Condition, schema *model.Table, cell model.Cell) bool {
	family, _ := schema.Family(cell.Family)
	value := new(big.Rat)
	if count, isCounter := family.Counter(cell.Qualifier, cell.Value); isCounter {
		value.SetInt64(count)
	} else if _, ok := value.SetString(cell.Value); !ok || !numeral.MatchString(cell.Value) {
		return false
	}
	bound, _ := new(big.Rat).SetString(c.Number)
	return c.Order&map[int]model.Order{-1: model.Less, 0: model.Equal, 1: model.Greater}[value.Cmp(bound)] != 0
}

// Condition draws a condition of any kind, nested at most depth deep.
func (v Vocabulary) Condition(t *rapid.T, depth int) *model.Condition {
	family, qualifier := pick(t, v.Families), pick(t, v.Qualifiers)
	order := pick(t, []model.Order{model.AtLeast, model.Less, model.Equal, model.AtMost, model.Greater})
	var c *model.Condition
	switch kind := rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "kind of condition"); kind {
	case 0:
		c = model.IfNumber(family, qualifier, order, pick(t, []string{"1", "0", "-1.5", "2e1", "12345678", "9223372036854775807.5"}))
	case 1:
		c = &model.Condition{Filter: v.Filter(t, 1)}
	case 2:
		c = model.IfBytes(family, qualifier, order, pick(t, v.Values))
	case 3:
		c = model.IfUnchanged(pick(t, [][]model.Columns{{{Family: family}}, {model.Column(family, qualifier)}, nil}), 0)
	case 4:
		c = model.And(v.Condition(t, depth-1), v.Condition(t, depth-1))
	default:
		c = model.Or(v.Condition(t, depth-1), v.Condition(t, depth-1))
	}
	c.Negate = rapid.Bool().Draw(t, "negate")
	return c
}
