package client

import (
	"errors"
	"iter"
)

// errStop ends a read or a query whose consumer has left its loop.
var errStop = errors.New("the loop has ended")

// Collect gathers a scan, a query or any other sequence of this package into a slice, or returns its error.
func Collect[T any](sequence iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range sequence {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// sequenceOf turns a function that calls back with each item into a sequence whose last element is its error, if any.
func sequenceOf[T any](produce func(emit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		stopped := false
		err := produce(func(item T) error {
			if stopped = stopped || !yield(item, nil); stopped {
				return errStop
			}
			return nil
		})
		if err != nil && !stopped {
			var zero T
			yield(zero, err)
		}
	}
}

// convert passes each item of a sequence through a function, and ends at the first error of either.
func convert[From, To any](sequence iter.Seq2[From, error], change func(From) (To, error)) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		for item, err := range sequence {
			var changed To
			if err == nil {
				changed, err = change(item)
			}
			if !yield(changed, err) || err != nil {
				return
			}
		}
	}
}
