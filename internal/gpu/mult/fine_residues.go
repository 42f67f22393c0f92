package mult

import (
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// fineOnResidues describes kernels/fine/item, which serves every shape of its size in constant time.
func fineOnResidues(d cuda.Device, k *kernels.Kernel) traits {
	atOnce := k.Threads
	if k.Split {
		atOnce /= 2
	}
	busiest := round.DivUp(atOnce, 4*32) // of the four schedulers, in warps
	latency := cost.FineLatency
	latency[1] *= tensorSlowdown(d)
	speed := Speed{Latency: latency.At(busiest * k.Residues), Share: onTensorCores(d, cost.FineShare).At(k.Residues)}
	if k.Cluster > 1 {
		speed.Latency = cost.ClusterLatency.At(k.Residues)
		speed.Share = speed.Latency
	}
	return traits{
		strategy:      batch.Fine,
		form:          blockResidues{},
		speed:         speed,
		selfContained: true,
		blockStep:     1,
		rightToLeft:   true,
	}
}

// blockResidues is the form of a kernel whose block makes its own tables and converts its own item.
type blockResidues struct{}

// overhead counts that work as the multiplications that take as long. Most of it goes prime by prime.
func (blockResidues) overhead(k *Kernel, _ batch.Shape) (multiplications int, fixed, busy time.Duration) {
	return int(cost.FineSetUp.At(k.Residues)), 0, 0
}

func (blockResidues) load(*card.Loader, *Kernel) func(schedule) Multiplier {
	return func(s schedule) Multiplier { return inBlocks{s.kernel, s.Shape} }
}

type inBlocks struct {
	kernel *Loaded
	shape  batch.Shape
}

func (m inBlocks) Kernel() *Loaded { return m.kernel }
func (inBlocks) MayDecline() bool  { return false }

// ReadsOnce is true, since a block takes its operands into shared memory.
func (inBlocks) ReadsOnce() bool { return true }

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
	const primeBytes = 2 * 2 * 4 // two values in two bases
	return &blockLadder{inBlocks: m, operands: o, parked: l.Scratch(o.Count * m.kernel.Residues * primeBytes)}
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
	for done, bits := 0, max(1, l.bits()); done < bits; done += kernels.ItemLaunchBits {
		q.Cut(min(bits-done, kernels.ItemLaunchBits), bitTime, func(first, end int) {
			q.Launch(k.run, card.Grid{Blocks: o.Count * k.Cluster, Threads: k.Threads}, time.Duration(end-first)*bitTime,
				o.X.Arg(), o.Y.Arg(), o.M.Arg(), o.Z.Arg(), l.parked.Arg(),
				o.X.stride(), o.Y.stride(), o.M.stride(), uint64(l.bits()), uint64(done+first), uint64(done+end))
		})
	}
}
