package ordered

import (
	"errors"
	"slices"
	"testing"
)

func TestTheEarlierJobWinsThoughItEndsLater(t *testing.T) {
	first, second := errors.New("first"), errors.New("second")
	secondDone := make(chan struct{})
	var got []int
	err := Run(t.Context(), func(submit func(Job[int]) error) error {
		return errors.Join(
			submit(func() (int, error) { return 7, nil }),
			submit(func() (int, error) { <-secondDone; return 0, first }),
			submit(func() (int, error) { close(secondDone); return 0, second }),
			errors.New("from the producer"))
	}, func(value int) error {
		got = append(got, value)
		return nil
	})
	if !errors.Is(err, first) || !slices.Equal(got, []int{7}) {
		t.Errorf("got %v and %v", got, err)
	}
}
