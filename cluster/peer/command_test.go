package peer

import (
	"reflect"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

func sent[M proto.Message](t *testing.T, message M) M {
	data, err := proto.Marshal(message)
	received := message.ProtoReflect().New().Interface().(M)
	if err != nil || proto.Unmarshal(data, received) != nil {
		t.Fatalf("%T does not survive its encoding: %v", message, err)
	}
	return received
}

// fill gives every field a value of its own, so that a field which a conversion forgets shows.
func fill(value reflect.Value, next *uint64) {
	*next++
	switch value.Kind() {
	case reflect.Struct:
		if value.Type() == reflect.TypeFor[model.Table]() {
			value.Set(reflect.ValueOf(model.Table{Name: "t", ID: *next, Families: []model.Family{{Name: "f"}}}))
			return
		}
		for _, field := range value.Fields() {
			fill(field, next)
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), next)
	case reflect.String:
		value.SetString(string([]byte{byte(*next)}))
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(*next).Convert(value.Type()))
	}
}

func filled[T Command | Reply | Greeting]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), new(uint64))
	return value
}

func TestEveryFieldCrossesTheWire(t *testing.T) {
	command, reply, greeting := filled[Command](), filled[Reply](), filled[Greeting]()
	command.Range.Start, command.Seek, reply.Hints[0].Range.End = "\xff", region.SeekKey{Key: "\xfe", Before: true}, "\xfd" // not UTF-8
	message, err := command.message()
	if got, _ := commandOf(sent(t, message)); err != nil || !reflect.DeepEqual(got, command) {
		t.Errorf("sent %+v, received %+v: %v", command, got, err)
	}
	if got := replyOf(sent(t, reply.message())); !reflect.DeepEqual(got, reply) {
		t.Errorf("sent %+v, received %+v", reply, got)
	}
	if got := greetingOf(sent(t, greeting.message())); got != greeting || got.Member == (gossip.Member{}) {
		t.Errorf("sent %+v, received %+v", greeting, got)
	}
}

// A node that read another's OpFlush as OpFence would destroy its replicas.
func TestOperationsKeepTheirNumbers(t *testing.T) {
	for first, ops := range map[Op][]Op{
		1:   {OpDeleteRange, OpSetSchema, OpSplit, OpChangeMembers, OpTransferLead, OpCheckpoint, OpUsage, OpSync, OpDigest, OpRewindClock, OpCheckClock},
		100: {OpLocate, OpList, OpBootstrap, OpFlush, OpCompact, OpFence, OpDrop, OpRefreshMembers},
	} {
		for i, op := range ops {
			if op != first+Op(i) {
				t.Errorf("%s has become %d", op, op)
			}
		}
	}
}

func TestAPartOfACommandHasTheBlocksThatOverlapIt(t *testing.T) {
	whole := Command{Blocks: []model.Block{{First: "a", Last: "c"}, {First: "d", Last: "d"}, {First: "e", Last: "g"}}}
	for part, want := range map[model.Range]string{{}: "ade", {End: "d"}: "a", {Start: "c", End: "e"}: "ad", {Start: "c\x00"}: "de", {Start: "h"}: ""} {
		got := ""
		for _, block := range whole.Within(part).Blocks {
			got += block.First
		}
		if got != want {
			t.Errorf("%q has the blocks %q, want %q", part, got, want)
		}
	}
}
