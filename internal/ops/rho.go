package ops

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/kernels"
)

// Walk advances walks until all are done. It must be called within [Engine.Do].
//
// Nobody knows how long a walk will be, so the CPU doubles the length of each in
// turn, and the GPU takes over once the next doubling would pay for that.
func (e *Engine) Walk(ctx context.Context, walks []*small.Walk) error {
	classes := map[*kernels.TaskKernel][]*small.Walk{}
	for _, w := range walks {
		k := kernels.Fitting(kernels.Rho, w.N().BitLen())
		classes[k] = append(classes[k], w)
	}
	for _, k := range kernels.Rho {
		class := &walkClass{kernel: k, walks: classes[k]}
		for len(class.walks) > 0 {
			err := e.engine.Dispatch(ctx, engine.Situation{}, batch.SharedIndices(len(class.walks)), e.walkOffers(class)...)
			if err != nil {
				return err
			}
			class.walks = slices.DeleteFunc(class.walks, (*small.Walk).Done)
		}
	}
	return nil
}

// walkClass is the unfinished walks whose numbers have one kernel's size.
type walkClass struct {
	kernel *kernels.TaskKernel
	walks  []*small.Walk
	// gpuFailed keeps the rest of the walks on the CPU.
	gpuFailed bool
}

// walkOffers returns the ways to go on. Their times are those of a doubling.
func (e *Engine) walkOffers(c *walkClass) []engine.Offer {
	// The first iterations settle most numbers, and are too few for a step of the kernel.
	if slices.ContainsFunc(c.walks, func(w *small.Walk) bool { return w.Position() < small.WholeBlocks }) {
		return []engine.Offer{c.onCPU(func(*small.Walk) uint64 { return small.WholeBlocks })}
	}
	doubling := c.onCPU(func(w *small.Walk) uint64 { return 2 * w.Position() })
	if e.gpu == nil || c.gpuFailed {
		return []engine.Offer{doubling}
	}

	first, cores := c.walks[0], runtime.GOMAXPROCS(0)
	blocks := int(min(first.Position(), first.Left()) / small.Block)
	coreBlock := cpu.RhoTime(first.N().BitLen()) * small.Block
	doubling.Time = coreBlock * time.Duration(blocks*((len(c.walks)+cores-1)/cores))

	// A core is quicker than a GPU's thread, so the last few walks are the CPU's.
	unfinished := 0
	if e.config.Backend != engine.CUDA {
		threadBlock := e.gpu.WalkOffer(c.kernel, c.walks[:1], 1, 0).Time
		unfinished = cores * int(threadBlock/coreBlock)
	}
	if len(c.walks) <= unfinished {
		return []engine.Offer{doubling}
	}
	return []engine.Offer{doubling, c.onGPU(e.gpu.WalkOffer(c.kernel, c.walks, blocks, unfinished))}
}

// onCPU returns the offer that takes each walk as far as a goal.
func (c *walkClass) onCPU(goal func(*small.Walk) uint64) engine.Offer {
	return engine.Offer{Backend: engine.CPU, Run: func(ctx context.Context, items []int) ([]int, error) {
		grain := 1 + int(4*small.Block/goal(c.walks[0]))
		err := parallel.For(ctx, len(items), grain, func(lo, hi int) {
			for _, i := range items[lo:hi] {
				c.walks[i].Advance(ctx, goal(c.walks[i]))
			}
		})
		return c.unfinished(items), err
	}}
}

// onGPU has the GPU's offer return the walks that go on, and takes note of its failure.
func (c *walkClass) onGPU(offer engine.Offer) engine.Offer {
	c.gpuFailed = offer.Err != nil
	run := offer.Run
	offer.Run = func(ctx context.Context, items []int) ([]int, error) {
		_, err := run(ctx, items)
		c.gpuFailed = err != nil
		return c.unfinished(items), err
	}
	return offer
}

func (c *walkClass) unfinished(items []int) []int {
	return slices.DeleteFunc(slices.Clone(items), func(i int) bool { return c.walks[i].Done() })
}
