package shape

import "github.com/tartandb/tartan/model"

// Cells reads {"family":{"qualifier":value}} and appends a Set for each value, at the given timestamp. A list of versions
// may stand for a value, as RowEncoder writes it, and then each has its own timestamp.
func (d *Decoder) Cells(dst []model.Mutation, data []byte, timestamp int64) ([]model.Mutation, error) {
	err := d.document(data, func() error { return d.cells(&dst, timestamp) })
	return dst, err
}

// Row reads what RowEncoder writes, and appends a Set for each value. A first field "encoding":"base64" puts just this
// row in Base64, so that a file of rows can hold any qualifier and say so itself.
func (d *Decoder) Row(dst []model.Mutation, data []byte) (key string, _ []model.Mutation, err error) {
	defer func(encoding Encoding) { d.Encoding = encoding }(d.Encoding)
	var hasKey, hasCells bool
	err = d.document(data, func() error {
		return d.object(`an object like {"key":"alice","cells":{"info":{"name":"Alice"}}}`, func(name string) (err error) {
			switch name {
			case "key":
				hasKey = true
				key, err = d.bytes()
			case "cells":
				hasCells = true
				err = d.cells(&dst, model.ServerTime)
			case "encoding":
				if name, err = d.string(); err == nil && (name != "base64" || hasKey || hasCells) {
					err = d.invalid(`the encoding can only be "base64", and must come first`)
				}
				d.Encoding = Base64
			default:
				err = unknownField(name)
			}
			return err
		})
	})
	if err == nil && (!hasKey || !hasCells) {
		err = model.ErrInvalid.Errorf(`a row needs the fields "key" and "cells"`)
	}
	return key, dst, err
}

// Key reads {"key":...}.
func (d *Decoder) Key(data []byte) (key string, err error) {
	err = d.document(data, func() error {
		return d.object(`an object like {"key":"m"}`, func(name string) (err error) {
			if name != "key" {
				return unknownField(name)
			}
			key, err = d.bytes()
			return err
		})
	})
	return key, err
}

func (d *Decoder) cells(dst *[]model.Mutation, timestamp int64) error {
	return d.object(`an object of families, like {"info":{"name":"Alice"}}`, func(family string) error {
		return d.object(`a family's object of columns, like {"name":"Alice"}`, func(name string) error {
			qualifier, err := d.Encoding.decode(name)
			if err != nil {
				return err
			}
			set := model.Set(family, qualifier, "").At(timestamp)
			if d.tokens.PeekKind() == '[' {
				return d.versions(dst, set)
			}
			if set.Value, err = d.bytes(); err != nil {
				return err
			}
			*dst = append(*dst, set)
			return d.countMutation()
		})
	})
}

const versionShape = `a version like {"timestamp":1000,"value":"Alice"}; send other JSON inside a string`

func (d *Decoder) versions(dst *[]model.Mutation, set model.Mutation) error {
	before := len(*dst)
	err := d.array("a list", func() error { return d.version(dst, set) })
	if err == nil && len(*dst) == before {
		return d.invalid("want " + versionShape)
	}
	return err
}

func (d *Decoder) version(dst *[]model.Mutation, set model.Mutation) error {
	fields := 0
	err := d.object(versionShape, func(name string) (err error) {
		fields++
		switch name {
		case "timestamp":
			set.Timestamp, err = d.timestamp()
		case "value":
			set.Value, err = d.bytes()
		default:
			err = unknownField(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	if fields != 2 {
		return d.invalid("want " + versionShape)
	}
	*dst = append(*dst, set)
	return d.countMutation()
}
