package gpu

import (
	"context"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// Squarings is a set of tasks by which the schedules are compared. Task i makes
// Steps[i] Montgomery squarings of a number of its own.
type Squarings struct {
	Kernel *kernels.TaskKernel
	Steps  []int

	modulus *big.Int
	results []big.Word
}

var squaringsFamily = &taskFamily{
	cost: func(d cuda.Device, k *kernels.TaskKernel) sched.Machine { return lanesCost(d, k, 10) },
	trial: func(k *kernels.TaskKernel) (taskSet, int, func() bool) {
		s := NewSquarings(k, []int{3, 0, 7})
		return s, len(s.Steps), func() bool { return !slices.ContainsFunc(indices(len(s.Steps)), s.Wrong) }
	},
}

// lanesCost is that of a multiplication by kernels/lanes.cuh, and of so many more instructions.
func lanesCost(d cuda.Device, k *kernels.TaskKernel, more float64) sched.Machine {
	plain := &kernels.Kernel{Module: k.Module, Family: families[strategyOf(k)], Bits: k.Bits, Tasks: k.Threads / k.Lanes}
	speed := speedOf(d, plain)
	const arithmetic = 0.9 // the share of that kernel's time that is not spent on its table
	share := arithmetic*speed.share*32/float64(k.Lanes) + more/4
	return sched.Machine{Latency: arithmetic*speed.latency + 6*more, Share: share, Switch: 200 / share}
}

func strategyOf(k *kernels.TaskKernel) batch.Strategy {
	if k.Lanes == 1 {
		return batch.Coarse
	}
	return batch.Warp
}

// NewSquarings returns the tasks, for a kernel of [kernels.Squarings].
func NewSquarings(k *kernels.TaskKernel, steps []int) *Squarings {
	s := &Squarings{Kernel: k, Steps: steps, results: make([]big.Word, len(steps)*batch.Words(k.Bits))}
	s.modulus = seededNumber(k.Bits, 0)
	s.modulus.SetBit(s.modulus, 0, 1).SetBit(s.modulus, k.Bits-1, 1)
	return s
}

// seededNumber returns a number of one bit less than a kernel's, the same for the same seed.
func seededNumber(bits, seed int) *big.Int {
	return new(big.Int).SetBits(fillSeeded(make([]big.Word, batch.Words(bits)), seed))
}

func fillSeeded(words []big.Word, seed int) []big.Word {
	var source rand.PCG
	source.Seed(uint64(seed), 1)
	for i := range words {
		words[i] = big.Word(source.Uint64())
	}
	words[len(words)-1] >>= 1
	return words
}

// SquaringsMachine returns the model of a kernel of [kernels.Squarings] on a device.
func SquaringsMachine(d cuda.Device, k *kernels.TaskKernel) sched.Machine {
	return squaringsFamily.machine(d, k)
}

// Wrong reports whether the last run's result for a task differs from math/big's, and forgets that result.
func (s *Squarings) Wrong(task int) bool {
	// L squarings give x^(2^L) / R^(2^L − 1), which is (x/R)^(2^L) R.
	r := new(big.Int).Lsh(big.NewInt(1), uint(s.Kernel.Bits))
	want := new(big.Int).ModInverse(r, s.modulus)
	want.Mul(want, seededNumber(s.Kernel.Bits, 1+task))
	want.Exp(want, new(big.Int).Lsh(big.NewInt(1), uint(s.Steps[task])), s.modulus)
	defer clear(s.result(task))
	return want.Mod(want.Mul(want, r), s.modulus).Cmp(new(big.Int).SetBits(s.result(task))) != 0
}

// RunSquarings runs the tasks on the first GPU by a plan, as one chunk if they have up to
// 256 MiB. It returns the time from the first launch to the end of the last, by the GPU's clock.
func (b *Backend) RunSquarings(ctx context.Context, s *Squarings, plan sched.Plan) (time.Duration, error) {
	r := &taskRun{family: squaringsFamily, kernel: s.Kernel, set: s, chunkBytes: 256 << 20, plan: &plan}
	err := (&Backend{cards: b.cards[:1]}).runTasks(ctx, r, indices(len(s.Steps)))
	return time.Duration(r.busy.Load()), err
}

func (s *Squarings) result(task int) []big.Word {
	words := batch.Words(s.Kernel.Bits)
	return s.results[task*words:][:words]
}

func (s *Squarings) shared() []byte {
	modulus := s.modulus.FillBytes(make([]byte, s.Kernel.Bits/8))
	slices.Reverse(modulus)
	return modulus
}

func (s *Squarings) size(int) (record, scratch int) { return placeBytes + s.Kernel.Bits/8, 0 }

func (s *Squarings) lengths(tasks []int) sched.Lengths {
	return sched.Sample(len(tasks), slices.Max(s.Steps), func(i int) int { return s.Steps[tasks[i]] })
}

func (s *Squarings) pack(c *taskChunk, lo, hi int) {
	for i := lo; i < hi; i++ {
		binary.LittleEndian.PutUint32(c.record(i), uint32(s.Steps[c.tasks[i]]))
		fillSeeded(slot(c.record(i), placeBytes, s.Kernel.Bits/8, 0), 1+c.tasks[i])
	}
}

func (s *Squarings) unpack(c *taskChunk, lo, hi int) {
	for i := lo; i < hi; i++ {
		copy(s.result(c.tasks[i]), slot(c.record(i), placeBytes, s.Kernel.Bits/8, 0))
	}
}
