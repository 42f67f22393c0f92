package gpu

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/kernels"
)

// roomShare is the part of the memory limit that one operation's scratch should stay within.
const roomShare = 16

// machine is a [resident.Machine] on one card.
type machine struct {
	backend *Backend
	card    *card
	kernel  *kernels.Kernel
	// strategy is that of Exp.
	strategy batch.Strategy

	multiply, add, powers cuda.Function
	wave                  int
}

// Machine returns one for odd moduli of up to modBits bits, which exponentiates by a
// strategy. It is on the first card that works.
func (b *Backend) Machine(ctx context.Context, modBits int, strategy batch.Strategy) (_ resident.Machine, err error) {
	for _, c := range b.cards {
		k := c.residentKernel(modBits, strategy)
		var m machine
		if err = c.obstacle(&k.Module); err == nil {
			m, err = setUp(ctx, c, &k.Module, func() (machine, error) { return b.newMachine(c, k) })
		}
		if err == nil {
			m.strategy = strategy
			return &m, nil
		}
	}
	return nil, err
}

// MachineSetup predicts how long Machine would take.
func (b *Backend) MachineSetup(modBits int) time.Duration {
	return b.cards[0].setupTime(&b.cards[0].residentKernel(modBits, batch.Auto).Module)
}

// residentKernel returns the smallest whose numbers a forced strategy's kernel can take as they are.
func (c *card) residentKernel(modBits int, strategy batch.Strategy) *kernels.Kernel {
	if strategy != batch.Auto {
		if k, err := c.choose(batch.Shape{ModBits: modBits}, strategy); err == nil {
			modBits = k.Bits
		}
	}
	return kernels.Resident[slices.IndexFunc(kernels.Resident, func(k *kernels.Kernel) bool { return k.Bits >= modBits })]
}

func (b *Backend) newMachine(c *card, k *kernels.Kernel) (m machine, err error) {
	m = machine{backend: b, card: c, kernel: k}
	for name, f := range map[string]*cuda.Function{"multiply": &m.multiply, "add": &m.add, "powers": &m.powers} {
		if *f, err = c.function(&k.Module, name); err != nil {
			return m, err
		}
	}
	blocks, err := c.context.Occupancy(m.powers, k.Threads, k.Shared)
	if err != nil {
		return m, err
	}
	m.wave = max(1, blocks) * c.Multiprocessors * k.Tasks
	passed, err := resident.SelfTest(&m)
	if err == nil && !passed {
		err = &device.Fault{Device: c.Ordinal, Kind: device.ErrSelfTest, Cause: fmt.Errorf("%s on %s", k.Name, c.Name)}
	}
	c.trim(0)
	return m, err
}

func (m *machine) Size() resident.Size {
	return resident.Size{Words: batch.Words(m.kernel.Bits), RBits: m.kernel.Bits, Tasks: m.wave, Room: int(min(m.card.limit/roomShare, 1<<30))}
}

func (m *machine) Alloc(ctx context.Context, words int, secret bool) (*resident.Block, error) {
	block, err := m.card.lend(ctx, words*(bits.UintSize/8), secret)
	return block, m.card.fault(err)
}

func (m *machine) Free(block *resident.Block) { m.card.takeBack(block) }

// Trim reports nothing of a lost context, which has nothing left to release.
func (m *machine) Trim() error {
	if err := m.card.fault(m.card.emptyStore()); !errors.Is(err, device.ErrContextLost) {
		return err
	}
	return nil
}

func (m *machine) Begin(ctx context.Context, secret bool) (resident.Stream, error) {
	if err := m.card.obstacle(&m.kernel.Module); err != nil {
		return nil, err
	}
	l, err := m.card.store.lanes.borrow(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.reserve(0, 0, 0); err != nil {
		m.card.store.lanes.giveBack(l)
		return nil, m.card.fault(err)
	}
	return &stream{machine: m, ctx: ctx, secret: secret, lane: l}, nil
}
