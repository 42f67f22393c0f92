package ops

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
)

// trialTime bounds a shape's trial run, which needs only to fill the streams that a batch would use.
const trialTime = 200 * time.Millisecond

// trialItems is more than fill any card's streams.
const trialItems = 1 << 19

// Warm sets up the kernels that some shapes would use, and any that calls have wanted. It then
// runs each shape once, so that the streams and buffers are there too.
func (e *Engine) Warm(ctx context.Context, shapes []batch.Shape) error {
	return e.Do(ctx, func(ctx context.Context) error {
		for _, s := range shapes {
			g := &batch.Group{Shape: s, Job: new(batch.Job)}
			if err := e.engine.Want(e.situation(g), e.appendOffers(nil, g)...); err != nil {
				return err
			}
		}
		if err := e.engine.SetUpWanted(ctx); err != nil {
			return err
		}
		for _, s := range shapes {
			if err := e.tryShape(ctx, s); err != nil {
				return err
			}
		}
		return nil
	})
}

// tryShape runs as many of a shape's items as take little time.
func (e *Engine) tryShape(ctx context.Context, s batch.Shape) error {
	choice, err := e.Plan(s)
	if err != nil {
		return err
	}
	s.Count = min(trialItems, int(float64(s.Count)*min(1, float64(trialTime)/float64(choice.Time))))
	if s.Count == 0 {
		return nil
	}
	g, err := batch.Trial(s)
	if err != nil {
		return err
	}
	return e.runGroup(ctx, g)
}
