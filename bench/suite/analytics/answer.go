package analytics

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tartandb/tartan/model"
)

// Tartan answers in text, and DuckDB in the Go types of its driver.
type (
	answer     [][]model.Value
	duckAnswer [][]any
)

// check returns an error that names the first field in which the two answers differ.
func (a answer) check(want duckAnswer) error {
	if len(a) != len(want) {
		return fmt.Errorf("wrong answer: %d rows, but DuckDB has %d", len(a), len(want))
	}
	for i, row := range a {
		if len(row) != len(want[i]) {
			return fmt.Errorf("wrong answer: %d columns, but DuckDB has %d", len(row), len(want[i]))
		}
		for j, value := range row {
			if !sameValue(value, want[i][j]) {
				return fmt.Errorf("wrong answer: row %d, column %d is %q, but DuckDB has %v", i+1, j+1, value.Text, want[i][j])
			}
		}
	}
	return nil
}

// sameValue compares integers and decimals exactly. Only where DuckDB answers in floating point is it lenient.
func sameValue(got model.Value, want any) bool {
	if got.Kind == model.KindNull || want == nil {
		return got.Kind == model.KindNull && want == nil
	}
	switch want := want.(type) {
	case string:
		return got.Text == want
	case bool:
		return got.Text == strconv.FormatBool(want)
	case time.Time:
		moment := want.UTC().Format(time.RFC3339)
		return got.Text == moment || got.Text+"Z" == moment || got.Text+"T00:00:00Z" == moment
	case float64:
		number, err := strconv.ParseFloat(got.Text, 64)
		return err == nil && math.Abs(number-want) <= 1e-9*math.Abs(want)
	case duckdb.Decimal:
		return sameNumber(got.Text, want.String())
	}
	return sameNumber(got.Text, fmt.Sprint(want))
}

func sameNumber(a, b string) bool {
	x, isNumber := new(big.Rat).SetString(a)
	y, alsoNumber := new(big.Rat).SetString(b)
	return isNumber && alsoNumber && x.Cmp(y) == 0
}
