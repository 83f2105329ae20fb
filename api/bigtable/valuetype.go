package bigtable

import (
	"encoding/base64"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
)

const maxValueTypeBytes = 4096

// valueTypeOf returns a family's aggregate or else, as model.Family.ValueType, the declared type in encoded form.
func valueTypeOf(valueType *adminpb.Type) (_ model.Aggregate, declared string, err error) {
	aggregate := valueType.GetAggregateType()
	if aggregate == nil {
		encoded, err := proto.Marshal(valueType)
		if err != nil || len(encoded) > maxValueTypeBytes {
			return "", "", invalid("value_type must be a valid message of at most %d bytes", maxValueTypeBytes)
		}
		return model.AggregateNone, base64.StdEncoding.EncodeToString(encoded), nil
	}
	switch input := aggregate.GetInputType().GetInt64Type(); {
	case aggregate.GetHllppUniqueCount() != nil:
		return "", "", unsupported("HyperLogLog++ aggregates")
	case input == nil:
		return "", "", invalid("the input_type of a sum, min or max must be Int64")
	case input.GetEncoding().GetOrderedCodeBytes() != nil:
		return "", "", unsupported("aggregates in any encoding but big-endian bytes")
	case aggregate.GetSum() != nil:
		return model.AggregateSum, "", nil
	case aggregate.GetMin() != nil:
		return model.AggregateMin, "", nil
	case aggregate.GetMax() != nil:
		return model.AggregateMax, "", nil
	}
	return "", "", invalid("an aggregate type needs an aggregator")
}

// valueTypeMessage returns nil for a family of plain bytes.
func valueTypeMessage(family *model.Family) *adminpb.Type {
	number := &adminpb.Type{Kind: &adminpb.Type_Int64Type{Int64Type: &adminpb.Type_Int64{Encoding: &adminpb.Type_Int64_Encoding{
		Encoding: &adminpb.Type_Int64_Encoding_BigEndianBytes_{BigEndianBytes: &adminpb.Type_Int64_Encoding_BigEndianBytes{}},
	}}}}
	aggregate := &adminpb.Type_Aggregate{InputType: number, StateType: number}
	switch family.Aggregate {
	case model.AggregateSum:
		aggregate.Aggregator = &adminpb.Type_Aggregate_Sum_{Sum: &adminpb.Type_Aggregate_Sum{}}
	case model.AggregateMin:
		aggregate.Aggregator = &adminpb.Type_Aggregate_Min_{Min: &adminpb.Type_Aggregate_Min{}}
	case model.AggregateMax:
		aggregate.Aggregator = &adminpb.Type_Aggregate_Max_{Max: &adminpb.Type_Aggregate_Max{}}
	default:
		var declared adminpb.Type
		encoded, err := base64.StdEncoding.DecodeString(family.ValueType)
		if err != nil || len(encoded) == 0 || proto.Unmarshal(encoded, &declared) != nil {
			return nil
		}
		return &declared
	}
	return &adminpb.Type{Kind: &adminpb.Type_AggregateType{AggregateType: aggregate}}
}
