package shape

import (
	"strconv"

	"github.com/tartandb/tartan/model"
)

// RowEncoder writes rows as {"key":...,"cells":{"family":{"qualifier":value}}}. It takes a wide row piece by piece, so
// the caller can send each piece on and never hold the whole row.
type RowEncoder struct {
	Encoding Encoding
	// Versions writes each value as [{"timestamp":...,"value":...}]. Without it, only a column's newest is written.
	Versions bool

	midRow            bool
	midColumn         bool // family and qualifier name the last cell written
	family, qualifier string
}

// MidRow reports whether the last piece was Partial, so that the next continues its row.
func (e *RowEncoder) MidRow() bool { return e.midRow }

// Append appends a row, or the next piece of one. After an error, what it has written is not JSON.
func (e *RowEncoder) Append(dst []byte, row model.Row) ([]byte, error) {
	if !e.midRow {
		dst = append(e.Encoding.AppendBytes(append(dst, `{"key":`...), row.Key), `,"cells":{`...)
	}
	e.midRow = row.Partial
	dst, err := e.appendCells(dst, row.Cells)
	if err != nil {
		return dst, model.CodeOf(err).Errorf("row %s: %w", model.Quote(row.Key), err)
	}
	if !row.Partial {
		dst = append(e.closeFamily(dst), "}}"...)
	}
	return dst, nil
}

// AppendCells appends just the object of a row's cells.
func (e *RowEncoder) AppendCells(dst []byte, cells []model.Cell) ([]byte, error) {
	dst, err := e.appendCells(append(dst, '{'), cells)
	return append(e.closeFamily(dst), '}'), err
}

func (e *RowEncoder) appendCells(dst []byte, cells []model.Cell) (_ []byte, err error) {
	for i := range cells {
		cell := &cells[i]
		switch {
		case !e.midColumn || cell.Qualifier != e.qualifier || cell.Family != e.family:
			if dst, err = e.openColumn(dst, cell); err != nil {
				return dst, err
			}
		case e.Versions:
			dst = append(dst, ',')
		default:
			continue
		}
		if e.Versions {
			dst = e.Encoding.appendVersion(append(dst, '{'), cell)
		} else {
			dst = e.Encoding.AppendBytes(dst, cell.Value)
		}
	}
	return dst, nil
}

func (e *RowEncoder) openColumn(dst []byte, cell *model.Cell) ([]byte, error) {
	switch {
	case !e.midColumn:
		dst = append(AppendText(dst, cell.Family), ":{"...)
	case cell.Family != e.family:
		dst = append(AppendText(append(e.closeFamily(dst), ','), cell.Family), ":{"...)
	default:
		dst = append(e.closeColumn(dst), ',')
	}
	e.midColumn, e.family, e.qualifier = true, cell.Family, cell.Qualifier
	dst, err := e.Encoding.AppendQualifier(dst, cell.Qualifier)
	if dst = append(dst, ':'); e.Versions {
		dst = append(dst, '[')
	}
	return dst, err
}

func (e *RowEncoder) closeColumn(dst []byte) []byte {
	if e.Versions {
		return append(dst, ']')
	}
	return dst
}

func (e *RowEncoder) closeFamily(dst []byte) []byte {
	if !e.midColumn {
		return dst
	}
	e.midColumn = false
	return append(e.closeColumn(dst), '}')
}

// AppendColumn appends a cell as an item in a page of a wide row: {"name":...,"timestamp":...,"value":...}.
func (e Encoding) AppendColumn(dst []byte, cell *model.Cell) ([]byte, error) {
	dst, err := e.AppendQualifier(append(dst, `{"name":`...), cell.Qualifier)
	return e.appendVersion(append(dst, ','), cell), err
}

// appendVersion finishes an object that the caller has opened.
func (e Encoding) appendVersion(dst []byte, cell *model.Cell) []byte {
	dst = strconv.AppendInt(append(dst, `"timestamp":`...), cell.Timestamp, 10)
	return append(e.AppendBytes(append(dst, `,"value":`...), cell.Value), '}')
}
