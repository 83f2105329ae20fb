package query

import (
	"encoding/binary"
	"errors"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
)

// The first byte of a task. A change to what a task or its parts mean takes a new number, so that nodes of different
// versions refuse each other and never disagree in silence.
const (
	taskQuery  = 1 // answered by the parts below
	taskSearch = 2 // answered by one list of names
)

// The first byte of a part.
const (
	partBegin   = 1 // the keys that the parts after it cover; sent only when rows come in reverse
	partRows    = 2 // rows of the result, in order
	partRecords = 3 // records of a collector
	partReport  = 4
)

var errUnknownKind = errors.New("unknown kind; do the nodes run the same version?")

// finish checks that a whole message was read.
func finish(r *codec.Reader) error {
	if err := r.Finish(); err != nil {
		return model.ErrInternal.Errorf("a query message from another node cannot be read: %v", err)
	}
	return nil
}

// task is all that a plan is built from. Of the table, that is its name and those of its families.
type task struct {
	query   model.Query
	table   *model.Table
	columns []plan.Name // the catalog
}

func (t *task) encode() []byte {
	if t.table == nil {
		return nil
	}
	dst := append(make([]byte, 0, len(t.query.SQL)+128), taskQuery)
	dst = codec.AppendText(codec.AppendText(dst, t.query.SQL), t.table.Name)
	dst = appendList(dst, t.query.Params, func(dst []byte, param model.Value) []byte {
		return codec.AppendText(append(dst, byte(param.Kind)), param.Text)
	})
	dst = appendList(dst, t.table.Families, func(dst []byte, f model.Family) []byte { return codec.AppendText(dst, f.Name) })
	return appendNames(dst, t.columns)
}

func readTask(r *codec.Reader) (t task) {
	t.query.SQL, t.table = r.Text(), &model.Table{}
	t.table.Name = r.Text()
	t.query.Params = readList(r, func(r *codec.Reader) model.Value {
		return model.Value{Kind: model.ValueKind(r.Byte()), Text: r.Text()}
	})
	t.table.Families = readList(r, func(r *codec.Reader) model.Family { return model.Family{Name: r.Text()} })
	t.columns = readNames(r)
	return t
}

func (s *search) encode() []byte {
	return appendList(appendList([]byte{taskSearch}, s.keys, appendRange), s.families, func(dst []byte, f familySearch) []byte {
		return appendList(codec.AppendText(dst, f.name), f.among, codec.AppendText)
	})
}

func readSearch(r *codec.Reader) *search {
	return &search{keys: model.MergeRanges(readList(r, readRange)), families: readList(r, func(r *codec.Reader) familySearch {
		return familySearch{name: r.Text(), among: readList(r, (*codec.Reader).Text)}
	})}
}

func (p *report) counters() []*int64 {
	return []*int64{&p.stats.BytesRead, &p.stats.BlocksRead, &p.stats.BlocksSkipped, &p.stats.RowsScanned, &p.stats.RowsMerged}
}

func (p *report) encode() []byte {
	dst := []byte{partReport}
	for _, counter := range p.counters() {
		dst = binary.AppendVarint(dst, *counter)
	}
	return appendList(appendList(dst, p.stats.Indexes, codec.AppendText), p.seen, func(dst []byte, seen bool) []byte {
		if seen {
			return append(dst, 1)
		}
		return append(dst, 0)
	})
}

func readReport(r *codec.Reader) (p report) {
	for _, counter := range p.counters() {
		*counter = r.Varint()
	}
	p.stats.Indexes = readList(r, (*codec.Reader).Text)
	p.seen = readList(r, func(r *codec.Reader) bool { return r.Byte() != 0 })
	return p
}

func appendNames(dst []byte, names []plan.Name) []byte {
	return appendList(dst, names, func(dst []byte, name plan.Name) []byte {
		return codec.AppendText(codec.AppendText(dst, name.Family), name.Qualifier)
	})
}

func readNames(r *codec.Reader) []plan.Name {
	return readList(r, func(r *codec.Reader) plan.Name { return plan.Name{Family: r.Text(), Qualifier: r.Text()} })
}

func appendRange(dst []byte, keys model.Range) []byte {
	return codec.AppendText(codec.AppendText(dst, keys.Start), keys.End)
}

func readRange(r *codec.Reader) model.Range { return model.Range{Start: r.Text(), End: r.Text()} }

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(items)))
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return dst
}

func readList[T any](r *codec.Reader, readItem func(*codec.Reader) T) (items []T) {
	for count := r.Count(); count > 0 && r.Err() == nil; count-- {
		items = append(items, readItem(r))
	}
	return items
}
