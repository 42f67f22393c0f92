package prime

import (
	"context"
	"fmt"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// batchBytes bounds one operand of the batches that the engine is given.
const batchBytes = 32 << 20

var one, two = big.NewInt(1), big.NewInt(2)

// call is one call of the public API.
type call struct {
	engine *montgomery.Engine

	mu          sync.Mutex
	report      func(done, total int)
	done, total int
}

// perform runs a call of so many items while the engine is open. The engine's own
// batches report no progress.
func perform(ctx context.Context, e *montgomery.Engine, total int, work func(context.Context, *call) error) error {
	if e == nil {
		return fmt.Errorf("%w: the engine is nil", montgomery.ErrInvalid)
	}
	c := &call{engine: e, report: batch.ProgressOf(ctx), total: total}
	err := c.core().Do(batch.WithProgress(ctx, nil), func(ctx context.Context) error { return work(ctx, c) })
	if err == nil && c.report != nil && total > 0 {
		c.report(total, total)
	}
	return err
}

func (c *call) core() *engine.Engine { return (*engine.Engine)(c.engine) }

// advance reports about n more items. Only the call's success reports the last.
func (c *call) advance(n int) {
	if c.report == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if done := min(c.done+n, c.total-1); done > c.done {
		c.done = done
		c.report(done, c.total)
	}
}

// checkLength holds a number's length against a limit, and against the engine's: a
// number under test is a modulus, and nearly as long an exponent.
func (c *call) checkLength(bits, limit int) error {
	limits := c.core().Limits()
	if limit = min(limit, limits.Modulus, limits.Exponent); bits > limit {
		return fmt.Errorf("the number has %d bits, %w of %d", bits, montgomery.ErrTooLarge, limit)
	}
	return nil
}

// each calls f for every index below n, on all cores.
func each(ctx context.Context, n, grain int, f func(i int)) error {
	return parallel.For(ctx, n, grain, func() func(lo, hi int) {
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				f(i)
			}
		}
	})
}

// batchError returns the failures among one error or nil for each item.
func batchError(causes []error) error {
	var items []montgomery.ItemError
	for i, cause := range causes {
		if cause != nil {
			items = append(items, montgomery.ItemError{Index: i, Err: cause})
		}
	}
	if items == nil {
		return nil
	}
	return &montgomery.BatchError{Items: items}
}
