package main

import (
	"context"
	"strings"
	"time"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
)

// bench times engines. An automatic one sets up its best kernel in the background and learns
// from its first runs, so it first runs untimed, for up to settle.
type bench struct {
	*session
	all    lineup
	settle time.Duration
}

// measurePlanned times work that is so many calls of one shape, for which the engine has a plan.
// The plan predicts the time, names the kernel, and says when the engine has settled.
func (b bench) measurePlanned(ctx context.Context, row report.Row, c *contender, shape montgomery.Shape, calls int, trial measure.Trial) report.Row {
	plan, err := c.engine.Plan(shape)
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), montgomery.ErrUnsupported.Error()+": "), "; no GPU is in use")
		row.Note = "left out: " + reason
		return row
	}
	quickest := plan.Estimate
	for _, other := range b.all {
		if c.mayPick(other) {
			quickest = min(quickest, other.estimate(shape))
		}
	}
	trial.Predicted = quickest * time.Duration(calls)
	trial.KernelTime = func() time.Duration { return c.engine.Stats().KernelTime }
	settled := true
	if c.role == report.Automatic {
		trial = b.untimedWhile(trial, func() bool {
			plan, err = c.engine.Plan(shape)
			settled = !plan.Provisional
			return err == nil && !settled
		})
	}
	fallbacks := c.engine.Stats().Fallbacks
	row = b.budget.Row(ctx, row, trial)
	// A settled engine retries its slower choice from time to time, and this plan may be such a retry.
	if now, err := c.engine.Plan(shape); err == nil && !settled {
		plan = now
	}
	row.Device, row.Kernel, row.Estimate = "GPU", plan.Kernel, plan.Estimate
	if plan.Backend == montgomery.CPU {
		row.Device = "CPU"
	}
	switch {
	case len(row.Time) == 0:
	case c.engine.Stats().Fallbacks > fallbacks:
		row.Note = "the GPU failed, and work moved to the CPU"
	case !settled:
		row.Note = "had not settled on a plan; raise --settle"
	}
	return row
}

// untimedWhile returns a trial that first runs for as long as a condition holds, up to b.settle.
func (b bench) untimedWhile(trial measure.Trial, condition func() bool) measure.Trial {
	return trial.AfterPrepare(func(ctx context.Context) (err error) {
		for start := time.Now(); err == nil && condition() && time.Since(start) < b.settle; {
			err = trial.Untimed(ctx)
		}
		return err
	})
}

// watchDevices returns a trial that leaves in device where the engine did its last run.
func watchDevices(trial measure.Trial, e *montgomery.Engine, device *string) measure.Trial {
	var before montgomery.Stats
	check := trial.Check
	trial.Check = func() (int, error) {
		switch after := e.Stats(); {
		case after.GPUItems == before.GPUItems:
			*device = "CPU"
		case after.CPUItems == before.CPUItems:
			*device = "GPU"
		default:
			*device = "both"
		}
		checked, err := check()
		before = e.Stats()
		return checked, err
	}
	return trial.AfterPrepare(func(context.Context) error {
		before = e.Stats()
		return nil
	})
}
