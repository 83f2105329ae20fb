package codec

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model"
)

// appendCondition writes only the fields that the condition's kind reads.
func appendCondition(dst []byte, c *model.Condition) []byte {
	dst = append(dst, byte(c.Kind), flag(c.Negate, 1))
	switch c.Kind {
	case model.ConditionFilter:
		dst = appendFilter(dst, &c.Filter)
	case model.ConditionAll, model.ConditionAny:
		dst = appendCount(dst, len(c.Parts))
		for i := range c.Parts {
			dst = appendCondition(dst, &c.Parts[i])
		}
	case model.ConditionNumber:
		dst = AppendText(append(AppendColumns(dst, c.Columns), byte(c.Order)), c.Number)
	case model.ConditionUnchanged:
		dst = binary.AppendUvarint(AppendColumns(dst, c.Columns), c.Digest)
	}
	return dst
}

func readCondition(r *Reader, nested *quota, depth int) model.Condition {
	if depth > maxNesting {
		r.Fail(model.ErrTooLarge.Errorf("condition is nested deeper than the limit of %d", model.MaxFilterDepth))
	}
	c := model.Condition{Kind: model.ConditionKind(r.Byte()), Negate: r.flags(1) != 0}
	switch c.Kind {
	case model.ConditionFilter:
		c.Filter = readFilter(r, nested, depth)
	case model.ConditionAll, model.ConditionAny:
		for left := nested.count(r); left > 0 && r.Err() == nil; left-- {
			c.Parts = append(c.Parts, readCondition(r, nested, depth+1))
		}
	case model.ConditionNumber:
		c.Columns, c.Order, c.Number = readColumns(r, nested), model.Order(r.Byte()), r.Text()
	case model.ConditionUnchanged:
		c.Columns, c.Digest = readColumns(r, nested), r.Uvarint()
	}
	return c
}

// AppendColumns appends a choice of columns.
func AppendColumns(dst []byte, chosen []model.Columns) []byte {
	dst = appendCount(dst, len(chosen))
	for _, columns := range chosen {
		dst = appendRange(AppendText(dst, columns.Family), columns.Qualifiers)
	}
	return dst
}

// ReadColumns reads what AppendColumns wrote.
func ReadColumns(r *Reader) []model.Columns {
	return readColumns(r, &quota{what: "columns", limit: maxSelections})
}

func readColumns(r *Reader, allowed *quota) (chosen []model.Columns) {
	for left := allowed.count(r); left > 0 && r.Err() == nil; left-- {
		chosen = append(chosen, model.Columns{Family: r.Text(), Qualifiers: readRange(r)})
	}
	return chosen
}
