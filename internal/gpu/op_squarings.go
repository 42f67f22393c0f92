package gpu

import (
	"context"
	"encoding/binary"
	"math/big"
	"slices"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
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
	cost: func(k *kernels.TaskKernel) sched.Model {
		speed := mult.LanesSpeed(k.Bits, k.Lanes)
		latency := cost.SquaringArithmetic*speed.Latency + cost.SquaringLatency
		share := cost.SquaringArithmetic*speed.Share*warpLanes/float64(k.Lanes) + cost.SquaringShare
		return sched.Model{Latency: latency, Share: share, Switch: cost.SquaringSwitch / share}
	},
	trial: func(k *kernels.TaskKernel) (taskSet, int, func() bool) {
		s := NewSquarings(k, []int{3, 0, 7})
		return s, len(s.Steps), func() bool { return !slices.ContainsFunc(batch.Indices(len(s.Steps)), s.Wrong) }
	},
}

// NewSquarings returns the tasks, for a kernel of [kernels.Squarings].
func NewSquarings(k *kernels.TaskKernel, steps []int) *Squarings {
	return &Squarings{Kernel: k, Steps: steps, modulus: seededModulus(k.Bits), results: make([]big.Word, len(steps)*batch.Words(k.Bits))}
}

// SquaringsModel returns the model of a kernel of [kernels.Squarings] on a device.
func SquaringsModel(d cuda.Device, k *kernels.TaskKernel) sched.Model {
	return squaringsFamily.model(d, k)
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
// Nothing else may run on the back end meanwhile.
func (b *Backend) RunSquarings(ctx context.Context, s *Squarings, plan sched.Settings) (time.Duration, error) {
	t := tasks{family: squaringsFamily, kernel: s.Kernel, set: s, chunkBytes: 256 << 20, plan: &plan}
	first := b.catalogs[0].Card
	if _, err := t.ready(ctx, first); err != nil {
		return 0, err
	}
	before := first.Stats().KernelTime
	_, err := t.run(ctx, []*card.Card{first}, batch.Indices(len(s.Steps)))
	return first.Stats().KernelTime - before, err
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

func (s *Squarings) recordSize() int { return placeBytes + s.Kernel.Bits/8 }

func (s *Squarings) lengths(tasks []int) sched.Lengths {
	return sched.Sample(len(tasks), slices.Max(s.Steps), func(i int) int { return s.Steps[tasks[i]] })
}

func (s *Squarings) pack(record []byte, task int) {
	binary.LittleEndian.PutUint32(record, uint32(s.Steps[task]))
	fillSeeded(mult.Words(record[placeBytes:]), 1+task)
}

func (s *Squarings) unpack(record []byte, task int) {
	copy(s.result(task), mult.Words(record[placeBytes:]))
}
