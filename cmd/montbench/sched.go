package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// nominalGPU is what the predictions are for on a machine that has none.
var nominalGPU = cuda.Device{Name: "H100", Major: 9, Multiprocessors: 132, ClockKHz: 1_980_000}

// distribution is a family of lengths with a mean of about 1.
type distribution struct {
	name    string
	longest float64
	// above is the probability of a length above t, and draw its inverse.
	above, draw func(float64) float64
}

// The heavy tail is Pareto's with index 1.5. A length past the longest is cut to that.
var distributions = []distribution{
	{"constant", 1, func(float64) float64 { return 1 }, func(float64) float64 { return 1 }},
	{"uniform", 2, func(t float64) float64 { return 1 - t/2 }, func(u float64) float64 { return 2 - 2*u }},
	{"geometric", 16, func(t float64) float64 { return math.Exp(-t) }, func(u float64) float64 { return -math.Log(u) }},
	{"heavy-tailed", 64, func(t float64) float64 { return min(1, math.Pow(3*t, -1.5)) }, func(u float64) float64 { return math.Pow(u, -1/1.5) / 3 }},
}

// schedSuite holds the flags of montbench sched.
type schedSuite struct {
	*session
	bits, counts []int
	lengths      []string
	mean         int

	device  cuda.Device
	backend *gpu.Backend // nil with no GPU
}

func newSchedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sched", Short: "Time the four GPU schedules on tasks of random length, beside the model's predictions",
		Long: `Time the four GPU schedules on tasks that each make a random number of Montgomery
squarings. A time runs from the first launch to the end of the last, by the GPU's
clock. The series "pick" is the schedule that the model chooses. With no GPU there
are only the predictions, for an H100.`,
	}
	f := checkedFlags{cmd: cmd}
	bits := f.numbers("bits", []int{256}, 256, 2048, "lengths of the modulus: 256 gives a task one thread, and 2048 four")
	counts := f.numbers("counts", []int{1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20}, 1, maxOpsCount, "tasks in a batch")
	lengths := f.words("lengths", distributionNames(), distributionNames(), "distributions of a task's steps")
	mean := f.number("mean", 256, 1, 1<<16, "about how many steps a task has on average")
	return newSuite(cmd, measure.Budget{Time: 50 * time.Millisecond, Limit: defaultBudget.Limit}, func(ctx context.Context, s *session) error {
		if err := cmp.Or(f.check(), among("--bits", *bits, 256, 2048)); err != nil {
			return err
		}
		return (&schedSuite{session: s, bits: *bits, counts: *counts, lengths: *lengths, mean: *mean, device: nominalGPU}).run(ctx)
	})
}

func distributionNames() (names []string) {
	for _, d := range distributions {
		names = append(names, d.name)
	}
	return names
}

func (s *schedSuite) run(ctx context.Context) (err error) {
	if devices, absent := device.Find(device.CUDA{}, nil); absent == nil {
		s.device, s.backend = devices[0], gpu.New(device.CUDA{}, devices[:1], 0)
		defer func() { err = errors.Join(err, failed(s.backend.Close())) }()
	} else {
		s.report.Machine = []string{fmt.Sprintf("No GPU, so nothing is measured, and every figure is a prediction for an %s: %v", s.device.Name, absent)}
	}
	s.expect(len(s.bits) * len(s.lengths) * len(s.counts) * (2*len(sched.All) + 1))
	for _, bits := range s.bits {
		for _, d := range distributions {
			for _, count := range s.counts {
				if slices.Contains(s.lengths, d.name) && ctx.Err() == nil {
					s.cell(ctx, kernels.Fitting(kernels.Squarings, bits), d, count)
				}
			}
		}
	}
	return nil
}

// cell adds the rows of one distribution and count.
func (s *schedSuite) cell(ctx context.Context, k *kernels.TaskKernel, d distribution, count int) {
	mean := float64(s.mean)
	lengths := sched.Tabulate(int(d.longest*mean), func(t float64) float64 { return d.above(t / mean) })
	model := gpu.SquaringsModel(s.device, k)
	row := func(series string, role report.Role) report.Row {
		panel := report.Panel{Suite: "sched", Bits: k.Bits, Variant: fmt.Sprintf("lengths=%s/mean=%d", d.name, s.mean), Unit: "tasks"}
		return report.Row{Panel: panel, Count: count, Series: series, Role: role}
	}
	pick := model.Pick(lengths, count)

	if s.backend != nil {
		source, steps := rand.New(rand.NewPCG(uint64(count), 1)), make([]int, count)
		for i := range steps {
			steps[i] = int(math.Ceil(mean * min(d.draw(1-source.Float64()), d.longest)))
		}
		tasks, picked := gpu.NewSquarings(k, steps), report.Row{}
		for _, schedule := range sched.All {
			timed := s.timed(ctx, row(schedule.String(), report.Forced), tasks, model.Plan(schedule, lengths, count))
			s.add(timed)
			if schedule == pick.Schedule {
				picked = timed
			}
		}
		picked.Series, picked.Role, picked.Kernel, picked.Failed = "pick", report.Automatic, pick.Schedule.String(), false
		s.add(picked)
	}
	for _, schedule := range sched.All {
		predicted, plan := row(schedule.String()+", model", report.Baseline), model.Plan(schedule, lengths, count)
		predicted.Time, predicted.Estimate, predicted.Kernel = report.Samples{plan.Time}, plan.Time, settingsOf(plan)
		predicted.Note = "predicted, not measured"
		if schedule == pick.Schedule {
			predicted.Note += "; the model's pick"
		}
		s.add(predicted)
	}
}

func (s *schedSuite) timed(ctx context.Context, row report.Row, tasks *gpu.Squarings, plan sched.Settings) report.Row {
	var total time.Duration
	row.Device, row.Kernel, row.Estimate = "GPU", settingsOf(plan), plan.Time
	s.announce(row)
	row = s.budget.Row(ctx, row, measure.Trial{
		Predicted: plan.Time,
		Run: func(ctx context.Context) error {
			took, err := s.backend.RunSquarings(ctx, tasks, plan)
			total += took
			return err
		},
		Check: func() (int, error) {
			checked := min(row.Count, 8)
			for i := range checked {
				if task := sched.Scattered(i, checked, row.Count); tasks.Wrong(task) {
					return 0, fmt.Errorf("task %d differs from math/big", task)
				}
			}
			return checked, nil
		},
		KernelTime: func() time.Duration { return total },
	})
	// The copies are the same for every schedule, and would hide what is compared.
	row.Time, row.KernelTime = row.KernelTime, nil
	return row
}

func settingsOf(p sched.Settings) string {
	switch p.Schedule {
	case sched.Strided:
		return fmt.Sprintf("%d workers", p.Workers)
	case sched.Queue:
		return fmt.Sprintf("%d workers, refill at %d", p.Workers, p.Refill)
	case sched.Rounds:
		return fmt.Sprintf("%d steps a round", p.Round)
	}
	return ""
}
