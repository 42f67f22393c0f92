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

// curveKernel returns the kernel whose machine runs curves, and what makes that machine.
func (b *Backend) curveKernel() (*algorithm, func(modBits, registers int) mont.RingMachine) {
	if b.vectors == nil {
		return portableMont, mont.NewRingWords
	}
	return b.vectors.coarse, b.vectors.set.NewRing
}

// CurvesTime predicts how long so many of a job's curves take.
func (b *Backend) CurvesTime(job *ecm.Job, curves int) time.Duration {
	const sampleRounds = 1024
	k, _ := b.curveKernel()
	sample := k.offer(batch.Shape{Op: batch.ModExp, Count: curves, ModBits: job.N.BitLen(), ExpBits: curveRoundBits * sampleRounds, OneModulus: true})
	return job.Time(time.Duration(sample.predicted() / sampleRounds))
}

// Curves runs consecutive items of a job, a vector for each core at a time, and returns those that are left.
// It fails only when ctx is done.
func (b *Backend) Curves(ctx context.Context, job *ecm.Job, items []int) (left []int, err error) {
	k, newMachine := b.curveKernel()
	return job.InBatches(items, k.lanes*runtime.GOMAXPROCS(0), func(items []int, results []ecm.Result) error {
		return parallel.ForWorkers(ctx, len(items), k.lanes, func() func(lo, hi int) {
			c := newCurves(job, newMachine)
			return func(lo, hi int) { c.run(ctx, job.FirstSigma+uint32(items[lo]), results[lo:hi]) }
		})
	})
}
