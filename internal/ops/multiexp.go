package ops

import (
	"context"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
)

// sharingSpeedup is about how many times as fast a product is as its separate powers, on either back end.
const sharingSpeedup = 3

// MultiExp returns every valid product, and the others.
func (e *Engine) MultiExp(ctx context.Context, products resident.Products, progress func(done, total int)) (results []*big.Int, failures []batch.Failure, err error) {
	err = e.Do(ctx, func(ctx context.Context) error {
		job, err := resident.NewMultiExp(ctx, products, e.config.Limits, progress)
		if err != nil {
			return err
		}
		if err := e.oddProducts(ctx, job); err != nil {
			return err
		}
		err = job.RunEven(func(powers *batch.Job) error {
			_, err := e.run(ctx, powers) // a power with no result fails its product
			return err
		})
		if err != nil {
			return err
		}
		results, err = job.Results(ctx)
		failures = job.Failures
		e.hostItems.Add(int64(job.Inverses))
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return results, failures, nil
}

func (e *Engine) oddProducts(ctx context.Context, job *resident.MultiExp) error {
	var machines resident.Machines = func(_ context.Context, modBits int) ([]resident.Machine, error) {
		return []resident.Machine{e.cpu.Machine(modBits)}, nil
	}
	offers := []engine.Offer{onCPU(func(ctx context.Context, _ []int) error { return job.Run(ctx, machines, math.MaxInt) })}
	if e.gpu != nil && job.Shape.Count > 0 {
		separate, err := e.cpu.Estimate(job.Shape, batch.Auto)
		if err != nil {
			return err
		}
		offers[0].Time = separate.Time / sharingSpeedup
		onGPU := e.gpu.MultiExpOffer(job, e.quickestPowers)
		onGPU.Time /= sharingSpeedup
		offers = append(offers, onGPU)
	}
	return e.engine.Dispatch(ctx, e.costingAs("MultiExp", job.Shape), job.Odd, offers...)
}
