package transfer

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// statement is what the files say of one column's SQL type. Parquet and Avro say it in their schemas. JSON says that a string
// is text, even one of digits, but has no way to write a date except as a string. CSV says nothing.
type statement struct {
	sqlType datatype.Type
	silent  bool // some values came with no type, so the table must learn it from them all
}

func (s *statement) merge(other statement) {
	s.sqlType, s.silent = datatype.Common(s.sqlType, other.sqlType), s.silent || other.silent
}

// observe takes in a value from a file that gave its column no type.
func (s *statement) observe(format Format, field *record.Field) {
	switch {
	case format != JSONLines || field.Literal:
		s.silent = true
	case s.sqlType != datatype.Text:
		shown := datatype.Text
		if class := datatype.Classify(field.Text); class == datatype.ClassDate {
			shown = datatype.Date
		} else if class == datatype.ClassTimestamp {
			shown = datatype.Timestamp
		}
		s.sqlType = datatype.Common(s.sqlType, shown)
	}
}

// stateTypes tells the table the types that the files give, before any query can see their rows.
func (j *importJob) stateTypes(ctx context.Context) error {
	var columns []model.ColumnType
	for number, p := range j.places {
		if stated := j.tally.statements[number]; p.family != "" && stated.sqlType != "" && !stated.silent {
			columns = append(columns, model.ColumnType{Family: p.family, Name: p.qualifier, Type: stated.sqlType})
		}
	}
	if len(columns) == 0 {
		return nil
	}
	return j.store.StateTypes(ctx, j.target(), columns)
}
