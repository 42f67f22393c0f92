package mult

import (
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/kernels"
)

// moduliKernels are those of kernels/tensor/moduli.cu, with the kernel that repairs items, if there is one of the size.
type moduliKernels struct {
	prepare, pick, gather, scatter card.Function
	repairer                       *Loaded
}

func loadModuli(l *card.Loader, k, repairer *Kernel) (m moduliKernels) {
	module := kernels.Moduli[k.Bits]
	m.prepare = l.Function(module, "prepare")
	if repairer != nil {
		m.pick = l.Function(module, "pick").WithoutShared()
		m.gather = l.Function(module, "gather").WithoutShared()
		m.scatter = l.Function(module, "scatter").WithoutShared()
		m.repairer = repairer.Load(l)
	}
	return m
}

// repairerOf returns the Fine kernel for single items that repairs those of a Tensor kernel, or nil.
func repairerOf(c *card.Card, k *kernels.Kernel) *Kernel {
	for _, fine := range kernels.All {
		if !k.Folded && fine.Cluster == 1 && fine.Bits == k.Bits {
			return NewKernel(c, fine, nil)
		}
	}
	return nil
}

// repair does again, in constant time, the few items of a chunk whose secret moduli one of Tensor's primes may divide.
type repair struct {
	moduliKernels
	all, picked Operands
	ladder      Ladder
	// indices has those of the picked items. Their operands follow it, and all start as zeros.
	indices    card.Region
	zeroedSize int
}

func (m moduliKernels) placeRepair(l *card.Layout, p Problem, all Operands) *repair {
	r := &repair{moduliKernels: m, all: all, picked: all}
	before := l.DeviceBytes()
	r.indices = l.Scratch(4 * (kernels.Repairs + 1))
	for _, c := range []*Column{&r.picked.X, &r.picked.Y, &r.picked.M} {
		if !c.Shared {
			*c = Scratch(l, kernels.Repairs, c.Width)
		}
	}
	r.zeroedSize = l.DeviceBytes() - before
	r.picked.Count, r.picked.Z = kernels.Repairs, Scratch(l, kernels.Repairs, all.Z.Width)
	r.ladder = m.repairer.Multiplier(p).Place(l, r.picked, WidestWindow)
	return r
}

// compute finds the picked items' results. It needs the items' constants, and their operands before any is overwritten.
func (r *repair) compute(q *card.Queue, constants card.Region) {
	n := r.all.Count
	q.Zero(r.indices.Ptr(), r.zeroedSize)
	q.Launch(r.pick, r.pick.Covering(n), 0, r.indices.Arg(), constants.Arg(), uint64(n))
	grid := card.Grid{Blocks: min(n, r.gather.Blocks), Threads: r.gather.Threads}
	for _, c := range [][2]Column{{r.picked.X, r.all.X}, {r.picked.Y, r.all.Y}, {r.picked.M, r.all.M}} {
		if to, from := c[0], c[1]; !from.Shared {
			q.Launch(r.gather, grid, 0, to.Arg(), from.Arg(), r.indices.Arg(), uint64(n), from.stride())
		}
	}
	r.ladder.Prepare()
	Raise(q, r.ladder)
}

// apply puts them among the others.
func (r *repair) apply(q *card.Queue) {
	z, n := r.all.Z, r.all.Count
	q.Launch(r.scatter, r.scatter.Covering(n*z.Width/4), 0, z.Arg(), r.picked.Z.Arg(), r.indices.Arg(), uint64(n))
}
