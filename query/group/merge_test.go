package group_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// columns make a value for a row of a batch, or "" for NULL. Some change their form from batch to batch.
var columns = map[string]func(r *rand.Rand, batch int) string{
	"few":    func(r *rand.Rand, _ int) string { return []string{"", "x", "y", "7"}[r.IntN(4)] },
	"id":     func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(4000)) },
	"sparse": func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(4000) * 1_000_003) },
	"word": func(r *rand.Rand, _ int) string {
		return []string{"W", " w", "", "-", "1e"}[r.IntN(5)] + fmt.Sprint(r.IntN(3000))
	},
	"huge": func(r *rand.Rand, _ int) string { return fmt.Sprint(9e17 + r.Int64N(9e16)) },
	"price": func(r *rand.Rand, batch int) string {
		if r.IntN(5) == 0 {
			return ""
		}
		return fmt.Sprintf("%.*f", batch%7, r.Float64()*200-50)
	},
	"name": func(r *rand.Rand, _ int) string { return fmt.Sprint("n", r.IntN(200_000)) },
	"gap":  func(_ *rand.Rand, batch int) string { return []string{"1", "2", "3", "", "5"}[batch%5] },
	"at": func(r *rand.Rand, batch int) string {
		layouts := []string{time.RFC3339, time.DateOnly, time.DateTime + ".000", time.DateTime + " MST"}
		return time.Unix(int64(r.IntN(2000)-1000)*36_000, 0).UTC().Format(layouts[(batch+r.IntN(20)/19)%len(layouts)])
	},
}

// vectors is a batch as a vector.Source.
type vectors []*column.Vector

func (v vectors) Vector(input int) (*column.Vector, error) { return v[input], nil }
func (vectors) Stats(int) *column.Stats                    { return nil }
func (vectors) Check() error                               { return nil }

func newBatch(p *plan.Plan, r *rand.Rand, number, batchRows int) *vector.Frame {
	var batch vectors
	for _, input := range p.Inputs {
		b := column.Builder{Format1: true} // the kernels take no 19-digit slots
		for row := range batchRows {
			if text := columns[input.Qualifier](r, number); text != "" {
				b.Add(row, text)
			}
		}
		batch = append(batch, b.Build(batchRows))
	}
	f := new(vector.Frame)
	f.Reset(batch, len(batch), batchRows)
	return f
}

func allAtOnce(count int, job func(i int)) error {
	var jobs sync.WaitGroup
	for i := range count {
		jobs.Go(func() { job(i) })
	}
	jobs.Wait()
	return nil
}

// results merges and releases the parts, and returns the plan's encoded rows.
func results(t *testing.T, p *plan.Plan, parts group.Parts) []string {
	if err := parts.Merge(allAtOnce, true); err != nil {
		t.Fatal(err)
	}
	var reader group.Reader
	sorter := result.NewSorter(p, nil)
	for _, stretch := range parts.Stretches() {
		for row := range reader.Results(stretch) {
			if p.Having == nil || p.Having.Eval(row).IsTrue() {
				sorter.AddRow(row)
			}
		}
	}
	for _, part := range parts {
		part.Release()
	}
	sorter.Sort()
	return slices.Collect(sorter.Rows())
}

// sent returns the parts as they arrive on another node, whose workers take the records in turn.
func sent(t *testing.T, p *plan.Plan, parts group.Parts) group.Parts {
	if err := parts.Merge(allAtOnce, false); err != nil {
		t.Fatal(err)
	}
	received, turn := group.Parts{group.New(p), group.New(p)}, 0
	for _, part := range parts {
		for record := range part.Records() {
			r := codec.NewReader(string(record))
			turn++
			if received[turn%2].MergeRecord(r); r.Finish() != nil {
				t.Fatal(r.Err())
			}
		}
	}
	return received
}

func TestPartsAgreeWithOneThatTakesRows(t *testing.T) {
	for _, sql := range []string{
		"SELECT count(*), count(DISTINCT f.word), count(DISTINCT f.few), sum(DISTINCT f.id), min(f.at), max(f.id * f.price), sum(f.huge) FROM t",
		"SELECT f.id, count(f.price), sum(f.price), min(f.price), max(f.at), sum(f.huge * 9) FROM t GROUP BY 1",
		"SELECT f.few, sum(f.id * 1e-25) AS s FROM t GROUP BY 1 HAVING s < 2",
		"SELECT f.id, sum(f.gap), sum(f.id) FROM t GROUP BY 1",
		"SELECT f.sparse, f.few, count(*), max(f.price * 2), min(f.word), max(f.few) FROM t GROUP BY 1, 2",
		"SELECT f.word, avg(DISTINCT f.id % 3), count(DISTINCT f.few) FROM t GROUP BY 1 HAVING count(DISTINCT f.few) >= 2",
		"SELECT f.at, sum(f.id) FROM t GROUP BY 1 HAVING sum(f.id) > 2500.5 AND count(f.price) < 3",
		"SELECT f.few || '-' || f.few, lower(substr(f.word, 1, 3)), max(upper(f.word)) FROM t GROUP BY 1, 2",
		"SELECT f.id, f.sparse, sum(f.price) FROM t GROUP BY 1, 2 HAVING count(*) = 1",
		"SELECT f.id, sum(round(f.price) - 200) AS s FROM t GROUP BY 1 ORDER BY s DESC LIMIT 30 OFFSET 5",
		"SELECT f.word, sum(DISTINCT nullif(f.id % 3, 0)) AS s FROM t GROUP BY 1 ORDER BY s LIMIT 30",
		"SELECT f.at, count(f.price) AS n, count(DISTINCT f.few) FROM t GROUP BY 1 ORDER BY n LIMIT 1000",
	} {
		compareParts(t, sql, 1500, 4)
	}
}

func TestPartsTooLargeForTheCache(t *testing.T) {
	compareParts(t, "SELECT f.sparse, f.id % 40, sum(f.id), count(DISTINCT f.few) FROM t GROUP BY 1, 2", 30_000, 2)
	compareParts(t, "SELECT f.name, count(*) AS n FROM t GROUP BY 1 HAVING n > 1", 20_000, 2)
}

// compareParts adds batches to one part and to more, and the same rows one by one to another.
func compareParts(t *testing.T, sql string, batchRows, mostParts int) {
	statement, err := syntax.Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Build(statement, &model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for count := 1; count <= mostParts; count++ {
		unsifted := *p // whose groups all reach the sorter
		unsifted.Having, unsifted.Limit = nil, plan.NoLimit
		r, whole := rand.New(rand.NewPCG(1, uint64(count))), group.New(&unsifted)
		var parts group.Parts
		for range count {
			parts = append(parts, group.New(p))
		}
		for number := range 9 {
			f, mask := newBatch(p, r, number, batchRows), column.FullBitmap(batchRows)
			mask.ClearRange(r.IntN(100), r.IntN(batchRows))
			for range f.Each(mask) {
				whole.AddRow(f)
			}
			if failure := parts[r.IntN(count)].AddBatch(f, mask); failure != value.Null {
				t.Fatalf("%s: %s", sql, p.Explain(failure))
			}
		}
		if count == 3 {
			parts = sent(t, p, parts)
		}
		if got, want := results(t, p, parts), results(t, p, group.Parts{whole}); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: %d parts give another result than one", sql, count)
		}
	}
}
