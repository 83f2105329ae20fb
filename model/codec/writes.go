package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tartandb/tartan/model"
)

// The flags of a write.
const (
	writeIf = 1 << iota
	writeNegate
	writeElse
	writeToken
	writeCondition // any condition but a filter
	writeFlags     = 1<<iota - 1
)

// The bits that a mutation adds to its header.
const (
	mutationKind  = 1 << (4 + iota) // a kind other than MutationSet follows
	mutationRange                   // QualifierEnd and Times follow
	mutationDelta
	mutationHeader = headerShared | mutationKind | mutationRange | mutationDelta
)

// AppendWrites appends a batch of writes. It loses nothing, so a write that was invalid stays invalid in the same way.
func AppendWrites(dst []byte, writes []model.Write) []byte {
	var h writeEncoder
	return h.appendWrites(dst, writes)
}

// WritePieces is AppendWrites in pieces. Each value of apartBytes or more is a piece, and is not copied, so none may be changed.
func WritePieces(writes []model.Write, apartBytes int) [][]byte {
	h := writeEncoder{apartBytes: apartBytes}
	last := h.appendWrites(nil, writes)
	return append(h.pieces, last)
}

type writeEncoder struct {
	history
	apartBytes int      // zero for one piece
	pieces     [][]byte // what comes before the bytes that are being appended to
}

func (h *writeEncoder) appendWrites(dst []byte, writes []model.Write) []byte {
	dst = appendCount(dst, len(writes))
	for i := range writes {
		w := &writes[i]
		filtered := w.If != nil && w.If.Kind == model.ConditionFilter
		dst = append(AppendText(dst, w.Key), flag(filtered, writeIf)|flag(filtered && w.If.Negate, writeNegate)|
			flag(w.If != nil && !filtered, writeCondition)|
			flag(len(w.Else) > 0, writeElse)|flag(w.Token != "", writeToken))
		dst = h.appendMutations(dst, w.Mutations)
		if len(w.Else) > 0 {
			dst = h.appendMutations(dst, w.Else)
		}
		if filtered {
			dst = appendFilter(dst, &w.If.Filter)
		} else if w.If != nil {
			dst = appendCondition(dst, w.If)
		}
		if w.Token != "" {
			dst = AppendText(dst, w.Token)
		}
		if i+1 < len(writes) {
			h.endWrite(w)
		}
	}
	return dst
}

func (h *writeEncoder) appendMutations(dst []byte, mutations []model.Mutation) []byte {
	dst = appendCount(dst, len(mutations))
	for i := range mutations {
		m := &mutations[i]
		header := flag(m.Kind != model.MutationSet, mutationKind) | flag(m.Delta != 0, mutationDelta) |
			flag(m.QualifierEnd != "" || m.Times != model.TimeRange{}, mutationRange)
		if dst = h.append(dst, header, column{m.Family, m.Qualifier}, m.Timestamp); h.apartBytes == 0 || len(m.Value) < h.apartBytes {
			dst = AppendText(dst, m.Value)
		} else {
			h.pieces, dst = append(h.pieces, appendCount(dst, len(m.Value)), Bytes(m.Value)), nil
		}
		if header&mutationKind != 0 {
			dst = append(dst, byte(m.Kind))
		}
		if header&mutationRange != 0 {
			dst = appendTimes(AppendText(dst, m.QualifierEnd), m.Times)
		}
		if header&mutationDelta != 0 {
			dst = binary.AppendVarint(dst, m.Delta)
		}
	}
	return dst
}

func (h *history) endWrite(w *model.Write) {
	if !h.endRow() {
		return
	}
	h.above = slices.Grow(h.above, len(w.Mutations)+len(w.Else))
	for _, branch := range [...][]model.Mutation{w.Mutations, w.Else} {
		for i := range branch {
			h.remember(branch[i].Family, branch[i].Qualifier)
		}
	}
}

// WriteDecoder unpacks batches of writes. The zero value is ready.
type WriteDecoder struct {
	// Untrusted refuses, with ErrTooLarge and before it takes the memory, a batch that is more than one request may be.
	Untrusted bool

	writes    []model.Write
	mutations []model.Mutation
	history   history
}

// Decode returns the writes in any number of batches that lie end to end. Its slices are reused by the next call.
func (d *WriteDecoder) Decode(data string) ([]model.Write, error) {
	d.Reset()
	quotas := writeQuotas{
		d.quota("rows", model.MaxMutations), d.quota("mutations", model.MaxMutations), d.quota("filters", maxFilters),
	}
	r := NewReader(data)
	for r.Len() > 0 {
		d.readBatch(r, &quotas)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return d.writes, nil
}

type writeQuotas struct{ writes, mutations, filters quota }

func (d *WriteDecoder) readBatch(r *Reader, quotas *writeQuotas) {
	for left := quotas.writes.count(r); left > 0 && r.Err() == nil; left-- {
		w := model.Write{Key: r.Text()}
		flags := r.flags(writeFlags)
		w.Mutations = d.readMutations(r, quotas.mutations.count(r))
		if flags&writeElse != 0 {
			w.Else = d.readMutations(r, quotas.mutations.count(r))
		}
		if flags&writeIf != 0 {
			w.If = &model.Condition{Filter: readFilter(r, &quotas.filters, 1), Negate: flags&writeNegate != 0}
		} else if flags&writeCondition != 0 {
			w.If = new(readCondition(r, &quotas.filters, 1))
		}
		if flags&writeToken != 0 {
			w.Token = r.Text()
		}
		if left > 1 {
			d.history.endWrite(&w)
		}
		d.writes = append(d.writes, w)
	}
	d.history.reset()
}

// Reset ends the life of the last batch's slices, so that an idle decoder does not keep that batch in memory.
func (d *WriteDecoder) Reset() {
	clear(d.writes)
	clear(d.mutations)
	d.writes, d.mutations = d.writes[:0], d.mutations[:0]
}

func (d *WriteDecoder) quota(what string, limit int) quota {
	if !d.Untrusted {
		limit = math.MaxInt
	}
	return quota{what: what, limit: limit}
}

func (d *WriteDecoder) readMutations(r *Reader, count int) []model.Mutation {
	if count == 0 {
		return nil
	}
	h, start := &d.history, len(d.mutations)
	if cap(d.mutations)-start < count {
		// Doubling keeps the abandoned arrays, which earlier writes still use, to the size of the last.
		d.mutations = slices.Grow(d.mutations, max(start, min(count, trustedCount)))
	}
	for ; count > 0 && r.Err() == nil; count-- {
		header := r.flags(mutationHeader)
		h.read(r, header)
		d.mutations = append(d.mutations, model.Mutation{})
		m := &d.mutations[len(d.mutations)-1]
		m.Kind, m.Family, m.Qualifier = model.MutationSet, h.last.family, h.last.qualifier
		m.Timestamp, m.Value = h.timestamp, r.Text()
		if header&mutationKind != 0 {
			m.Kind = model.MutationKind(r.Byte())
		}
		if header&mutationRange != 0 {
			m.QualifierEnd, m.Times = r.Text(), readTimes(r)
		}
		if header&mutationDelta != 0 {
			m.Delta = r.Varint()
		}
	}
	return slices.Clip(d.mutations[start:])
}
