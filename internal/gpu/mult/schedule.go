package mult

import (
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/round"
)

// schedule is a problem on a kernel that follows kernels/common/schedule.cuh, and counts its steps as that file does.
type schedule struct {
	kernel *Loaded
	Problem
	// window is the size of the exponent's digits, or 0 for ModMul.
	window int
	// list, if it has been placed, has the digits of a shared exponent. `listed` counts them once it is prepared.
	list   Column
	listed int
}

func (s schedule) Kernel() *Loaded { return s.kernel }
func (schedule) ReadsOnce() bool   { return false }

func (s schedule) Cost(n int) time.Duration { return time.Duration(s.steps()) * s.stepTime(n) }

// within returns the schedule with a window of at most so many bits.
func (s schedule) within(widest int) schedule {
	s.window = min(s.window, widest)
	return s
}

// slots returns how many values an item keeps: its table's entries, its accumulator between launches, and any ring.
func (s schedule) slots() int {
	if s.kernel.deals(s.Shape) {
		return s.entries() + 1 + s.kernel.Ring
	}
	return s.entries() + 1
}

func (s schedule) entries() int { return max(2, 1<<s.window) }

func (s schedule) digits() int {
	if s.window == 0 || s.listed > 0 {
		return s.listed
	}
	return max(1, round.DivUp(s.ExpBits, s.window))
}

func (s schedule) steps() int { return max(2, s.entries()-1+s.digits()) }

func (s schedule) stepTime(n int) time.Duration {
	squarings := s.window
	if s.listed > 0 {
		squarings = min(round.DivUp(s.ExpBits, s.listed), longestRun)
	}
	return time.Duration(squarings+1) * s.kernel.Multiplication(n)
}

// padded returns n items with as many more as fill out the last block, whatever its size.
func (s schedule) padded(n int) int {
	step := s.kernel.blockStep
	return step*round.DivUp(n, step) + s.kernel.Items - step
}

// spread returns the grid of the smallest blocks that spread n items over the card.
func (k *Kernel) spread(n int) card.Grid {
	items := k.blockItems(n)
	return card.Grid{Blocks: round.DivUp(n, items), Threads: k.Threads * items / k.Items}
}

// follow launches all the steps. `table` has the items' slots, and `constants` what the kernel's form needs.
func (s schedule) follow(q *card.Queue, grid card.Grid, o Operands, table, constants card.Region) {
	k, stepTime := s.kernel, s.stepTime(o.Count)
	if s.listed > 0 {
		o.Y = s.list
	}
	q.Cut(s.steps(), stepTime, func(first, end int) {
		q.Launch(k.run, grid, time.Duration(end-first)*stepTime,
			o.X.Arg(), o.Y.Arg(), o.M.Arg(), o.Z.Arg(), table.Arg(), constants.Arg(),
			uint64(o.Count), o.X.stride(), o.Y.stride(), o.M.stride(),
			uint64(s.window), uint64(s.digits()), uint64(s.MinModBits), card.Flag(s.SecretExponent()),
			uint64(first), uint64(end))
	})
}
