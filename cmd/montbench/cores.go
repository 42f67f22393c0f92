package main

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

func cores() int { return runtime.GOMAXPROCS(0) }

// onEachCore returns the time of so many items when all cores share them.
func onEachCore(item time.Duration, count int) time.Duration {
	return item * time.Duration(round.DivUp(count, cores()))
}

// onAllCores returns f(0) to f(n-1). Its ranges are short enough to balance the cores,
// and long enough that cheap items do not contend for the next index.
func onAllCores[R any](ctx context.Context, n int, f func(i int) R) ([]R, error) {
	results := make([]R, n)
	return results, parallel.For(ctx, n, min(1+n/1024, 64), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			results[i] = f(i)
		}
	})
}

// tryOnAllCores is onAllCores for an f that may fail.
func tryOnAllCores[R any](ctx context.Context, n int, f func(i int) (R, error)) ([]R, error) {
	errs := make([]error, n)
	results, err := onAllCores(ctx, n, func(i int) (result R) {
		result, errs[i] = f(i)
		return result
	})
	return results, errors.Join(err, errors.Join(errs...))
}

// tabulate is onAllCores for quick work, which need not be cancelled.
func tabulate[R any](n int, f func(i int) R) []R {
	results, _ := onAllCores(context.Background(), n, f)
	return results
}
