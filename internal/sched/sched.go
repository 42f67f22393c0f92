// Package sched plans how a GPU runs tasks whose numbers of steps differ. It
// predicts the time of each schedule in kernels/operations/tasks.cuh from the distribution
// of the lengths, the number of tasks and the device, and picks one.
//
// A task's length is its number of steps. A worker is the thread, or the few threads
// of a warp, that run one task at a time.
package sched

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Schedule is a way to give tasks to workers. The values are those of the kernel.
type Schedule int

// The schedules.
const (
	Static  Schedule = iota // a worker for each task
	Strided                 // each worker has a fixed list of tasks
	Queue                   // workers draw tasks from a counter
	Rounds                  // a bounded number of steps, and then the survivors are compacted
)

// All lists the schedules.
var All = []Schedule{Static, Strided, Queue, Rounds}

func (s Schedule) String() string { return [...]string{"static", "strided", "queue", "rounds"}[s] }

// Model holds the sizes and costs of one kernel on one GPU. Its times are in nanoseconds.
type Model struct {
	Multiprocessors int
	// Warps is how many warps a multiprocessor holds, and Width how many workers a warp has.
	Warps, Width int
	// Latency is the time of a warp's step on an idle multiprocessor, and Share
	// the time for which that step takes up the whole of a busy one.
	Latency, Share float64
	// Switch is what it costs a warp to finish some tasks and start others, in steps.
	Switch float64
	// Mixed is the fraction by which a step takes longer when the warp's tasks began at different times.
	Mixed float64
	// StepsPerLaunch says how many steps of some time a launch may take.
	StepsPerLaunch func(step time.Duration) int
}

// Settings is a schedule, with how it is to be run.
type Settings struct {
	Schedule Schedule
	// Workers is how many workers Strided and Queue use.
	Workers int
	// Refill is how many of a warp's workers must be idle before they take new tasks.
	Refill int
	// Round is the steps in a round of Rounds, and Slice the most tasks in a launch of Rounds or Static.
	Round, Slice int
	// Time is the prediction, from the first launch to the end of the last.
	Time time.Duration
}

// Pick returns the plan that is predicted to be quickest for n tasks.
func (m Model) Pick(lengths Lengths, n int) Settings {
	var plans []Settings
	for _, s := range All {
		// With a worker for each task, Strided and Queue are Static.
		if plan := m.Plan(s, lengths, n); plan.Workers != n {
			plans = append(plans, plan)
		}
	}
	return quickest(plans)
}

// Plan returns the best settings of one schedule for n tasks.
func (m Model) Plan(s Schedule, lengths Lengths, n int) Settings {
	var plans []Settings
	switch s {
	case Static:
		plans = append(plans, m.rounds(Static, lengths, n, math.MaxInt32))
	case Rounds:
		for _, share := range []float64{4, 2, 1, 0.5, 0.25} {
			plans = append(plans, m.rounds(Rounds, lengths, n, 1+int(min(share*lengths.mean, math.MaxInt32-1))))
		}
	default:
		// Fewer workers keep the GPU less busy, but leave less unfinished when the tasks run out.
		for warps := m.Warps; warps == m.Warps || warps >= m.Warps/4 && warps >= schedulers; warps /= 2 {
			workers := min(n, warps/schedulers*schedulers*m.Multiprocessors*m.Width)
			if s == Strided {
				plans = append(plans, m.strided(lengths, n, workers))
			} else {
				plans = append(plans, m.queue(lengths, n, workers))
			}
		}
	}
	return quickest(plans)
}

// quickest returns the plan with the least time, and the first of them in a tie.
func quickest(plans []Settings) Settings {
	return slices.MinFunc(plans, func(a, b Settings) int { return cmp.Compare(a.Time, b.Time) })
}

// Launch is the shape of one run of the kernel.
type Launch struct {
	// Tasks is how many entries of the list it takes, and Steps the most that a warp makes.
	Tasks, Workers, Steps int
}

// Launch returns the next launch of a pass over `pending` tasks, of which `left` have not been launched in this pass.
func (m Model) Launch(p Settings, pending, left int) Launch {
	if p.Schedule == Strided || p.Schedule == Queue {
		workers := min(p.Workers, left)
		return Launch{left, workers, m.stepsInLaunch(m.warpsOf(float64(workers)))}
	}
	tasks := min(p.Slice, left)
	return Launch{tasks, tasks, m.roundLength(p.Round, m.warpsOf(float64(pending)))}
}

// StepTime returns the time in which each of n tasks makes a step, if no worker waits for another.
func (m Model) StepTime(n int) time.Duration { return duration(m.step(m.warpsOf(float64(n)))) }

func duration(nanoseconds float64) time.Duration { return time.Duration(min(nanoseconds, 1<<62)) }
