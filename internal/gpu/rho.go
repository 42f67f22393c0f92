package gpu

import (
	"context"
	"math"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// walks is a set of tasks for kernels/rho.cu.
type walks struct {
	all   []*small.Walk
	limbs int
}

func limbsOf(k *kernels.TaskKernel) int { return ceilDiv(k.Bits, kernels.RhoLimbBits) }

var rhoFamily = &taskFamily{
	cost: func(_ cuda.Device, k *kernels.TaskKernel) sched.Machine {
		// Half of a walk's iterations take one product, and half two. A warp takes two
		// unless all its walks agree.
		limbs := float64(limbsOf(k))
		share := small.Block * (3.05*limbs*limbs + 2.9*limbs)
		return sched.Machine{Latency: 35*small.Block + 4.5*share, Share: share, Mixed: 0.3}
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

// PlanWalks returns the time in which each of n walks would go a block further, and
// that of the set-up which must come first. Their numbers must have a kernel's size.
func (b *Backend) PlanWalks(k *kernels.TaskKernel, n int) (block, setup time.Duration, err error) {
	cards, err := b.cardsFor(k, n)
	for _, c := range cards {
		block = max(block, rhoFamily.machine(c.Device, k).StepTime(ceilDiv(n, len(cards))))
		setup = max(setup, c.setupTime(&k.Module))
	}
	return block, setup, err
}

// Walk advances walks that have reached [small.WholeBlocks] until about `leave` are not
// done, and tells `stopped` how many have ended. Each walk can go on after an error.
func (b *Backend) Walk(ctx context.Context, k *kernels.TaskKernel, all []*small.Walk, leave int, stopped func(walks int)) error {
	r := &taskRun{family: rhoFamily, kernel: k, set: &walks{all, limbsOf(k)}, chunkBytes: 4 * chunkBytes, unfinished: leave, stopped: stopped}
	return b.runTasks(ctx, r, indices(len(all)))
}

func (w *walks) shared() []byte { return nil }

func (w *walks) size(int) (record, scratch int) { return small.RecordSize(w.limbs), 0 }

// lengths takes the numbers to be the hardest of their length: products of two equal halves.
func (w *walks) lengths(tasks []int) sched.Lengths {
	var bits int
	var left uint64
	for _, task := range tasks {
		bits, left = max(bits, w.all[task].N().BitLen()), max(left, w.all[task].Left())
	}
	typical := 1 + 1.5*math.Exp2(float64(bits)/4)/small.Block
	longest := min(8*typical, float64(left/small.Block))
	return sched.Tabulate(int(longest), func(t float64) float64 { return math.Exp(-math.Pow(t/typical, 1.5)) })
}

func (w *walks) pack(c *taskChunk, lo, hi int) {
	for i := lo; i < hi; i++ {
		w.all[c.tasks[i]].Encode(c.record(i), w.limbs)
	}
}

// unpack goes through the block before which the kernel stopped, so a factor is always the CPU's own.
func (w *walks) unpack(c *taskChunk, lo, hi int) {
	for i := lo; i < hi; i++ {
		walk := w.all[c.tasks[i]]
		walk.Decode(c.record(i), w.limbs)
		walk.Advance(context.Background(), walk.Position()+small.Block)
	}
}
