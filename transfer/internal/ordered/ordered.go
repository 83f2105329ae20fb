// Package ordered runs jobs on all cores and hands their results on in the order of the jobs.
package ordered

import (
	"context"
	"sync"

	"github.com/tartandb/tartan/internal/sched"
)

// Job is a piece of work that may run beside others.
type Job[T any] func() (T, error)

type outcome[T any] struct {
	value T
	err   error
}

// Run calls produce, runs each job that it submits, and gives the results to consume in order. Submit waits while every
// core has a job, which bounds memory. The error returned is the one that running it all in sequence would meet first.
func Run[T any](ctx context.Context, produce func(submit func(Job[T]) error) error, consume func(T) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	pending := make(chan chan outcome[T], sched.Cores()+1)
	turns := sched.NewJob(sched.Normal)
	running.Go(func() {
		for next := range pending {
			result := <-next
			if result.err == nil && ctx.Err() == nil {
				result.err = consume(result.value)
			}
			if result.err != nil {
				fail(result.err)
			}
		}
	})
	err := produce(func(job Job[T]) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		done := make(chan outcome[T], 1)
		pending <- done
		go func() {
			var value T
			err := turns.Run(func() (err error) {
				value, err = job()
				return err
			})
			done <- outcome[T]{value, err}
		}()
		return nil
	})
	close(pending)
	running.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
