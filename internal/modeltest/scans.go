package modeltest

import (
	"context"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
)

// Scanner is a Store that can read columns as a query does.
type Scanner interface {
	// Scan returns the newest value of each of the columns that each row has, by its key.
	Scan(ctx context.Context, request scan.Request) (map[string]map[scan.Column]string, error)
}

func (h *history) scan() {
	scanner, can := h.store.(Scanner)
	if !can {
		return
	}
	var request scan.Request
	for range uniform(h.t, 4) {
		request.Columns = append(request.Columns, scan.Column{Family: h.drawFamily().Name, Qualifier: pick(h.t, h.words.Qualifiers)})
	}
	request.Ordered = uniform(h.t, 3) == 0
	rows, err := reference.Collect(h.t.Context(), h.oracle, tableName, model.Read{})
	h.must(err)
	want := map[string]map[scan.Column]string{}
	for _, row := range rows {
		want[row.Key] = map[scan.Column]string{}
		for _, cell := range row.Cells {
			if column := (scan.Column{Family: cell.Family, Qualifier: cell.Qualifier}); slices.Contains(request.Columns, column) {
				want[row.Key][column] = cell.Value
			}
		}
	}
	got, err := scanner.Scan(h.t.Context(), request)
	h.must(err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		h.t.Fatalf("scan at %d of %+v differs (-want +got):\n%s", h.now.Load(), request, diff)
	}
}
