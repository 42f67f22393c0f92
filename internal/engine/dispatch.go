package engine

import (
	"context"
	"errors"
	"time"

	"github.com/montgpu/montgpu/internal/device"
)

// Situation describes some work, as far as the choice between its offers goes.
type Situation struct {
	// Operation and Sizes say which other work is like it, to within a factor of two in each size.
	// With no Operation, nothing is learnt from its time.
	Operation string
	Sizes     [4]int
	// Forced says that it runs on the GPU however slow that is, unless the GPU has a fault.
	Forced bool
}

// Offer is one way to run some work.
type Offer struct {
	// Backend is CUDA or CPU, and Method tells that back end's offers apart.
	Backend Backend
	Method  int
	// Kernel names the code that would run, for people.
	Kernel string
	// Time is the model's prediction, and Setup that for what must be done once before, and has not been.
	Time, Setup time.Duration
	// Err, if not nil, says why the offer cannot be taken.
	Err error
	// Run computes some of the work's items, and returns those that it has not finished.
	Run func(ctx context.Context, items []int) (left []int, err error)
}

// Dispatch runs items by the offer that [Engine.Choose] picks, and counts them. If a GPU fails
// and the back end is not forced, the first CPU offer finishes the items that are left.
func (e *Engine) Dispatch(ctx context.Context, s Situation, items []int, offers ...Offer) error {
	choice, err := e.Commit(s, offers...)
	if err != nil {
		return err
	}
	left, err := e.runTimed(ctx, s, choice, items)
	fallback := offersOn(CPU, offers)
	if !isFault(err) || choice.Backend == CPU || e.backend == CUDA || len(fallback) == 0 {
		return err
	}
	e.fallbacks.Add(1)
	e.logger.Warn("montgpu: the GPU failed; finishing on the CPU", "items", len(left), "cause", err)
	_, err = e.run(ctx, fallback[0], left)
	return err
}

// Commit is Choose for work that is about to run. It counts the time that the choice loses by putting off a set-up.
func (e *Engine) Commit(s Situation, offers ...Offer) (Choice, error) {
	choice, err := e.Choose(s, offers...)
	if err != nil {
		return choice, err
	}
	if choice.fault != nil {
		e.fallbacks.Add(1)
		e.logger.Debug("montgpu: the GPU has failed; running on the CPU", "cause", choice.fault)
	}
	if choice.Setup > 0 {
		e.forgone.Store(0)
	}
	e.forgone.Add(int64(choice.Forgoes))
	return choice, nil
}

// runTimed carries out a choice, and learns from its time if nothing else ran meanwhile.
func (e *Engine) runTimed(ctx context.Context, s Situation, choice Choice, items []int) (left []int, err error) {
	number, start := e.begun.Add(1), time.Now()
	alone := e.ended.Load() == number-1
	defer e.ended.Add(1)
	left, err = e.run(ctx, choice.Offer, items)
	alone = alone && e.begun.Load() == number
	if err == nil && alone && choice.modelled > 0 && choice.Setup == 0 {
		e.experience.learn(s, wayOf(choice.Offer), choice.modelled, time.Since(start))
	}
	return left, err
}

func (e *Engine) run(ctx context.Context, offer Offer, items []int) (left []int, err error) {
	left, err = offer.Run(ctx, items)
	e.Count(offer.Backend == CUDA, len(items)-len(left))
	return left, err
}

func isFault(err error) bool {
	_, fault := errors.AsType[*device.Fault](err)
	return fault
}
