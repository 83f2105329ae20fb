package analytics

import (
	"testing"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/model"
)

func TestAnswersAreComparedWithDuckDBsTypes(t *testing.T) {
	err := withDuck(t.TempDir(), func(db duck) error {
		for _, test := range []struct{ expression, same, different string }{
			{"12345678901234.50::DECIMAL(18,2)", "12345678901234.5", "12345678901234.51"},
			{"9007199254740993::HUGEINT", "9007199254740993", "9007199254740992"},
			{"7::TINYINT", "7.0", "seven"},
			{"1 / 3", "0.333333333333", "0.333333"},
			{"'007'", "007", "7"},
			{"DATE '1995-06-17'", "1995-06-17", "1995-06-18"},
			{"TIMESTAMP '2013-01-01 10:00:00'", "2013-01-01T10:00:00Z", "2013-01-01"},
		} {
			want, err := db.query(t.Context(), "SELECT "+test.expression)
			if err != nil {
				return err
			}
			same := []model.Value{{Kind: model.KindText, Text: test.same}}
			if err := (answer{same}).check(want); err != nil {
				t.Errorf("%s: %v", test.expression, err)
			}
			for _, wrong := range []answer{{{{Kind: model.KindText, Text: test.different}}}, {{{}}}, {}, {same, same}, {{same[0], same[0]}}} {
				if wrong.check(want) == nil {
					t.Errorf("%s passed as %v", test.expression, wrong)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestLineitemIsSortedAndRepeatable(t *testing.T) {
	const rows = 5000
	data := lineitem(rows)
	var runs [2]driver.Tally
	for i := range runs {
		runs[i].Exact = true
		last := ""
		for record := range data.records {
			key := data.key(record)
			if key <= last {
				t.Fatalf("key %q follows %q", key, last)
			}
			last = key
			runs[i].AddWrite(model.Write{Key: key, Mutations: data.appendCells(nil, oneFamily, record)})
		}
	}
	if err := runs[0].Check(runs[1]); err != nil || runs[0].Rows != rows {
		t.Errorf("%d rows; %v", runs[0].Rows, err)
	}
}
