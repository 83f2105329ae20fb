package bigtable

import (
	"encoding/binary"
	"time"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

func mutationOf(mutation *bigtablepb.Mutation) (model.Mutation, error) {
	switch m := mutation.GetMutation().(type) {
	case *bigtablepb.Mutation_SetCell_:
		set := m.SetCell
		return model.Set(set.GetFamilyName(), codec.String(set.GetColumnQualifier()), codec.String(set.GetValue())).
			At(set.GetTimestampMicros()), nil
	case *bigtablepb.Mutation_AddToCell_:
		return accumulation(m.AddToCell)
	case *bigtablepb.Mutation_MergeToCell_:
		if m.MergeToCell.GetInput().GetKind() == nil {
			// Merging NULL has no effect, and neither has deleting from no time at all.
			return model.DeleteVersions(m.MergeToCell.GetFamilyName(), "", model.TimeRange{Start: 1, End: 1}), nil
		}
		return accumulation(m.MergeToCell) // the state of a sum, a minimum or a maximum folds in as an input does
	case *bigtablepb.Mutation_DeleteFromColumn_:
		column := m.DeleteFromColumn
		family, qualifier := column.GetFamilyName(), codec.String(column.GetColumnQualifier())
		if times := timeRange(column.GetTimeRange()); times != (model.TimeRange{}) {
			return model.DeleteVersions(family, qualifier, times), nil
		}
		return model.DeleteColumn(family, qualifier), nil
	case *bigtablepb.Mutation_DeleteFromFamily_:
		return model.DeleteFamily(m.DeleteFromFamily.GetFamilyName()), nil
	case *bigtablepb.Mutation_DeleteFromRow_:
		return model.DeleteRow(), nil
	}
	return model.Mutation{}, invalid("a mutation is empty or of an unknown kind")
}

// aggregateMutation is an AddToCell or a MergeToCell.
type aggregateMutation interface {
	GetFamilyName() string
	GetColumnQualifier() *bigtablepb.Value
	GetTimestamp() *bigtablepb.Value
	GetInput() *bigtablepb.Value
}

func accumulation(m aggregateMutation) (model.Mutation, error) {
	qualifier, isRaw := m.GetColumnQualifier().GetKind().(*bigtablepb.Value_RawValue)
	if !isRaw {
		return model.Mutation{}, invalid("the column_qualifier of an aggregate must be a raw_value")
	}
	timestamp, isRaw := m.GetTimestamp().GetKind().(*bigtablepb.Value_RawTimestampMicros)
	if !isRaw {
		return model.Mutation{}, invalid("the timestamp of an aggregate must be a raw_timestamp_micros")
	}
	input := m.GetInput().GetIntValue()
	if _, isInt := m.GetInput().GetKind().(*bigtablepb.Value_IntValue); !isInt {
		encoded := either(m.GetInput().GetRawValue(), m.GetInput().GetBytesValue())
		if len(encoded) != 8 {
			return model.Mutation{}, invalid("the input of an aggregate must be an int_value or 8 big-endian bytes")
		}
		input = int64(binary.BigEndian.Uint64(encoded))
	}
	return model.Accumulate(m.GetFamilyName(), codec.String(qualifier.RawValue), timestamp.RawTimestampMicros, input), nil
}

func modificationOf(rule *bigtablepb.ReadModifyWriteRule) (model.Mutation, error) {
	family, qualifier := rule.GetFamilyName(), codec.String(rule.GetColumnQualifier())
	switch r := rule.GetRule().(type) {
	case *bigtablepb.ReadModifyWriteRule_AppendValue:
		return model.Append(family, qualifier, codec.String(r.AppendValue)), nil
	case *bigtablepb.ReadModifyWriteRule_IncrementAmount:
		return model.IncrementInt64(family, qualifier, r.IncrementAmount), nil
	}
	return model.Mutation{}, invalid("a rule needs an append_value or an increment_amount")
}

func tokenOf(idempotency *bigtablepb.Idempotency) (string, error) {
	const minTokenBytes = 8
	token, started := idempotency.GetToken(), idempotency.GetStartTime()
	switch {
	case len(token) == 0:
		return "", nil
	case len(token) < minTokenBytes:
		return "", invalid("an idempotency token must be at least %d bytes long", minTokenBytes)
	case started.GetSeconds() != 0 && time.Since(started.AsTime()) > model.TokenLifetime:
		return "", model.ErrFailedPrecondition.Errorf(
			"the first attempt at this mutation is over %s old, so its idempotency token may have expired", model.TokenLifetime)
	}
	return codec.String(token), nil
}
