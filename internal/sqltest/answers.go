package sqltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// Answer is the result of a query, or its error.
type Answer struct {
	Types []datatype.Type
	Rows  [][]model.Value
	Err   error
}

// Runner runs a query, as a store's Query does.
type Runner func(context.Context, model.Query, func(model.QueryBatch) error) (model.QueryStats, error)

// Ask runs the query on Tartan.
func (q Query) Ask(ctx context.Context, run Runner) (a Answer) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, a.Err = run(ctx, q.Query, func(batch model.QueryBatch) error {
		a.Types, a.Rows = batch.Types, append(a.Rows, batch.Rows...)
		return nil
	})
	return a
}

// sameOutcome checks that both answers are errors or that neither is. Only a query that was made to fail may, or
// one with a slip of the generator that both sides name: a pattern over the limit, or a key of (a OR b) that is lost in
// ((a OR b) OR c), which is read as one list of three.
func (q Query) sameOutcome(want, got Answer) error {
	bothSay := func(text string) bool {
		return strings.Contains(want.Err.Error(), text) && strings.Contains(got.Err.Error(), text)
	}
	refused := want.Err != nil && errors.Is(got.Err, model.ErrInvalid)
	if (want.Err == nil && got.Err == nil) || (refused && (q.mayFail || bothSay("GROUP BY") || bothSay("a pattern that is too long"))) {
		return nil
	}
	return fmt.Errorf("got the error %v, want %v", fmt.Sprint(got.Err), fmt.Sprint(want.Err))
}

// Identical checks that two of Tartan's answers have the same types and the same bytes.
func (q Query) Identical(want, got Answer) error {
	if err := q.sameOutcome(want, got); err != nil || want.Err != nil {
		return err
	}
	if !slices.Equal(want.Types, got.Types) {
		return fmt.Errorf("got the types %v, want %v", got.Types, want.Types)
	}
	return q.sameRows(want, got, func(_ int, v model.Value) cell { return cell{exact: fmt.Sprint(v.Kind, ":", v.Text)} })
}

// Agrees checks that Tartan's answer means the same as PostgreSQL's.
func (q Query) Agrees(postgres, got Answer) error {
	if err := q.sameOutcome(postgres, got); err != nil || got.Err != nil {
		return err
	}
	if !slices.EqualFunc(q.kinds, got.Types, kind.allows) {
		return fmt.Errorf("got the types %v, want %v", got.Types, q.kinds)
	}
	return q.sameRows(postgres, got, func(column int, v model.Value) cell { return q.kinds[column].meaning(v) })
}

func (k kind) allows(t datatype.Type) bool {
	switch k {
	case integer, long:
		return t == datatype.Integer || t == datatype.Counter
	case approximate:
		return t == datatype.Float || t == datatype.Decimal
	}
	return string(k) == string(t)
}

// cell is a field in a form that can be compared.
type cell struct {
	exact string
	near  float64
}

func (a cell) compare(b cell) int {
	return cmp.Or(cmp.Compare(a.exact, b.exact), cmp.Compare(a.near, b.near))
}

func (a cell) matches(b cell) bool {
	return a.compare(b) == 0 || (a.exact == b.exact && math.Abs(a.near-b.near) <= 1e-9*max(1, min(math.Abs(a.near), math.Abs(b.near))))
}

// meaning gives every spelling of a value the same cell.
func (k kind) meaning(v model.Value) cell {
	if v.Kind == model.KindNull {
		return cell{exact: "NULL"}
	}
	switch k {
	case integer, long, decimal:
		if n, ok := new(big.Rat).SetString(v.Text); ok {
			return cell{exact: n.RatString()}
		}
	case approximate:
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil {
			return cell{near: f}
		}
	case interval:
		if d, ok := value.ParseDuration(v.Text); ok {
			return cell{exact: value.Decimal.Format(d.Length())}
		}
	case float, boolean, date, timestamp:
		t := value.TypeNamed(datatype.Type(k))
		if parsed := t.Parse(v.Text); !parsed.Failed() {
			return cell{exact: t.Format(parsed)}
		}
	}
	return cell{exact: strconv.Quote(v.Text)}
}

func (q Query) sameRows(want, got Answer, convert func(column int, v model.Value) cell) error {
	var sides [2][][]cell
	for side, a := range []Answer{want, got} {
		for _, row := range a.Rows {
			cells := make([]cell, len(row))
			for i, v := range row {
				cells[i] = convert(i, v)
			}
			sides[side] = append(sides[side], cells)
		}
		if !q.ordered {
			slices.SortFunc(sides[side], func(a, b []cell) int { return slices.CompareFunc(a, b, cell.compare) })
		}
	}
	same := 0
	for same < min(len(want.Rows), len(got.Rows)) && slices.EqualFunc(sides[0][same], sides[1][same], cell.matches) {
		same++
	}
	if same == max(len(want.Rows), len(got.Rows)) {
		return nil
	}
	show := func(rows [][]cell) string {
		return fmt.Sprintf("%.300s", strings.ReplaceAll(fmt.Sprint(rows[same:min(same+3, len(rows))]), " 0}", "}"))
	}
	return fmt.Errorf("got %d rows, want %d; after %d that match,\ngot  %s\nwant %s", len(got.Rows), len(want.Rows), same, show(sides[1]), show(sides[0]))
}
