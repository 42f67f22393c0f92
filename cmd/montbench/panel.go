package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
)

// panel measures an operation at one size.
type panel struct {
	bench
	report.Panel
	op    operation
	cells []cell
}

func (p *panel) run(ctx context.Context) error {
	if ctx.Err() != nil {
		return nil
	}
	trialOf, err := p.op.at(ctx, p.all.named("cpu-auto").engine, p.Bits)
	if err != nil {
		return err
	}
	// On the CPU, time is proportional to the count once all lanes are busy.
	// So a smaller batch says whether a larger one would take too long.
	itemTime := map[string]time.Duration{}
	tooLong := 5 * max(p.budget.Time, time.Second)
	for _, c := range p.cells {
		if ctx.Err() != nil {
			break
		}
		row, trial := p.row(c), trialOf(c.contender, c.count)
		expected := itemTime[c.name] * time.Duration(c.count)
		predictsItself := p.op.planned != nil || trial.Rate != nil
		if !predictsItself && expected > tooLong {
			row.Note = fmt.Sprintf("left out: about %s at the rate above; raise --budget", report.Duration(expected))
		} else {
			row = p.measure(ctx, row, c, trial)
		}
		if len(row.Time) > 0 && !c.mayUseGPU() {
			itemTime[c.name] = row.Time.Median() / time.Duration(max(c.count, cpuWaves()[0]))
		}
		p.add(row)
	}
	return nil
}

func (p *panel) row(c cell) report.Row {
	row := report.Row{Panel: p.Panel, Count: c.count * max(p.op.itemsInRow, 1), Series: c.name, Role: c.role}
	if !c.mayUseGPU() {
		row.Device = "CPU"
	}
	// The engines of one back end are what auto is compared with, if it runs.
	if c.onRequest && slices.ContainsFunc(p.cells, func(other cell) bool { return other.name == "auto" }) {
		row.Role = report.Forced
	}
	return row
}

func (p *panel) measure(ctx context.Context, row report.Row, c cell, trial measure.Trial) report.Row {
	p.announce(row)
	if c.engine == nil {
		return p.budget.Row(ctx, row, trial)
	}
	device := row.Device
	trial = watchDevices(trial, c.engine, &device)
	if p.op.planned != nil {
		shape, calls := p.op.planned(p.Bits, c.count)
		row = p.measurePlanned(ctx, row, c.contender, shape, calls, trial)
		// The plan is for a part of the work, and the kernels of the calls overlap.
		row.Estimate, row.KernelTime = 0, nil
	} else {
		trial.KernelTime = func() time.Duration { return c.engine.Stats().KernelTime }
		settles := p.op.settles && c.mayUseGPU() && c.role == report.Automatic
		row = p.budget.Row(ctx, row, p.untimedWhile(trial, func() bool { return settles }))
	}
	row.Device = device
	return row
}
