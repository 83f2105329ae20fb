package main

import (
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/model/shape"
)

const conditionHelp = "such as 'info:credit>=20', with = != < <= > >= or ^= (prefix), or REST's JSON; repeat it for several"

// conditions reads each text, and returns what holds when all do, or nil for none.
func (s spelling) conditions(texts []string, more ...*model.Condition) (*model.Condition, error) {
	for _, text := range texts {
		condition, err := s.condition(text)
		if err != nil {
			return nil, err
		}
		more = append(more, condition)
	}
	switch len(more) {
	case 0:
		return nil, nil
	case 1:
		return more[0], nil
	}
	return model.And(more...), nil
}

var orders = map[string]model.Order{"<": model.Less, "<=": model.AtMost, ">=": model.AtLeast, ">": model.Greater}

// condition reads "family:qualifier", an operator and a value, or else JSON. An order is by number if the value is one.
func (s spelling) condition(text string) (*model.Condition, error) {
	if strings.HasPrefix(text, "{") {
		return new(shape.Decoder).Condition([]byte(text))
	}
	name, operator, operand := cutOperator(text)
	if operator == "" {
		return nil, fmt.Errorf("condition %s must be written like 'info:credit>=20', in quotes for the shell", model.Quote(text))
	}
	test, err := s.assignment(name + "=" + operand)
	if err != nil {
		return nil, err
	}
	_, isNumber := datatype.ParseNumeral(test.Value)
	switch {
	case operator == "=":
		return model.IfEquals(test.Family, test.Qualifier, test.Value), nil
	case operator == "!=":
		return model.Not(model.IfEquals(test.Family, test.Qualifier, test.Value)), nil
	case operand == "" || strings.TrimSpace(name) != name || strings.TrimSpace(operand) != operand:
		return nil, fmt.Errorf("condition %s needs a value, and no spaces around it or the %s", model.Quote(text), operator)
	case operator == "^=":
		return model.IfWithin(test.Family, test.Qualifier, model.Prefix(test.Value)), nil
	case isNumber:
		return model.IfNumber(test.Family, test.Qualifier, orders[operator], test.Value), nil
	}
	return model.IfBytes(test.Family, test.Qualifier, orders[operator], test.Value), nil
}

// cutOperator finds the first "=" that no backslash escapes, or if there is none the first "<" or ">".
func cutOperator(text string) (name, operator, operand string) {
	if name, operand, found := shape.Cut(text, '='); found {
		if last := len(name) - 1; last >= 0 && strings.IndexByte("<>!^", name[last]) >= 0 {
			return name[:last], name[last:] + "=", operand
		}
		return name, "=", operand
	}
	if i := strings.IndexAny(text, "<>"); i >= 0 && !strings.HasPrefix(text[i:], "<>") {
		return text[:i], text[i : i+1], text[i+1:]
	}
	return text, "", ""
}
