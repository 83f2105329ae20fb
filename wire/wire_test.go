package wire

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

// Every field of the model's types is drawn, so one that is added there and forgotten here fails the test.
func checkRoundTrip[Model any, Message interface {
	proto.Message
	Model() Model
}](t *testing.T, from func(Model) Message) {
	leaf := rapid.Custom(func(t *rapid.T) model.Rule { return model.Rule{MaxVersions: rapid.Int().Draw(t, "versions")} })
	values := rapid.MakeCustom[Model](rapid.MakeConfig{
		Types: map[reflect.Type]*rapid.Generator[any]{
			reflect.TypeFor[[]model.Rule](): rapid.SliceOf(leaf).AsAny(),
			reflect.TypeFor[string]():       rapid.SampledFrom([]string{"", "a", "b", "\xff\x00"}).AsAny(),
		},
	})
	t.Run(reflect.TypeFor[Model]().Name(), rapid.MakeCheck(func(t *rapid.T) {
		want := values.Draw(t, "value")
		message := from(want)
		encoded, err := proto.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		decoded := message.ProtoReflect().New().Interface().(Message)
		if err := proto.Unmarshal(encoded, decoded); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, decoded.Model(), cmpopts.EquateEmpty(), everyField); diff != "" {
			t.Fatal(diff)
		}
	}))
}

// everyField bypasses the Equal methods that ignore what the store assigns.
var everyField = func() cmp.Options {
	type table model.Table
	type family model.Family
	return cmp.Options{
		cmp.Transformer("table", func(t model.Table) table { return table(t) }),
		cmp.Transformer("family", func(f model.Family) family { return family(f) }),
		cmp.Comparer(func(a, b *model.Rule) bool { return a == b || (a != nil && b != nil && a.Equal(*b)) }),
	}
}()

func TestMessagesKeepEveryField(t *testing.T) {
	checkRoundTrip(t, FromTable)
	checkRoundTrip(t, func(a model.Alteration) *AlterTableRequest { return FromAlteration("t", a) })
	checkRoundTrip(t, FromReadStats)
	checkRoundTrip(t, FromQueryStats)
	checkRoundTrip(t, FromUsage)
	checkRoundTrip(t, FromRegion)
	checkRoundTrip(t, FromNode)
}

func TestStatusesKeepTheirCode(t *testing.T) {
	for _, pair := range statusCodes {
		sent := ToStatus(fmt.Errorf("while testing: %w", pair.model.Errorf("100%% broken")))
		got := FromStatus(sent)
		if status.Code(sent) != pair.grpc || !Answered(sent) || model.CodeOf(got) != pair.model || got.Error() != "while testing: 100% broken" {
			t.Errorf("%s was sent as %v and came back as %s: %v", pair.model, sent, model.CodeOf(got), got)
		}
	}
	if got := FromStatus(ToStatus(context.DeadlineExceeded)); !errors.Is(got, context.DeadlineExceeded) {
		t.Errorf("a deadline came back as %v", got)
	}
	if got := FromStatus(ToStatus(model.ErrNotFound.Errorf("bad \xff byte"))); !errors.Is(got, model.ErrNotFound) {
		t.Errorf("a message that is not UTF-8 lost its code: %v", got)
	}
	if broken := status.Error(codes.Unavailable, "connection reset"); Answered(broken) || !errors.Is(FromStatus(broken), model.ErrUnavailable) {
		t.Errorf("a failure of the transport was taken for %v", FromStatus(broken))
	}
}

func TestCoalesceFillsMessagesAndKeepsOrder(t *testing.T) {
	queue := make(chan *Call, 100)
	for id := range uint64(cap(queue)) {
		queue <- &Call{Id: id, Body: make([]byte, 1000)}
	}
	close(queue)
	var ids []uint64
	messages := 0
	Coalesce(queue, func() bool { return true }, func(calls []*Call) {
		if size := proto.Size(&Calls{Calls: calls}); size > BatchBytes {
			t.Errorf("a message has %d bytes", size)
		}
		messages, ids = messages+1, append(ids, Each(calls, (*Call).GetId)...)
	})
	if messages != 4 || len(ids) != cap(queue) || !slices.IsSorted(ids) {
		t.Errorf("%d messages held %v", messages, ids)
	}
}

func FuzzValues(f *testing.F) {
	f.Add([]byte{1, 0}, []byte("\x02hi\x00"))
	f.Fuzz(func(t *testing.T, kinds, texts []byte) {
		values, err := (&Values{Kinds: kinds, Texts: texts}).Model()
		if err != nil {
			return
		}
		var list Values
		list.Add(values)
		if again, err := list.Model(); err != nil || len(values) != len(kinds) || !slices.Equal(values, again) {
			t.Errorf("%v came back as %v, %v", values, again, err)
		}
	})
}
