package ops

import (
	"context"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/sched"
)

// A group runs for as long as its longest exponent, which may be twice the others.
// The remedy is to cut it into bands of lengths.
const (
	// Bands must be predicted to take at most this share of the time.
	worthwhile = 0.9
	// Smaller groups are not examined.
	leastUneven = 512
	// A group's lengths lie in the upper half of its bands.
	unevenBands   = 8
	unevenSamples = 64
)

// cutUneven returns the groups, with bands in the place of those where that pays.
func (e *Engine) cutUneven(ctx context.Context, groups []*batch.Group) (cut []*batch.Group, err error) {
	if !slices.ContainsFunc(groups, uneven) {
		return groups, nil
	}
	for _, g := range groups {
		parts := []*batch.Group{g}
		if uneven(g) && float64(e.estimateBands(g)) < worthwhile*float64(e.estimate(g.Shape)) {
			if parts, err = g.Bands(ctx, unevenBands); err != nil {
				return nil, err
			}
		}
		cut = append(cut, parts...)
	}
	return cut, nil
}

// uneven reports whether a sample shows enough work spent on leading zeros to be worth a remedy.
// It never looks at secrets.
func uneven(g *batch.Group) bool {
	if g.Op != batch.ModExp || g.Even || g.OneExponent || g.Count < leastUneven {
		return false
	}
	var unused int
	for _, bits := range sampleLengths(g) {
		unused += g.ExpBits - bits
	}
	return float64(unused)/unevenSamples/float64(g.ExpBits+1) > 1-worthwhile
}

func sampleLengths(g *batch.Group) (lengths [unevenSamples]int) {
	for i := range lengths {
		lengths[i] = g.Job.ExponentBits(g.Items[sched.Scattered(i, unevenSamples, g.Count)])
	}
	return lengths
}

// estimate returns the time of a shape once its best kernel is set up, or 0 if the engine cannot serve it.
func (e *Engine) estimate(shape batch.Shape) time.Duration {
	choice, _ := e.Plan(shape)
	return choice.Time - choice.Forgoes
}

// estimateBands returns the time of a group in bands. They run side by side, so
// that is the time of their mean length, unless the longest band takes more by itself.
func (e *Engine) estimateBands(g *batch.Group) time.Duration {
	// One core sorts the items.
	const hostTime = 8 * time.Nanosecond
	var bands, inFirst int
	for _, bits := range sampleLengths(g) {
		band := g.Band(bits, unevenBands)
		bands += band
		if band == 0 {
			inFirst++
		}
	}
	mean, longest := g.Shape, g.Shape
	mean.ExpBits -= g.ExpBits * bands / (unevenBands * unevenSamples)
	longest.Count = max(1, g.Count/unevenSamples*inFirst)
	return max(e.estimate(mean), e.estimate(longest)) + time.Duration(g.Count)*hostTime
}
