package engine

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/kernels"
)

// Do runs f as one call of the engine: Close cancels it, and waits for it.
func (e *Engine) Do(ctx context.Context, f func(context.Context) error) error { return e.call(ctx, f) }

// Walk advances walks until all are done. It tells `stopped`, from any goroutine,
// about how many more have ended. It must be called within [Engine.Do].
//
// Nobody knows how long a walk will be, so the CPU doubles the length of each in
// turn, and the GPU takes over once the next doubling would pay for that.
func (e *Engine) Walk(ctx context.Context, walks []*small.Walk, stopped func(walks int)) error {
	classes := map[*kernels.TaskKernel][]*small.Walk{}
	for _, w := range walks {
		k := kernels.Fitting(kernels.Rho, w.N().BitLen())
		classes[k] = append(classes[k], w)
	}
	for _, k := range kernels.Rho {
		if err := e.walkClass(ctx, k, classes[k], stopped); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) walkClass(ctx context.Context, k *kernels.TaskKernel, walks []*small.Walk, stopped func(walks int)) error {
	for gpuWorks := e.gpu != nil; len(walks) > 0; {
		// The first iterations settle most numbers, and are too few for a step of the kernel.
		goal := func(*small.Walk) uint64 { return small.WholeBlocks }
		begun := !slices.ContainsFunc(walks, func(w *small.Walk) bool { return w.Position() < small.WholeBlocks })
		if begun {
			goal = func(w *small.Walk) uint64 { return 2 * w.Position() }
		}
		var err error
		counter := &e.cpuItems
		if onGPU, leave := e.commitToWalks(k, walks, gpuWorks && begun); !onGPU {
			err = walkOnCPU(ctx, walks, goal, stopped)
		} else if counter, err = &e.gpuItems, e.gpu.Walk(ctx, k, walks, leave, stopped); e.fallsBack(err, len(walks)) {
			gpuWorks, err = false, nil
		}
		if err != nil {
			return err
		}
		before := len(walks)
		walks = slices.DeleteFunc(walks, (*small.Walk).Done)
		counter.Add(int64(before - len(walks)))
	}
	return nil
}

func walkOnCPU(ctx context.Context, walks []*small.Walk, goal func(*small.Walk) uint64, stopped func(walks int)) error {
	return parallel.For(ctx, len(walks), 1+int(4*small.Block/goal(walks[0])), func() func(lo, hi int) {
		return func(lo, hi int) {
			for _, w := range walks[lo:hi] {
				if w.Advance(ctx, goal(w)); w.Done() {
					stopped(1)
				}
			}
		}
	})
}

// commitToWalks reports whether the GPU takes the walks now, and how many it is to
// leave: a core is quicker than a GPU's thread, so the last few are the CPU's.
func (e *Engine) commitToWalks(k *kernels.TaskKernel, walks []*small.Walk, possible bool) (onGPU bool, leave int) {
	if !possible || e.config.Backend == CUDA {
		return possible, 0
	}
	gpuBlock, setup, err := e.gpu.PlanWalks(k, len(walks))
	if err != nil {
		return false, 0
	}
	coreBlock, cores := 4*time.Nanosecond*small.Block, runtime.GOMAXPROCS(0)
	if walks[0].N().Hi != 0 {
		coreBlock *= 3
	}
	alone, _, _ := e.gpu.PlanWalks(k, 1)
	leave = cores * int(alone/coreBlock)
	blocks := time.Duration(min(walks[0].Position(), walks[0].Left()) / small.Block)
	gain := blocks * (coreBlock*time.Duration((len(walks)+cores-1)/cores) - gpuBlock)
	return len(walks) > leave && gain > 0 && e.paysForSetup(setup, gain), leave
}
