package gpu

import (
	"context"
	"encoding/binary"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// powers is a set of tasks for kernels/power.cu. A task's number is its item's index in the job.
type powers struct {
	group *batch.Group
	width int // the bytes of a number
}

// powerHeader is the bytes of the kernel's Record before its numbers.
const powerHeader = 32

var powerFamily = &taskFamily{
	prepares: true,
	cost:     func(d cuda.Device, k *kernels.TaskKernel) sched.Machine { return lanesCost(d, k, 60) },
	trial: func(k *kernels.TaskKernel) (taskSet, int, func() bool) {
		ones := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), uint(k.Bits)), big.NewInt(1))
		x := []*big.Int{seededNumber(k.Bits, 1), new(big.Int).Sub(ones, big.NewInt(1))}
		y := []*big.Int{big.NewInt(0b1011010011), big.NewInt(0b111)}
		m := []*big.Int{new(big.Int).SetBit(seededNumber(k.Bits, 2), 0, 1), ones}
		out := make([]*big.Int, len(x))
		g := &batch.Group{
			Job:   &batch.Job{X: batch.Column{Ints: x}, Y: batch.Column{Ints: y}, M: batch.Column{Ints: m}, Out: batch.Column{Ints: out}},
			Shape: batch.Shape{Count: len(x), ModBits: k.Bits, ExpBits: y[0].BitLen()}, MinModBits: m[0].BitLen(),
		}
		right := func(i int) bool { return out[i].Cmp(new(big.Int).Exp(x[i], y[i], m[i])) == 0 }
		return &powers{g, k.Bits / 8}, len(x), func() bool { return right(0) && right(1) }
	},
}

// ladder returns the window that takes the fewest steps for an exponent, the digits, and those steps.
func ladder(bits int) (window, digits, steps int) {
	window = 2
	for _, longest := range [...]int{24, 96, 320, 960} {
		if bits > longest {
			window++
		}
	}
	digits = max(1, ceilDiv(bits, window))
	return window, digits, 1<<window - 2 + (digits-1)*(window+1) + 1
}

// PlanPowers says how long a ModExp group would take as tasks that each stop with their
// own exponent. It reports false if there is no kernel for it, or it would not fill a card.
func (b *Backend) PlanPowers(g *batch.Group) (plan batch.Plan, ok bool) {
	k := kernels.Fitting(kernels.Power, g.ModBits)
	if k == nil {
		return plan, false
	}
	cards, err := b.cardsFor(k, g.Count)
	if err != nil {
		return plan, false
	}
	plan = batch.Plan{Strategy: strategyOf(k), Kernel: k.Name}
	lengths, each := (&powers{group: g}).sample(g.Items, g.ExpBits), ceilDiv(g.Count, len(cards))
	for _, c := range cards {
		m := powerFamily.machine(c.Device, k)
		if g.Count < m.Multiprocessors*m.Warps*m.Width {
			return plan, false
		}
		const preparation = 12 // steps
		plan.Time = max(plan.Time, m.Pick(lengths, each).Time+preparation*m.StepTime(each))
		plan.Setup = max(plan.Setup, c.setupTime(&k.Module))
	}
	// One core sorts the items, and lays out the chunks.
	const hostTime = 25 * time.Nanosecond
	plan.Time += time.Duration(g.Count) * hostTime
	return plan, true
}

// RunPowers computes a group that PlanPowers accepted. With an error it also returns
// the items whose results it has not stored.
func (b *Backend) RunPowers(ctx context.Context, g *batch.Group) (left []int, err error) {
	// With the longest first, the last tasks to start are short, and a warp's are alike.
	bands, err := g.Bands(ctx, 256)
	if err != nil {
		return g.Items, err
	}
	k := kernels.Fitting(kernels.Power, g.ModBits)
	r := &taskRun{family: powerFamily, kernel: k, set: &powers{g, k.Bits / 8}, chunkBytes: chunkBytes}
	err = b.runTasks(ctx, r, batch.Join(bands).Items)
	return r.left(), err
}

func (p *powers) shared() []byte {
	return binary.LittleEndian.AppendUint32(make([]byte, 0, placeBytes), uint32(p.group.MinModBits))[:placeBytes]
}

func (p *powers) size(task int) (record, scratch int) {
	bits := p.group.Job.ExponentBits(task)
	window, _, _ := ladder(bits)
	return powerHeader + 2*p.width + placeBytes*ceilDiv(bits+32+1, 8*placeBytes), p.width << window
}

func (p *powers) lengths(tasks []int) sched.Lengths {
	return p.sample(tasks, p.group.Job.ExponentBits(tasks[0]))
}

func (p *powers) sample(tasks []int, longestBits int) sched.Lengths {
	steps := func(bits int) int { _, _, n := ladder(bits); return n }
	return sched.Sample(len(tasks), steps(longestBits), func(i int) int { return steps(p.group.Job.ExponentBits(tasks[i])) })
}

func (p *powers) pack(c *taskChunk, lo, hi int) {
	access := p.group.Subset(c.tasks[lo:hi]).Access()
	for i := lo; i < hi; i++ {
		record := c.record(i)
		window, digits, _ := ladder(p.group.Job.ExponentBits(c.tasks[i]))
		for at, field := range [...]int{2, digits, 0, 0, window, c.scratchPlace(i)} {
			binary.LittleEndian.PutUint32(record[4*at:], uint32(field))
		}
		exponent := powerHeader + 2*p.width
		access.X(slot(record, powerHeader, p.width, 0), i-lo)
		access.M(slot(record, powerHeader, p.width, 1), i-lo)
		access.Y(slot(record, exponent, len(record)-exponent, 0), i-lo)
	}
}

func (p *powers) unpack(c *taskChunk, lo, hi int) {
	access := p.group.Subset(c.tasks[lo:hi]).Access()
	for i := lo; i < hi; i++ {
		access.Store(i-lo, slot(c.record(i), powerHeader, p.width, 0))
	}
	p.group.Job.Advance(hi - lo)
}
