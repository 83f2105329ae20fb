package bigtable

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"time"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

func (s *dataService) ReadRows(request *bigtablepb.ReadRowsRequest, stream bigtablepb.Bigtable_ReadRowsServer) error {
	began := time.Now()
	table, err := parseTarget(request.TableName, cmp.Or(request.AuthorizedViewName, request.MaterializedViewName))
	if err != nil {
		return err
	}
	read, err := readOf(request)
	if err != nil {
		return err
	}
	out := newRowStream(stream, s.gate)
	defer out.release()
	seen, err := s.store.Read(stream.Context(), table, read, out.add)
	// The rows before a failure are sent too, so that a client resumes after them.
	if err = cmp.Or(err, out.finish()); err != nil {
		return statusError(err)
	}
	if request.RequestStatsView != bigtablepb.ReadRowsRequest_REQUEST_STATS_FULL {
		return nil
	}
	return stream.Send(&bigtablepb.ReadRowsResponse{RequestStats: &bigtablepb.RequestStats{
		StatsView: &bigtablepb.RequestStats_FullReadStatsView{FullReadStatsView: &bigtablepb.FullReadStatsView{
			ReadIterationStats: &bigtablepb.ReadIterationStats{
				RowsSeenCount:      seen.RowsSeen,
				RowsReturnedCount:  out.rows,
				CellsSeenCount:     max(seen.CellsSeen, out.cells), // here it includes an interleave's copies
				CellsReturnedCount: out.cells,
			},
			RequestLatencyStats: &bigtablepb.RequestLatencyStats{FrontendServerLatency: durationpb.New(time.Since(began))},
		}},
	}})
}

func readOf(request *bigtablepb.ReadRowsRequest) (model.Read, error) {
	filter, err := rowFilter(request.Filter)
	if err != nil {
		return model.Read{}, err
	}
	read := model.Read{
		Reverse:  request.Reversed,
		Limit:    int(request.RowsLimit),
		Versions: model.AllVersions,
		Filter:   filter,
		Progress: request.Filter != nil,
	}
	for _, key := range request.Rows.GetRowKeys() {
		read.Keys = append(read.Keys, codec.String(key))
	}
	for _, r := range request.Rows.GetRowRanges() {
		keys, err := keyRange(r)
		if err != nil {
			return model.Read{}, err
		}
		read.Ranges = append(read.Ranges, keys)
	}
	return read, nil
}

// acceptsLastScannedKey reads the client's feature flags. Flags that cannot be read ask for nothing.
func acceptsLastScannedKey(ctx context.Context) bool {
	for _, header := range metadata.ValueFromIncomingContext(ctx, "bigtable-features") {
		var flags bigtablepb.FeatureFlags
		encoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(header, "="))
		if err == nil && proto.Unmarshal(encoded, &flags) == nil && flags.LastScannedRowResponses {
			return true
		}
	}
	return false
}

// acceptsSplitRows reports whether a row may span messages. The protocol allows that, and Python's data client needs it, as
// it takes at most 4 MiB in a message from an emulator. Google's Go client fails on a message that ends inside a row. With an
// emulator, all that it says of itself is gRPC's own user agent.
func acceptsSplitRows(ctx context.Context) bool {
	return !strings.Contains(strings.Join(metadata.ValueFromIncomingContext(ctx, "user-agent"), " "), "grpc-go/")
}

// SampleRowKeys returns the region boundaries inside the range, and then its end.
func (s *dataService) SampleRowKeys(request *bigtablepb.SampleRowKeysRequest, stream bigtablepb.Bigtable_SampleRowKeysServer) error {
	table, err := parseTarget(request.TableName, cmp.Or(request.AuthorizedViewName, request.MaterializedViewName))
	if err != nil {
		return err
	}
	keys, err := keyRange(request.RowRange)
	if err != nil {
		return err
	}
	regions, err := s.store.Regions(stream.Context(), table)
	if err != nil {
		return statusError(err)
	}
	end := either(request.RowRange.GetEndKeyClosed(), request.RowRange.GetEndKeyOpen())
	var offset int64
	for _, region := range regions {
		boundary := region.Range.End
		if boundary != "" && boundary <= keys.Start {
			continue
		}
		offset += max(region.Bytes, 1) // offsets rise even across empty regions
		if boundary == "" || (len(end) > 0 && boundary >= string(end)) {
			break
		}
		if err := stream.Send(&bigtablepb.SampleRowKeysResponse{RowKey: []byte(boundary), OffsetBytes: offset}); err != nil {
			return err
		}
	}
	return stream.Send(&bigtablepb.SampleRowKeysResponse{RowKey: end, OffsetBytes: offset})
}

func (s *dataService) PingAndWarm(_ context.Context, request *bigtablepb.PingAndWarmRequest) (*bigtablepb.PingAndWarmResponse, error) {
	_, err := parseInstance(request.Name)
	return &bigtablepb.PingAndWarmResponse{}, err
}
