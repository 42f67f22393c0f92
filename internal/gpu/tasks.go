package gpu

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// taskSet is work for a kernel of kernels/operations/tasks.cuh, whose items take uneven numbers of steps.
// It names a task by a number of its own.
type taskSet interface {
	// shared returns what lies before the records.
	shared() []byte
	// recordSize returns the bytes of a task's record, a multiple of placeBytes.
	recordSize() int
	lengths(tasks []int) sched.Lengths
	// pack writes a task's record, and unpack takes its result. Both run on all cores.
	pack(record []byte, task int)
	unpack(record []byte, task int)
}

// taskFamily is what the kernels of one source have in common.
type taskFamily struct {
	// cost returns the fields of the model that depend on the task, with times in clocks.
	cost func(k *kernels.TaskKernel) sched.Model
	// trial returns a few tasks for the self-test, and what says whether their results are right.
	trial func(k *kernels.TaskKernel) (set taskSet, count int, right func() bool)
}

func (f *taskFamily) model(d cuda.Device, k *kernels.TaskKernel) sched.Model {
	m := f.cost(k)
	clock := 1e6 / float64(d.ClockKHz)
	m.Latency *= clock
	m.Share *= clock
	m.Multiprocessors = d.Multiprocessors
	m.Warps = k.Blocks * k.Threads / 32
	m.Width = 32 / k.Lanes
	m.StepsPerLaunch = card.StepsPerLaunch
	return m
}

// tasks is a set, with how it is to run.
type tasks struct {
	family *taskFamily
	kernel *kernels.TaskKernel
	set    taskSet
	// chunkBytes bounds the records of a chunk.
	chunkBytes int
	// plan, if not nil, takes the place of the model's pick.
	plan *sched.Settings
	// unfinished is how many tasks of a chunk may be unpacked before they are done.
	unfinished int
}

// taskOffer returns the way to run n tasks, whose time is that of so many steps for each.
func (b *Backend) taskOffer(t tasks, n, steps int) engine.Offer {
	k := t.kernel
	offer, indices := b.shareOut(n, func(i int) (part, error) {
		c := b.catalogs[i].Card
		each := t.family.model(c.Device, k).StepTime(n)
		return part{
			card:     c,
			module:   &k.Module,
			setUp:    func(ctx context.Context) error { return errorOf(t.ready(ctx, c)) },
			time:     time.Duration(steps) * each,
			capacity: c.Multiprocessors * k.Threads / k.Lanes,
		}, nil
	})
	var cards []*card.Card
	for _, i := range indices {
		cards = append(cards, b.catalogs[i].Card)
	}
	offer.Run = func(ctx context.Context, items []int) ([]int, error) { return t.run(ctx, cards, items) }
	return offer
}

// run returns the tasks that were not unpacked, which only an error leaves.
func (t tasks) run(ctx context.Context, cards []*card.Card, items []int) (left []int, err error) {
	outcome, err := card.Run(ctx, card.Request{Items: items, Cards: cards, Work: func(ctx context.Context, i int) (card.Work, error) {
		loaded, err := t.ready(ctx, cards[i])
		return t.workOn(cards[i], loaded, round.DivUp(len(items), len(cards))), err
	}})
	return outcome.Left, err
}

// ready returns the kernel on a card, once it has passed its self-test.
func (t tasks) ready(ctx context.Context, c *card.Card) (card.Function, error) {
	load := func(l *card.Loader) card.Function { return l.Function(&t.kernel.Module, "run") }
	return card.SetUp(ctx, c, &t.kernel.Module, load, func(loaded card.Function) (bool, error) {
		set, count, right := t.family.trial(t.kernel)
		trial := tasks{family: t.family, kernel: t.kernel, set: set, chunkBytes: chunkBytes}
		err := runOn(c, trial.workOn(c, loaded, count), batch.Indices(count), card.Public)
		return err == nil && right(), err
	})
}

// workOn returns a card's work, with at most so many tasks in a chunk.
func (t tasks) workOn(c *card.Card, loaded card.Function, most int) card.Work {
	most = min(most, max(1, t.chunkBytes/t.set.recordSize()))
	return &taskWork{tasks: t, loaded: loaded, model: t.family.model(c.Device, t.kernel), most: most}
}
