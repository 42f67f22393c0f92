package prime

import (
	"context"
	"fmt"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/ops"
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

// perform runs work, a call with `total` items, and keeps the engine open meanwhile.
// Progress is reported in those items, and not for the batches that work gives the engine.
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

func (c *call) core() *ops.Engine { return (*ops.Engine)(c.engine) }

// advance reports that n more items are done. The count stays below the total,
// which is reported only when the call succeeds.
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

// checkLength refuses a number that is longer than limit, or than the engine's limits.
// Testing n uses it as a modulus, with an exponent that is nearly as long.
func (c *call) checkLength(bits, limit int) error {
	limits := c.core().Limits()
	return checkLength(bits, min(limit, limits.Modulus, limits.Exponent))
}

func checkLength(bits, limit int) error {
	if bits > limit {
		return fmt.Errorf("the number has %d bits, %w of %d", bits, montgomery.ErrTooLarge, limit)
	}
	return nil
}

// batchError returns a BatchError of the items whose cause is not nil, or nil if there is none.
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
