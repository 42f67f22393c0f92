package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/sched"
)

// A group runs for as long as its longest exponent, which may be twice the others.
// There are two remedies: to cut it into bands of lengths, and to run the groups of
// a size class as tasks that each stop with their own exponent.
const (
	// A remedy must be predicted to take at most this share of the time.
	worthwhile = 0.9
	// Smaller groups are not examined.
	leastUneven = 512
	// A group's lengths lie in the upper half of its bands.
	unevenBands   = 8
	unevenSamples = 64
)

// runUneven applies the remedies where they pay. It computes some of the groups,
// and returns what is left to be run.
func (e *Engine) runUneven(ctx context.Context, groups []*batch.Group) (rest []*batch.Group, err error) {
	if !slices.ContainsFunc(groups, func(g *batch.Group) bool { return padding(g) > 0 }) {
		return groups, nil
	}
	classes := make([][]*batch.Group, len(batch.SizeClasses))
	for _, g := range groups {
		if g.Even {
			rest = append(rest, g)
		} else if _, err := e.Choose(g.Shape); err != nil {
			return nil, err
		} else {
			classes[g.SizeClass()] = append(classes[g.SizeClass()], g)
		}
	}
	for _, class := range classes {
		if class, err = e.runUnevenClass(ctx, class); err != nil {
			return nil, err
		}
		rest = append(rest, class...)
	}
	return rest, nil
}

// padding estimates the share of a group's work that is spent on leading zeros. It
// returns 0 if that is too little to be worth a remedy, and for secrets.
func padding(g *batch.Group) float64 {
	if g.Op != batch.ModExp || g.Even || g.OneExponent || g.Count < leastUneven {
		return 0
	}
	var unused int
	for _, bits := range sampleLengths(g) {
		unused += g.ExpBits - bits
	}
	if share := float64(unused) / unevenSamples / float64(g.ExpBits+1); share > 1-worthwhile {
		return share
	}
	return 0
}

func sampleLengths(g *batch.Group) (lengths [unevenSamples]int) {
	for i := range lengths {
		lengths[i] = g.Job.ExponentBits(g.Items[sched.Scattered(i, unevenSamples, g.Count)])
	}
	return lengths
}

// runUnevenClass is runUneven for groups of one size class.
func (e *Engine) runUnevenClass(ctx context.Context, groups []*batch.Group) (rest []*batch.Group, err error) {
	var whole, wasted, best time.Duration
	cut := make([]bool, len(groups))
	for i, g := range groups {
		quickest := e.estimate(g.Shape)
		if whole += quickest; padding(g) > 0 {
			wasted += time.Duration(padding(g) * float64(quickest))
			if banded := e.estimateBands(g); float64(banded) < worthwhile*float64(quickest) {
				quickest, cut[i] = banded, true
			}
		}
		best += quickest
	}
	if e.gpu != nil && float64(wasted) > (1-worthwhile)*float64(whole) {
		if joined := batch.Join(groups); e.commitToTasks(joined, best) {
			return nil, e.runAsTasks(ctx, joined)
		}
	}
	for i, g := range groups {
		parts := []*batch.Group{g}
		if cut[i] {
			if parts, err = g.Bands(ctx, unevenBands); err != nil {
				return nil, err
			}
		}
		rest = append(rest, parts...)
	}
	return rest, nil
}

// estimate returns the time of a shape that the engine can serve, once its best kernel is set up.
func (e *Engine) estimate(shape batch.Shape) time.Duration {
	choice, _ := e.Choose(shape)
	return choice.Time - choice.forgoes
}

// estimateBands returns the time of a group in bands. They run side by side, so
// that is the time of their mean length, unless the longest band takes more by itself.
func (e *Engine) estimateBands(g *batch.Group) time.Duration {
	// One core sorts the items.
	const hostTime = 8 * time.Nanosecond
	mean, longest := g.Shape, g.Shape
	var bands, inFirst int
	for _, bits := range sampleLengths(g) {
		band := g.Band(bits, unevenBands)
		if bands += band; band == 0 {
			inFirst++
		}
	}
	mean.ExpBits -= g.ExpBits * bands / (unevenBands * unevenSamples)
	longest.Count = max(1, g.Count/unevenSamples*inFirst)
	return max(e.estimate(mean), e.estimate(longest)) + time.Duration(g.Count)*hostTime
}

// commitToTasks reports whether a group is to run as tasks. It counts set-up as Choose does.
func (e *Engine) commitToTasks(g *batch.Group, otherwise time.Duration) bool {
	plan, ok := e.gpu.PlanPowers(g)
	if !ok || e.config.Strategy != batch.Auto && e.config.Strategy != plan.Strategy || plan.Time >= otherwise {
		return false
	}
	return e.paysForSetup(plan.Setup, otherwise-plan.Time)
}

// paysForSetup reports whether a gain, with those forgone before it, is worth a set-up.
// If not, it counts that gain as forgone too.
func (e *Engine) paysForSetup(setup, gain time.Duration) bool {
	if setup > 0 && time.Duration(e.forgone.Add(int64(gain))) < setup {
		return false
	}
	if setup > 0 {
		e.forgone.Store(0)
	}
	return true
}

func (e *Engine) runAsTasks(ctx context.Context, g *batch.Group) error {
	left, err := e.gpu.RunPowers(ctx, g)
	e.gpuItems.Add(int64(g.Count - len(left)))
	if !e.fallsBack(err, len(left)) {
		return err
	}
	bands, err := g.Subset(left).Bands(ctx, 8*unevenBands)
	for _, band := range bands {
		if err == nil {
			err = e.runOnCPU(ctx, band, batch.Auto)
		}
	}
	return err
}

// fallsBack reports whether an error is a GPU's fault after which the CPU takes some items over.
func (e *Engine) fallsBack(err error, items int) bool {
	if _, fault := errors.AsType[*device.Fault](err); !fault || e.config.Backend == CUDA {
		return false
	}
	e.fallbacks.Add(1)
	e.config.Logger.Warn("montgpu: the GPU failed; finishing on the CPU", "items", items, "cause", err)
	return true
}
