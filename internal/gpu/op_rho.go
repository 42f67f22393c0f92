package gpu

import (
	"context"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// walks is a set of tasks for kernels/operations/rho.cu.
type walks struct {
	all   []*small.Walk
	limbs int
}

func limbsOf(k *kernels.TaskKernel) int { return round.DivUp(k.Bits, kernels.RhoLimbBits) }

var rhoFamily = &taskFamily{
	cost: func(k *kernels.TaskKernel) sched.Model {
		share := small.Block * cost.RhoShare.At(limbsOf(k))
		return sched.Model{Latency: cost.RhoLatency*small.Block + cost.RhoLatencyInShares*share, Share: share, Mixed: cost.RhoMixed}
	},
	trial: func(k *kernels.TaskKernel) (taskSet, int, func() bool) {
		// A walk that has to find a small factor, and one that finds none, in a prime.
		const factor, budget = 16777259, 16 * small.Block
		primeBelow := func(bits int) *big.Int {
			n := new(big.Int).Lsh(big.NewInt(1), uint(bits))
			for n.Sub(n, big.NewInt(1)); !n.ProbablyPrime(0); {
				n.Sub(n, big.NewInt(2))
			}
			return n
		}
		set, want := &walks{limbs: limbsOf(k)}, []small.Walk(nil)
		for _, n := range []*big.Int{primeBelow(k.Bits), new(big.Int).Mul(primeBelow(k.Bits-25), big.NewInt(factor))} {
			w := small.NewWalk(small.FromBig(n), budget)
			w.Advance(context.Background(), small.WholeBlocks)
			set.all = append(set.all, new(w))
			w.Advance(context.Background(), math.MaxUint64)
			want = append(want, w)
		}
		return set, len(want), func() bool { return *set.all[0] == want[0] && *set.all[1] == want[1] }
	},
}

// WalkOffer returns the way to advance walks that have reached [small.WholeBlocks], and whose numbers
// have a kernel's size. It goes on until about `unfinished` are not done.
// Its time is that of so many blocks for each. A walk can go on after an error.
func (b *Backend) WalkOffer(k *kernels.TaskKernel, all []*small.Walk, blocks, unfinished int) engine.Offer {
	set := &walks{all, limbsOf(k)}
	t := tasks{family: rhoFamily, kernel: k, set: set, chunkBytes: 4 * chunkBytes, unfinished: unfinished}
	return b.taskOffer(t, len(all), blocks)
}

func (w *walks) shared() []byte { return nil }

func (w *walks) recordSize() int { return small.RecordSize(w.limbs) }

// lengths takes the numbers to be the hardest of their length: products of two equal halves.
func (w *walks) lengths(tasks []int) sched.Lengths {
	var bits int
	var left uint64
	for _, task := range tasks {
		bits, left = max(bits, w.all[task].N().BitLen()), max(left, w.all[task].Left())
	}
	typical := 1 + cost.RhoWalk*math.Exp2(float64(bits)/4)/small.Block
	longest := min(8*typical, float64(left/small.Block))
	return sched.Tabulate(int(longest), func(t float64) float64 { return math.Exp(-math.Pow(t/typical, cost.RhoWalkShape)) })
}

func (w *walks) pack(record []byte, task int) { w.all[task].Encode(record, w.limbs) }

// unpack goes through the block before which the kernel stopped, so a factor is always the CPU's own.
func (w *walks) unpack(record []byte, task int) {
	walk := w.all[task]
	walk.Decode(record, w.limbs)
	walk.Advance(context.Background(), walk.Position()+small.Block)
}
