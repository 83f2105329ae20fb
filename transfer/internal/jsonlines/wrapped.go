package jsonlines

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// Orient says how one object holds a whole table. The names are those of pandas.
type Orient string

// The orients. In both, the labels of the records become the column record.RowName.
const (
	Columns Orient = "columns" // {"name":{"0":"ann","1":"bob"},"n":{"0":5,"1":6}}, or {"name":["ann","bob"],"n":[5,6]}
	Index   Orient = "index"   // {"0":{"name":"ann","n":5},"1":{"name":"bob","n":6}}
)

// member is a part of an object or an array.
type member struct {
	name   string // in an array, its position
	value  string // as it is written
	offset int    // of the value
}

// members returns the parts of valid JSON, or none if it is a scalar.
func members(text string) (all []member) {
	tokens := lenientDecoder(text)
	opening, _ := tokens.ReadToken()
	for kind := opening.Kind(); (kind == '{' || kind == '[') && tokens.PeekKind() != '}' && tokens.PeekKind() != ']'; {
		name := strconv.Itoa(len(all))
		if kind == '{' {
			token, _ := tokens.ReadToken()
			name = token.String()
		}
		value, err := tokens.ReadValue()
		if err != nil {
			break
		}
		end := int(tokens.InputOffset())
		all = append(all, member{name, text[end-len(value) : end], end - len(value)})
	}
	return all
}

func (m member) isScalar() bool { return m.value[0] != '{' && m.value[0] != '[' }

// isArrayOf reports whether the value is an array whose first element starts with a byte.
func (m member) isArrayOf(opening byte) bool {
	return m.value[0] == '[' && strings.TrimLeft(m.value[1:], space)[0] == opening
}

// checkSole stops at the only object in a file if it looks like a whole table, which would be stored as one row.
func checkSole(object string, wanted []string) error {
	const asOne = "or --records . to store the object as one record"
	fields := members(object)
	if slices.ContainsFunc(fields, func(m member) bool {
		return m.isScalar() && len(wanted) > 0 && strings.EqualFold(m.name, wanted[0])
	}) {
		return nil
	}
	switch path, _ := findRecords(fields, 3); {
	case path != "":
		return fmt.Errorf("the file is one object, with an array of objects inside; pass --records %s if those are the records, %s",
			model.Quote(path), asOne)
	case slices.ContainsFunc(fields, func(m member) bool { return m.isArrayOf('[') }):
		return errors.New("the file is one object, with an array of arrays inside; write each record as an object " +
			`(in pandas, orient="records"), ` + asOne)
	case len(fields) > 0 && !slices.ContainsFunc(fields, member.isScalar):
		return errors.New("the file is one object; pass --orient columns if each of its fields is a column, as pandas writes, " +
			"--orient index if each is a record, " + asOne)
	}
	return nil
}

// findRecords returns the path and the length of the longest array of objects, down to a depth.
func findRecords(fields []member, depth int) (path string, length int) {
	for _, field := range fields {
		if field.isArrayOf('{') && len(field.value) > length {
			path, length = field.name, len(field.value)
		} else if field.value[0] == '{' && depth > 1 {
			if inner, innerLength := findRecords(members(field.value), depth-1); innerLength > length {
				path, length = field.name+"."+inner, innerLength
			}
		}
	}
	return path, length
}

// descend returns the value at a path, with its offset in the object. A name may itself have dots.
func descend(object, path string) (_ member, found bool) {
	for _, field := range members(object) {
		if field.name == path {
			return field, true
		}
		if rest, below := strings.CutPrefix(path, field.name+"."); below {
			if inner, found := descend(field.value, rest); found {
				inner.offset += field.offset
				return inner, true
			}
		}
	}
	return member{}, false
}

// unwrap yields the records inside a valid object.
func (p *parser) unwrap(object string, yield func(*record.Record) error) error {
	table, line := member{value: object}, p.record.Line
	if path := p.options.Records; path != "" && path != "." {
		var found bool
		if table, found = descend(object, path); !found || table.isScalar() || (p.options.Orient == "") != (table.value[0] == '[') {
			return record.Invalid(line, "the object has no records at %s", model.Quote(path))
		}
		line += record.CountLines(object[:table.offset])
	}
	if p.options.Orient == "" {
		inner := reader{options: Options{ReplaceSurrogates: p.options.ReplaceSurrogates}, columns: p.columns, inArray: true}
		return inner.parse(record.Chunk{Text: table.value[1:], Line: line, Last: true}, yield)
	}
	records, err := p.transpose(table.value)
	if err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	for i := range records {
		records[i].Line = line
		if err := yield(&records[i]); err != nil {
			return err
		}
	}
	return nil
}

// transpose returns the records of a table in one of the orients.
func (p *parser) transpose(table string) (records []record.Record, err error) {
	numbers := map[string]int{} // of the records, by label
	find := func(label string, labelled bool) (*record.Record, error) {
		if _, found := numbers[label]; !found {
			numbers[label], records = len(records), append(records, record.Record{})
			if labelled {
				column, err := p.number(record.RowName)
				records[len(records)-1].Fields = []record.Field{{Column: column, Text: label, Literal: isInteger(label)}}
				return &records[len(records)-1], err
			}
		}
		return &records[numbers[label]], nil
	}
	for i, outer := range members(table) {
		cells, labelled := members(outer.value), outer.value[0] == '{'
		if outer.isScalar() || (!labelled && (p.options.Orient == Index || (i > 0 && len(cells) != len(records)))) {
			return nil, model.ErrInvalid.Errorf("field %s does not fit --orient %s", model.Quote(outer.name), p.options.Orient)
		}
		if p.options.Orient == Index {
			if _, err := find(outer.name, true); err != nil {
				return nil, err
			}
		}
		for _, cell := range cells {
			name, label := outer.name, cell.name
			if p.options.Orient == Index {
				name, label = label, name
			}
			if labelled && name == record.RowName {
				return nil, model.ErrInvalid.Errorf("a column is named %s, which is needed for the labels; rename it", name)
			}
			target, labelErr := find(label, labelled)
			field, valueErr := fieldOf(cell.value)
			field.Column, err = p.number(name)
			if err := errors.Join(labelErr, valueErr, err); err != nil {
				return nil, err
			}
			target.Fields = append(target.Fields, field)
		}
	}
	return records, nil
}

func isInteger(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && strconv.Itoa(n) == text
}
