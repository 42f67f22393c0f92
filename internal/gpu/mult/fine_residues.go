package mult

import (
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// fineOnResidues describes kernels/fine/on_residues.cu, which serves every shape of its size in constant time.
func fineOnResidues(d cuda.Device, k *kernels.Kernel) traits {
	primes := float64(k.Residues)
	busiest := float64(round.DivUp(k.Threads, 4*32)) // of the four schedulers, in warps
	speed := Speed{
		Latency: 430 + 3.1*busiest*primes*tensorSlowdown(d),
		Share:   60 + 3.2*primes + 0.06*primes*primes*tensorSlowdown(d),
	}
	return traits{
		strategy:    batch.Fine,
		form:        blockResidues{},
		speed:       speed,
		rivalled:    true, // the tables pay only with a long exponent
		blockStep:   1,
		rightToLeft: true,
	}
}

// blockResidues is the form of a kernel whose block makes its own tables and converts its own item.
type blockResidues struct{}

// overhead counts that work as the multiplications that take as long. Most of it goes prime by prime.
func (blockResidues) overhead(k *Kernel, _ batch.Shape) (multiplications int, fixed, busy time.Duration) {
	return 50 + k.Residues, 0, 0
}

// SelfContained reports whether the kernel needs nothing for a modulus but the number itself, even a secret
// one, so that items of different moduli cost no more than those of one.
func (k *Kernel) SelfContained() bool { return k.form == blockResidues{} }

func (blockResidues) load(*card.Loader) func(schedule) Multiplier {
	return func(s schedule) Multiplier { return inBlocks{s.kernel, s.Shape} }
}

type inBlocks struct {
	kernel *Loaded
	shape  batch.Shape
}

func (m inBlocks) Kernel() *Loaded { return m.kernel }
func (inBlocks) MayDecline() bool  { return false }

func (m inBlocks) Cost(n int) time.Duration {
	overhead, _, _ := blockResidues{}.overhead(m.kernel.Kernel, m.shape)
	return time.Duration(overhead+m.bits()) * m.kernel.Multiplication(n)
}

// bits returns the length of the exponents, or 0 for ModMul.
func (m inBlocks) bits() int {
	if m.shape.Op == batch.ModMul {
		return 0
	}
	return max(1, m.shape.ExpBits)
}

func (m inBlocks) Place(l *card.Layout, o Operands, _ int) Ladder {
	const threadBytes = 8 // a residue in each base
	return &blockLadder{inBlocks: m, operands: o, parked: l.Scratch(o.Count * m.kernel.Threads * threadBytes)}
}

// blockLadder has nothing to do but follow, since the first launch reads X and the last writes Z.
type blockLadder struct {
	inBlocks
	operands Operands
	// parked has the items' values between launches.
	parked card.Region
}

func (*blockLadder) Prepare()          {}
func (*blockLadder) Enter(*card.Queue) {}
func (*blockLadder) Leave(*card.Queue) {}

func (l *blockLadder) Follow(q *card.Queue) {
	k, o := l.kernel, l.operands
	bitTime := k.Multiplication(o.Count)
	q.Cut(max(1, l.bits()), bitTime, func(first, end int) {
		q.Launch(k.run, card.Grid{Blocks: o.Count, Threads: k.Threads}, time.Duration(end-first)*bitTime,
			o.X.Arg(), o.Y.Arg(), o.M.Arg(), o.Z.Arg(), l.parked.Arg(),
			o.X.stride(), o.Y.stride(), o.M.stride(), uint64(l.bits()), uint64(first), uint64(end))
	})
}
