package cpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
)

type (
	kernel = algorithm
	// Plan is [Estimate].
	Plan = Estimate
)

var avx2Kernels = avx2Algorithms

// Plan is [Backend.Estimate].
func (b *Backend) Plan(s batch.Shape, strategy batch.Strategy) (Plan, error) {
	return b.Estimate(s, strategy)
}

// PlanEven is [EstimateEven].
func PlanEven(s batch.Shape) Plan { return EstimateEven(s) }

// PlanGCD is [EstimateGCD].
func PlanGCD(s batch.Shape) Plan { return EstimateGCD(s) }

// RunGCD is the Run of [EstimateGCD].
func RunGCD(ctx context.Context, g *batch.Group) error { return EstimateGCD(g.Shape).Run(ctx, g) }
