package gpu

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/kernels"
)

// roomShare is the part of the memory limit that one operation's scratch should stay within.
const roomShare = 16

// Machine is a [resident.Machine] on one card.
type Machine struct {
	card   *card.Card
	kernel *mult.Kernel
	// These are the functions of kernels/operations/resident.cu.
	multiply, add, powers card.Function
	lists                 listKernels
	// tensor is nil unless the card has Tensor's multiplier for tables of this size.
	tensor *mult.PowersKernel
}

// Machine returns one on the GPU with a given index, for odd moduli of up to modBits bits.
// Its numbers have a size that a strategy's kernels take.
func (b *Backend) Machine(ctx context.Context, ordinal, modBits int, strategy batch.Strategy) (*Machine, error) {
	at := slices.Index(b.Ordinals(), ordinal)
	if at < 0 {
		cause := fmt.Errorf("GPU %d was asked for, and the engine uses %v", ordinal, b.Ordinals())
		return nil, &device.Fault{Device: -1, Kind: device.ErrNoDevice, Cause: cause}
	}
	return readyMachine(ctx, b.catalogs[at], residentKernel(b.catalogs[at], modBits, strategy))
}

// residentKernel returns the smallest whose numbers a forced strategy's kernel can take as they are.
func residentKernel(c *mult.Catalog, modBits int, strategy batch.Strategy) *mult.Kernel {
	if k, err := c.Choose(batch.Shape{ModBits: modBits}, strategy); err == nil {
		modBits = k.Bits
	}
	at := slices.IndexFunc(kernels.Resident, func(k *kernels.Kernel) bool { return k.Bits >= modBits })
	return mult.NewKernel(c.Card, kernels.Resident[at], nil)
}

func readyMachine(ctx context.Context, c *mult.Catalog, k *mult.Kernel) (*Machine, error) {
	load := func(l *card.Loader) *Machine {
		return &Machine{
			card:     c.Card,
			kernel:   k,
			tensor:   c.Powers(k.Bits),
			multiply: l.Function(&k.Module, "multiply"),
			add:      l.Function(&k.Module, "add"),
			powers:   l.Function(&k.Module, "powers"),
			lists:    loadListKernels(l),
		}
	}
	return card.SetUp(ctx, c.Card, &k.Module, load, func(m *Machine) (bool, error) {
		passed, err := resident.SelfTest(m)
		if err != nil {
			return false, err
		}
		return passed, m.Trim()
	})
}

// wave returns how many items the card runs at once.
func (m *Machine) wave() int { return m.powers.Blocks * m.kernel.Items }

// Size describes the machine.
func (m *Machine) Size() resident.Size {
	room := int(min(m.card.Limit()/roomShare, 1<<30))
	size := resident.Size{Place: batch.Place{OnGPU: true, Device: m.card.Ordinal}, Words: batch.Words(m.kernel.Bits), RBits: m.kernel.Bits, Workers: m.wave(), Room: room, Sorts: true}
	if m.tensor != nil {
		size.Wave = m.tensor.Wave()
	}
	return size
}

// Alloc is [card.Card.Alloc].
func (m *Machine) Alloc(ctx context.Context, words int, secret bool) (*resident.Block, error) {
	block, err := m.card.Alloc(ctx, words*wordBytes, secret)
	if err != nil {
		return nil, err
	}
	return &resident.Block{Address: uint64(block.Address), Bytes: block.Bytes, Secret: secret}, nil
}

// Free is [card.Card.Free].
func (m *Machine) Free(b *resident.Block) {
	m.card.Free(card.Block{Address: cuda.Ptr(b.Address), Bytes: b.Bytes, Secret: b.Secret})
}

// Trim is [card.Card.Trim].
func (m *Machine) Trim() error { return m.card.Trim() }

// Begin returns [Steps].
func (m *Machine) Begin(ctx context.Context, secret bool) (resident.Stream, error) {
	return m.newSteps(ctx, secret)
}

func (m *Machine) newSteps(ctx context.Context, secret bool) (*Steps, error) {
	if err := m.card.Fault(&m.kernel.Module); err != nil {
		return nil, err
	}
	s := &Steps{Machine: m, ctx: ctx}
	if secret {
		s.secrecy = card.WipedFirst
	}
	return s, nil
}

const wordBytes = bits.UintSize / 8

// address returns where a span lies, or 0 if it has no block.
func address(x resident.Span) cuda.Ptr {
	if x.Block == nil {
		return 0
	}
	return cuda.Ptr(x.Block.Address) + cuda.Ptr(x.Offset*wordBytes)
}

// columnOf returns a span as an operand of a multiplier.
func columnOf(x resident.Span) mult.Column {
	return mult.Column{Region: card.RegionAt(address(x)), Width: x.Width * wordBytes}
}
