package engine

import (
	"context"
	"errors"
	"slices"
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
	// Mixed says that a smaller part of the items runs by another method.
	Mixed bool
	// Kernel names the code that would run, for people.
	Kernel string
	// Time is the model's prediction, and Setup that for what must be done once before, and has not been.
	Time, Setup time.Duration
	// SetUp does that, or waits until it is done. It may outlast the work, so it must not touch the work's operands.
	SetUp func(ctx context.Context) error
	// Grain, if not 0, says that Run may be given a part of the items, and how many keep it busy.
	Grain int
	// Interim says that its results only serve other work, so Stats leaves them out.
	Interim bool
	// PerResult, if not 0, is how many of its items Stats counts as one result.
	PerResult int
	// Err, if not nil, says why the offer cannot be taken.
	Err error
	// Run computes some of the work's items, and returns those that it has not finished.
	Run func(ctx context.Context, items []int) (left []int, err error)
}

// Dispatch runs items by the offer that [Engine.Choose] picks, and counts them. While a quicker
// kernel is being set up, what is ready works on them, and then hands over the rest. If a GPU
// fails and the back end is not forced, the first CPU offer finishes the items that are left.
func (e *Engine) Dispatch(ctx context.Context, s Situation, items []int, offers ...Offer) error {
	choice, err := e.commit(s, offers...)
	if err != nil {
		return err
	}
	var left []int
	if part := choice.partWhileWaiting(len(items)); part > 0 {
		left, err = e.runAndHandOver(ctx, choice, items, part)
	} else {
		left, err = e.runTimed(ctx, s, choice, items)
	}
	if !isFault(err) || e.backend == CUDA {
		return err
	}
	fallback := offersOn(CPU, offers)
	if len(fallback) == 0 {
		return err
	}
	e.fallbacks.Add(1)
	e.logger.Warn("montgpu: the GPU failed; finishing on the CPU", "items", len(left), "cause", err)
	_, err = e.run(ctx, fallback[0], left)
	return err
}

// commit is Choose for work that is about to run. It counts the time that is lost for want of a
// set-up, and starts that set-up once it is worth it.
func (e *Engine) commit(s Situation, offers ...Offer) (Choice, error) {
	choice, err := e.Choose(s, offers...)
	if err != nil {
		return choice, err
	}
	if choice.fault != nil {
		e.fallbacks.Add(1)
		e.logger.Debug("montgpu: the GPU has failed; running on the CPU", "cause", choice.fault)
	}
	if d := choice.delay; d != nil {
		d.setup = e.want(d.wanted, d.ready.Time-d.wanted.Time)
	}
	return choice, nil
}

// partTime is about how long what is ready works between two looks at a set-up.
const partTime = 25 * time.Millisecond

// partWhileWaiting returns how many of n items to run at a time while a set-up is under way.
// It returns 0 if none is, or if one part would be all the work or take longer than the set-up.
func (c Choice) partWhileWaiting(n int) int {
	d := c.delay
	if d == nil || d.setup == nil || d.ready.Grain == 0 || d.wanted.Grain == 0 || n == 0 {
		return 0
	}
	each := float64(d.ready.Time) / float64(n)
	part := d.ready.Grain * max(1, int(min(float64(partTime)/each, float64(n)))/d.ready.Grain)
	if part >= n || float64(part)*each > float64(d.wanted.Setup) {
		return 0
	}
	return part
}

// runAndHandOver gives what is ready a part of the items at a time, until the set-up has ended.
func (e *Engine) runAndHandOver(ctx context.Context, choice Choice, items []int, part int) (left []int, err error) {
	defer e.users.Enter()()
	d := choice.delay
	for len(items) > part && !d.setup.ended() {
		left, err = e.run(ctx, d.ready, items[:part])
		items = items[part:]
		if err != nil {
			return slices.Concat(left, items), err
		}
	}
	if d.setup.ended() && d.setup.err == nil {
		return e.run(ctx, d.wanted, items)
	}
	if d.setup.ended() && isFault(d.setup.err) && d.ready.Backend == CPU {
		return items, d.setup.err // so that it is counted as a fallback
	}
	return e.run(ctx, d.ready, items)
}

// runTimed carries out a choice, and learns from its time if nothing else ran meanwhile.
func (e *Engine) runTimed(ctx context.Context, s Situation, choice Choice, items []int) (left []int, err error) {
	if len(items) == 0 { // a step within other work, which is being timed as a whole
		return e.run(ctx, choice.Offer, items)
	}
	leave := e.users.Enter()
	if choice.modelled == 0 || choice.Setup > 0 {
		defer leave()
		return e.run(ctx, choice.Offer, items)
	}
	start := time.Now()
	left, err = e.run(ctx, choice.Offer, items)
	if alone := leave(); alone && err == nil {
		e.experience.learn(s, wayOf(choice.Offer), choice.modelled, time.Since(start))
	}
	return left, err
}

func (e *Engine) run(ctx context.Context, offer Offer, items []int) (left []int, err error) {
	left, err = offer.Run(ctx, items)
	if !offer.Interim {
		e.Count(offer.Backend == CUDA, (len(items)-len(left))/max(1, offer.PerResult))
	}
	return left, err
}

func isFault(err error) bool {
	_, fault := errors.AsType[*device.Fault](err)
	return fault
}
