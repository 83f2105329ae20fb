package shape

import (
	"github.com/tartandb/tartan/model"
)

const conditionExample = `a condition like {"column":"info:n","at_least":1}, {"column":"info:n","exists":false} or {"all":[...]}`

// Condition reads a condition such as {"all":[{"column":"info:credit","at_least":20},{"not":{...}}]}.
func (d *Decoder) Condition(data []byte) (condition *model.Condition, err error) {
	err = d.document(data, func() (err error) {
		condition, err = d.condition()
		return err
	})
	return condition, err
}

// columnTest makes a condition once its column is known, which may be written after it.
type columnTest func(family, qualifier string) *model.Condition

// condition reads all, any or not, or else a column with tests that must all hold.
func (d *Decoder) condition() (*model.Condition, error) {
	if d.conditions++; d.conditions > model.MaxConditionParts {
		return nil, model.ErrTooLarge.Errorf("condition is over the limit of %d parts", model.MaxConditionParts)
	}
	var (
		column   columnName
		tests    []columnTest
		compound *model.Condition
		fields   int
	)
	err := d.object(conditionExample, func(name string) (err error) {
		switch fields++; name {
		case "all":
			compound, err = d.conditionList(model.And)
		case "any":
			compound, err = d.conditionList(model.Or)
		case "not":
			compound, err = d.condition()
			compound = model.Not(compound)
		case "column":
			column, err = d.columnName()
		default:
			var test columnTest
			test, err = d.columnTest(name)
			tests = append(tests, test)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case compound != nil && fields == 1:
		return compound, nil
	case compound != nil || !column.qualified || len(tests) == 0:
		return nil, d.invalid("want " + conditionExample)
	case len(tests) == 1:
		return tests[0](column.family, column.qualifier), nil
	}
	return model.And(convert(tests, func(test columnTest) *model.Condition { return test(column.family, column.qualifier) })...), nil
}

func (d *Decoder) conditionList(combine func(...*model.Condition) *model.Condition) (*model.Condition, error) {
	var parts []*model.Condition
	err := d.array("a list of conditions", func() error {
		part, err := d.condition()
		parts = append(parts, part)
		return err
	})
	return combine(parts...), err
}

var orders = map[string]model.Order{
	"less_than": model.Less, "at_most": model.AtMost, "at_least": model.AtLeast, "greater_than": model.Greater,
}

func (d *Decoder) columnTest(name string) (columnTest, error) {
	switch name {
	case "exists":
		if exists, err := d.boolean(); !exists {
			return model.IfMissing, err
		}
		return model.IfExists, nil
	case "equals", "prefix":
		value, err := d.bytes()
		values := model.Only(value)
		if name == "prefix" {
			values = model.Prefix(value)
		}
		return func(family, qualifier string) *model.Condition { return model.IfWithin(family, qualifier, values) }, err
	}
	order, known := orders[name]
	if !known {
		return nil, unknownField(name)
	}
	compare := model.IfBytes
	if d.tokens.PeekKind() == '0' {
		compare = model.IfNumber
	}
	bound, err := d.bytes()
	return func(family, qualifier string) *model.Condition { return compare(family, qualifier, order, bound) }, err
}
