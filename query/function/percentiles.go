package function

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tartandb/tartan/query/value"
)

func init() {
	for _, t := range allTypes() {
		define("discrete percentile as "+t.String(), t, text, float).prepared(0b10, percentile(t, discrete))
	}
	for _, t := range []value.Type{decimal, float} {
		define("continuous percentile as "+t.String(), t, text, float).prepared(0b10, percentile(t, continuous)).mayFail()
	}
}

// ranking finds the values of a list by their places in its order. It has coefficients or values.
type ranking struct {
	value.Type
	coefficients []int64
	scale        int
	values       []value.Value // sorted
}

func (r *ranking) len() int { return len(r.coefficients) + len(r.values) }

// neighbours returns the value at a place, and the next if there is one.
func (r *ranking) neighbours(place int) (at, next value.Value) {
	if r.values != nil {
		return r.values[place], r.values[min(place+1, len(r.values)-1)]
	}
	selectPlace(r.coefficients, place)
	later := r.coefficients[min(place+1, len(r.coefficients)-1):]
	return value.Number(r.coefficients[place], r.scale), value.Number(slices.Min(later), r.scale)
}

// selectPlace moves to a place the number that sorting would, with no lesser one after it.
func selectPlace(numbers []int64, place int) {
	for len(numbers) > 1 {
		pick := func() int64 { return numbers[rand.IntN(len(numbers))] }
		a, b := pick(), pick()
		pivot := max(min(a, b), min(max(a, b), pick()))
		end := partition(numbers, pivot)
		if end == len(numbers) { // the pivot is the greatest, and may have many equals
			if pivot == math.MinInt64 {
				return
			}
			if end = partition(numbers, pivot-1); place >= end {
				return
			}
		}
		if place < end {
			numbers = numbers[:end]
		} else {
			numbers, place = numbers[end:], place-end
		}
	}
}

// partition moves to the front the numbers up to a pivot, with no branch, and counts them.
func partition(numbers []int64, pivot int64) (count int) {
	for i, n := range numbers {
		numbers[i], numbers[count] = numbers[count], n
		var within int
		if n <= pivot {
			within = 1
		}
		count += within
	}
	return count
}

func percentile(t value.Type, picker func(fraction value.Value) func(*ranking) value.Value) func([]value.Value) (Implementation, error) {
	return func(args []value.Value) (Implementation, error) {
		if fraction := args[1].Float(); fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return Implementation{}, errors.New("a percentile is a fraction from 0 to 1")
		}
		pick := picker(args[1])
		return Implementation{Apply: func(list, _, _ value.Value) value.Value {
			r := ranking{Type: t}
			if r.coefficients, r.scale = value.Coefficients(list.Text()); r.coefficients == nil {
				r.values = sortedList(t, list)
			}
			if r.len() == 0 {
				return value.Null
			}
			return pick(&r)
		}}, nil
	}
}

func discrete(fraction value.Value) func(*ranking) value.Value {
	return func(r *ranking) value.Value {
		at, _ := r.neighbours(max(int(math.Ceil(fraction.Float()*float64(r.len())))-1, 0))
		return at
	}
}

func continuous(fraction value.Value) func(*ranking) value.Value {
	fraction = floatToDecimal(fraction, -1)
	return func(r *ranking) value.Value {
		position := value.Multiply(fraction, value.Int(int64(r.len()-1)))
		below := position.Round(0, value.Down)
		low, high := r.neighbours(int(below.Int()))
		weight := subtract(position, below)
		switch {
		case low == high || !weight.IsTrue():
			return low
		case r.Type == float:
			return value.FromFloat(low.Float() + weight.Approximate()*(high.Float()-low.Float()))
		}
		if step := value.Multiply(weight, value.Accumulate(high, value.Negate(low))); !step.Failed() {
			return value.Add(low, step)
		}
		return outOfRange
	}
}
