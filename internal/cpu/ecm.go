package cpu

import (
	"context"
	"runtime"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/parallel"
)

const (
	// legTime is about how long curves run before a GPU can take them over, or a checkpoint keep them.
	legTime = 250 * time.Millisecond
	// leastLegRounds is long beside the rounds that begin each leg in stage 2.
	leastLegRounds = 1 << 16
)

// curveAlgorithm returns the algorithm whose machine runs curves, and what makes that machine.
func (b *Backend) curveAlgorithm() (*algorithm, func(modBits, registers int) mont.RingMachine) {
	if b.vectors == nil {
		return portableMont, mont.NewRingWords
	}
	return b.vectors.coarse, b.vectors.set.NewRing
}

// roundTime predicts how long a round of so many curves takes.
func (b *Backend) roundTime(bits, curves int) time.Duration {
	const sampleRounds = 1024
	a, _ := b.curveAlgorithm()
	sample := a.offer(batch.Shape{Op: batch.ModExp, Count: curves, ModBits: bits, ExpBits: curveRoundBits * sampleRounds, OneModulus: true})
	return max(1, time.Duration(sample.predicted()/sampleRounds))
}

// CurvesTime predicts how long all of a queue's curves take.
func (b *Backend) CurvesTime(q *ecm.Queue) time.Duration {
	return q.Time(b.roundTime(q.Bits, q.Curves()))
}

// CurveWave returns a vector for each core. Where curves are short and numbers many, it returns as many of those as fill a leg's time.
func (b *Backend) CurveWave(q *ecm.Queue) ecm.Wave {
	a, _ := b.curveAlgorithm()
	curves := a.lanes * runtime.GOMAXPROCS(0)
	rounds := int(legTime / b.roundTime(q.Bits, curves))
	turns := max(1, min(rounds/q.Rounds(), q.Numbers()/curves))
	return ecm.Wave{Curves: turns * curves, Unit: 1, Rounds: max(rounds, leastLegRounds)}
}

// RunCurves runs a leg. It fails only when ctx is done, and each curve is then at one end of the leg or the other.
func (b *Backend) RunCurves(ctx context.Context, leg *ecm.Leg) error {
	a, newMachine := b.curveAlgorithm()
	return parallel.ForWorkers(ctx, len(leg.Curves), a.lanes, func() func(lo, hi int) {
		var c *curves
		return func(lo, hi int) {
			words := curveWords(leg.Curves[lo:hi])
			if c == nil || c.words != words {
				c = newCurves(leg, words, newMachine)
			}
			c.run(ctx, leg.Curves[lo:hi])
		}
	})
}
