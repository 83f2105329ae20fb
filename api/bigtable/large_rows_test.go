package bigtable

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

// otherLanguage makes a call look like one from Python. gRPC's Go client always names itself in the user agent.
type otherLanguage struct{ grpc.ServerStream }

func (s otherLanguage) Context() context.Context {
	return metadata.NewIncomingContext(s.ServerStream.Context(), metadata.Pairs("user-agent", "grpc-python-asyncio/1.71.0 grpc-c/46.0.0"))
}

func TestALargeRowFitsInMessagesOf4MiBForClientsInOtherLanguages(t *testing.T) {
	store := start(t).store
	h := serveBehind(t, store, admission.NewGate(10, 64<<20, time.Minute),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, otherLanguage{stream})
		}))
	write, digits := model.Write{Key: "large"}, strings.Repeat("0123456", 1<<20)
	for i := range 300 {
		size := map[int]int{0: 5<<20 + 1, 150: 2 << 20, 299: 3<<20 - 1}[i]
		write.Mutations = append(write.Mutations, model.Set("f", fmt.Sprintf("%03d", i), digits[:max(size, 20_000)]).At(1000))
	}
	h.ok(failure(store.Write(h.ctx, storeTable, []model.Write{write})))
	responses, err := h.read("")
	h.ok(err)
	left, value := write.Mutations, ""
	for _, response := range responses {
		for _, chunk := range response.Chunks {
			if first := value == ""; first != (chunk.Qualifier != nil) || first != (chunk.TimestampMicros == 1000) {
				t.Fatalf("a chunk of column %s has the qualifier %v and the timestamp %d", left[0].Qualifier, chunk.Qualifier, chunk.TimestampMicros)
			}
			if value += string(chunk.Value); chunk.ValueSize == 0 {
				if value != left[0].Value {
					t.Fatalf("column %s differs", left[0].Qualifier)
				}
				left, value = left[1:], ""
			}
			if chunk.GetCommitRow() != (len(left) == 0) {
				t.Fatalf("with %d cells left, commit_row is %t", len(left), chunk.GetCommitRow())
			}
		}
	}
	if len(left) > 0 {
		t.Errorf("%d cells are missing", len(left))
	}
}

func TestARowOverTheLimitIsNamedAsJavaExpects(t *testing.T) {
	h, _ := startFilled(t, admission.NewGate(10, 64<<10, time.Minute), 1, 3, 100_000)
	_, err := h.read("")
	details := status.Convert(err).Details()
	if len(details) != 1 {
		t.Fatalf("%v has the details %v", err, details)
	}
	h.equal(details[0].(*errdetails.ErrorInfo),
		`reason: "LargeRowReadError" domain: "bigtable.googleapis.com" metadata {key: "rowKeyBase64Encoded" value: "MDAwMDA="}`)
}
