package shape

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Write reads {"if":...,"then":[...],"else":[...],"token":...}. The caller sets the Key.
func (d *Decoder) Write(data []byte) (write model.Write, err error) {
	err = d.document(data, func() error {
		return d.object(`an object like {"then":[{"increment":"info:n","by":1}]}`, func(name string) (err error) {
			switch name {
			case "if":
				write.If, err = d.condition()
			case "then":
				write.Mutations, err = d.branch()
			case "else":
				write.Else, err = d.branch()
			case "token":
				write.Token, err = d.string()
			default:
				err = unknownField(name)
			}
			return err
		})
	})
	return write, err
}

// columnName is "family:qualifier", or just "family".
type columnName struct {
	family, qualifier string
	qualified         bool
}

func (d *Decoder) columnName() (column columnName, err error) {
	name, err := d.string()
	if err != nil {
		return column, err
	}
	column.family, column.qualifier, column.qualified = strings.Cut(name, ":")
	column.qualifier, err = d.Encoding.decode(column.qualifier)
	return column, err
}

func (d *Decoder) branch() (mutations []model.Mutation, err error) {
	err = d.array("a list of mutations", func() error {
		mutation, err := d.mutation()
		if err != nil {
			return err
		}
		mutations = append(mutations, mutation)
		return d.countMutation()
	})
	return mutations, err
}

// mutationFields is a mutation as it was written, in whatever order.
type mutationFields struct {
	verbs, operands []string
	column          columnName
	value           string
	by, timestamp   int64
}

func (d *Decoder) mutation() (model.Mutation, error) {
	fields := mutationFields{by: 1, timestamp: model.ServerTime}
	err := d.object(`a mutation like {"set":"info:n","value":"2"}`, func(name string) (err error) {
		switch name {
		case "set", "delete", "increment", "append", "accumulate":
			fields.verbs = append(fields.verbs, name)
			fields.column, err = d.columnName()
			return err
		case "value":
			fields.value, err = d.bytes()
		case "by":
			fields.by, err = d.integer()
		case "timestamp":
			fields.timestamp, err = d.timestamp()
		default:
			err = unknownField(name)
		}
		fields.operands = append(fields.operands, name)
		return err
	})
	if err != nil {
		return model.Mutation{}, err
	}
	mutation, problem := fields.build()
	if problem != "" {
		return mutation, d.invalid(problem)
	}
	return mutation, nil
}

func (f *mutationFields) build() (_ model.Mutation, problem string) {
	if len(f.verbs) != 1 {
		return model.Mutation{}, "a mutation needs exactly one of set, delete, increment, append and accumulate"
	}
	family, qualifier := f.column.family, f.column.qualifier
	switch verb := f.verbs[0]; {
	case verb == "delete" && !f.column.qualified:
		return model.DeleteFamily(family), f.check("")
	case !f.column.qualified:
		return model.Mutation{}, verb + " needs a column, written family:qualifier"
	case verb == "delete" && f.timestamp == model.ServerTime:
		return model.DeleteColumn(family, qualifier), f.check("")
	case verb == "delete":
		return model.DeleteVersion(family, qualifier, f.timestamp), f.check("timestamp")
	case verb == "set":
		return model.Set(family, qualifier, f.value).At(f.timestamp), f.check("value", "timestamp")
	case verb == "append":
		return model.Append(family, qualifier, f.value), f.check("value")
	case verb == "increment":
		return model.Increment(family, qualifier, f.by), f.check("", "by")
	default:
		return model.Accumulate(family, qualifier, f.timestamp, f.by), f.check("timestamp", "by")
	}
}

// check describes an operand that is missing or that the verb does not take.
func (f *mutationFields) check(required string, optional ...string) (problem string) {
	for _, operand := range f.operands {
		if operand != required && !slices.Contains(optional, operand) {
			return "this " + f.verbs[0] + ` takes no "` + operand + `"`
		}
	}
	if required != "" && !slices.Contains(f.operands, required) {
		return f.verbs[0] + ` needs "` + required + `"`
	}
	return ""
}
