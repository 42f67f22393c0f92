package montgomery

import (
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/ops"
)

// Engine runs batches. It is safe for concurrent use. Get one from [Open].
type Engine ops.Engine

// core is a conversion that the packages built on this one make too, so that
// nothing need be exported for them.
func (e *Engine) core() *ops.Engine { return (*ops.Engine)(e) }

// Open returns an engine. It fails with a [*DeviceError] if the configuration
// insists on a GPU that cannot be used. GPUs are started, and kernels compiled,
// when a batch first needs them.
func Open(config Config) (*Engine, error) { return open(config, device.CUDA{}) }

func open(config Config, driver device.Driver) (*Engine, error) {
	resolved, err := config.resolve(driver)
	if err != nil {
		return nil, err
	}
	core, err := ops.Open(resolved)
	return (*Engine)(core), err
}

// Close releases the engine's GPUs. Calls in progress end with [ErrClosed], as
// do later ones. Closing again does nothing.
func (e *Engine) Close() error { return e.core().Close() }

// ModMul returns x[i]·y[i] mod m[i] for every i, in variable time.
// The package's documentation has the rules for batches and errors.
func (e *Engine) ModMul(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error) {
	return e.onInts(ctx, batch.ModMul, x, y, m)
}

// ModExp returns x[i]^y[i] mod m[i] for every i. A negative exponent raises the
// inverse of the base, and 0^0 is 1 mod m.
// The package's documentation has the rules for batches and errors.
//
// ModExp takes variable time, as [big.Int.Exp] does. Give secrets to
// [Engine.ModExpSecret].
func (e *Engine) ModExp(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error) {
	return e.onInts(ctx, batch.ModExp, x, y, m)
}

func (e *Engine) onInts(ctx context.Context, op batch.Op, x, y, m []*big.Int) ([]*big.Int, error) {
	n, err := countItems(len(x), len(y), len(m))
	if err != nil {
		return nil, err
	}
	return e.intoInts(ctx, n, &batch.Job{Op: op, X: batch.Column{Ints: x}, Y: batch.Column{Ints: y}, M: batch.Column{Ints: m}})
}

// intoInts runs a job of n items, and returns its results.
func (e *Engine) intoInts(ctx context.Context, n int, job *batch.Job) ([]*big.Int, error) {
	job.Out.Ints = make([]*big.Int, n)
	failures, err := e.run(ctx, job)
	if err != nil {
		return nil, err
	}
	return job.Out.Ints, batchError(failures)
}

func (e *Engine) run(ctx context.Context, job *batch.Job) ([]batch.Failure, error) {
	job.Progress = batch.ProgressOf(ctx)
	return e.core().Run(ctx, job)
}

func countItems(x, y, m int) (int, error) { return countNamed([]string{"x", "y", "m"}, x, y, m) }

// countNamed returns the number of items in a batch whose operands have these names and lengths.
func countNamed(names []string, lengths ...int) (int, error) {
	n := 1
	for _, length := range lengths {
		if n == 1 {
			n = length
		} else if length != 1 && length != n {
			return 0, fmt.Errorf("%w: %s hold %s numbers; each must hold one, or as many as the others",
				ErrInvalid, inWords(names), inWords(lengths))
		}
	}
	return n, nil
}

// inWords returns two or more things in the form "a, b and c".
func inWords[T string | int](things []T) string {
	last := len(things) - 1
	text := fmt.Sprint(things[0])
	for _, thing := range things[1:last] {
		text += fmt.Sprint(", ", thing)
	}
	return fmt.Sprint(text, " and ", things[last])
}

// WithProgress returns a context that makes an engine's calls report how many of
// their items are done, failed ones included. For each call the reports come one
// at a time, from any goroutine, and a call that gives results ends on
// done == total. The work waits for report, which must not close the engine
// or give it work.
func WithProgress(ctx context.Context, report func(done, total int)) context.Context {
	return batch.WithProgress(ctx, report)
}
