package bigtable

import (
	"bytes"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// bounds is any of the protocol's ranges of bytes. Of each pair at most one is set, and one that is not set is nil.
type bounds struct {
	startClosed, startOpen []byte
	endClosed, endOpen     []byte
}

func (b bounds) start() []byte { return either(b.startClosed, b.startOpen) }
func (b bounds) end() []byte   { return either(b.endClosed, b.endOpen) }

func either(a, b []byte) []byte {
	if a != nil {
		return a
	}
	return b
}

func (b bounds) halfOpen() model.Range {
	r := model.Range{Start: codec.String(b.start()), End: codec.String(b.end())}
	if b.startOpen != nil {
		r.Start = model.After(r.Start)
	}
	if b.endClosed != nil {
		r.End = model.After(r.End)
	}
	return r
}

func (b bounds) misordered(what string) error {
	return invalid("%s range: its start %s must be less than its end %s",
		what, model.Quote(string(b.start())), model.Quote(string(b.end())))
}

// keyRange takes an empty end, open or closed, as the end of the table.
func keyRange(r *bigtablepb.RowRange) (model.Range, error) {
	b := bounds{r.GetStartKeyClosed(), r.GetStartKeyOpen(), r.GetEndKeyClosed(), r.GetEndKeyOpen()}
	if len(b.end()) == 0 {
		b.endClosed = nil
		return b.halfOpen(), nil
	}
	if order := bytes.Compare(b.start(), b.end()); order > 0 || (order == 0 && (b.startOpen != nil || b.endOpen != nil)) {
		return model.Range{}, b.misordered("row")
	}
	return b.halfOpen(), nil
}

// rangeFilter gives f a range of qualifiers or values. These may be empty, so an empty end is a real bound.
func rangeFilter(f model.Filter, what string, b bounds) (model.Filter, error) {
	if b.end() != nil && bytes.Compare(b.start(), b.end()) > 0 {
		return f, b.misordered(what)
	}
	if f.Range = b.halfOpen(); f.Range.Empty() || (b.end() != nil && f.Range.End == "") {
		return model.Filter{Kind: model.FilterBlockAll}, nil
	}
	return f, nil
}

func timeRange(r *bigtablepb.TimestampRange) model.TimeRange {
	return model.TimeRange{Start: r.GetStartTimestampMicros(), End: r.GetEndTimestampMicros()}
}
