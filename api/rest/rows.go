package rest

import (
	"cmp"
	"strconv"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

func getRow(c *call) error {
	key := c.segment("key")
	read := model.Read{Keys: []string{key}, Columns: c.params.columns(), Versions: c.params.versions()}
	if c.params.err != nil {
		return c.params.err
	}
	encoder := shape.RowEncoder{Encoding: c.encoding, Versions: read.Versions != 0}
	var digest model.RowDigest
	_, err := c.Store.Read(c.ctx, c.table(), read, func(row model.Row) error {
		digest.Add(row.Cells)
		return c.sendRow(&encoder, row)
	})
	switch {
	case err != nil:
		return err
	case c.reply.size() > 0 && encoder.Versions:
		return c.reply.finish()
	case c.reply.size() > 0:
		return c.finishTagged(entityTag(read.Columns, digest.Sum()))
	case len(read.Columns) > 0:
		return model.ErrNotFound.Errorf("table %q has no row %s with any of these columns", c.table(), model.Quote(key))
	}
	return model.ErrNotFound.Errorf("table %q has no row %s", c.table(), model.Quote(key))
}

// sendRow adds a row, or a piece of one, to the reply.
func (c *call) sendRow(encoder *shape.RowEncoder, row model.Row) (err error) {
	if err := c.reply.spill(); err != nil {
		return err
	}
	c.reply.buffer, err = encoder.Append(c.reply.buffer, row)
	return err
}

func putRow(c *call) error {
	timestamp := c.params.timestamp()
	if c.params.err != nil {
		return c.params.err
	}
	body, err := c.readBody(model.MaxRequestBytes)
	if err != nil {
		return err
	}
	if c.mutations, err = c.decoder.Cells(c.mutations, body, timestamp); err != nil {
		return err
	}
	return c.mutate(c.mutations...)
}

func mutateRow(c *call) error {
	body, err := c.readBody(model.MaxRequestBytes)
	if err != nil {
		return err
	}
	write, err := c.decoder.Write(body)
	if err != nil {
		return err
	}
	result, err := c.write(write)
	if err != nil {
		return err
	}
	c.reply.append(`{"matched":` + strconv.FormatBool(result.Matched) + `,"cells":`)
	encoder := shape.RowEncoder{Encoding: c.encoding}
	if c.reply.buffer, err = encoder.AppendCells(c.reply.buffer, result.Cells); err != nil {
		return err
	}
	c.reply.append("}")
	return c.reply.finish()
}

func deleteRow(c *call) error {
	c.params.refuseWideningBlanks()
	columns, timestamp := c.params.columns(), c.params.timestamp()
	if c.params.err != nil {
		return c.params.err
	}
	if len(columns) == 0 && timestamp == model.ServerTime {
		return c.mutate(model.DeleteRow())
	}
	for _, column := range columns {
		switch {
		case timestamp == model.ServerTime:
			c.mutations = append(c.mutations, model.DeleteColumns(column.Family, column.Qualifiers))
		case column.Qualifiers.Single():
			c.mutations = append(c.mutations, model.DeleteVersion(column.Family, column.Qualifiers.Start, timestamp))
		}
	}
	if len(columns) == 0 || len(c.mutations) < len(columns) {
		return model.ErrInvalid.Errorf("a timestamp picks one version of a column, so columns must list each as family:qualifier")
	}
	return c.mutate(c.mutations...)
}

func deleteColumns(c *call) error {
	c.params.refuseWideningBlanks()
	qualifiers := c.params.span()
	if c.params.err != nil {
		return c.params.err
	}
	return c.mutate(model.DeleteColumns(c.segment("family"), qualifiers))
}

func deleteRows(c *call) error {
	c.params.refuseWideningBlanks()
	keys := c.params.span()
	if keys == (model.Range{}) {
		c.params.refuse("deleting rows needs a prefix, a start or an end")
	}
	if err := cmp.Or(c.params.err, c.refusePrecondition()); err != nil {
		return err
	}
	return c.reply.done(c.Store.DeleteRange(c.ctx, c.table(), keys))
}

// mutate changes the row in the path, and replies with no content.
func (c *call) mutate(mutations ...model.Mutation) error {
	_, err := c.write(model.Write{Mutations: mutations})
	return c.reply.done(err)
}

// write applies a write to the row in the path.
func (c *call) write(write model.Write) (model.WriteResult, error) {
	write.Key = c.segment("key")
	precondition, err := c.precondition()
	switch {
	case err != nil:
		return model.WriteResult{}, err
	case precondition != nil && (write.If != nil || write.Else != nil):
		return model.WriteResult{}, model.ErrInvalid.Errorf(`a write with If-Match or If-None-Match takes no "if" or "else"`)
	case precondition != nil:
		write.If = precondition
	}
	results, err := c.Store.Write(c.ctx, c.table(), []model.Write{write})
	if err != nil {
		return model.WriteResult{}, err
	}
	if precondition != nil && results[0].Err == nil && !results[0].Matched {
		return results[0], errPreconditionFailed.Errorf("row %s is not as If-Match or If-None-Match expects, so nothing was changed",
			model.Quote(write.Key))
	}
	return results[0], results[0].Err
}
