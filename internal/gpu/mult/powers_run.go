package mult

import (
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

const warpThreads = 32

// LoadedPowers is a [PowersKernel] that its card has loaded.
type LoadedPowers struct {
	PowersKernel
	run, layOut, encode, decode card.Function
}

// Load finds the kernel's functions, for [card.SetUp].
func (k PowersKernel) Load(l *card.Loader) *LoadedPowers {
	return &LoadedPowers{
		PowersKernel: k,
		run:          l.Function(k.Module, "run"),
		layOut:       l.Function(k.Module, "layOut"),
		encode:       l.Function(kernels.Convert, "encodeValues"),
		decode:       l.Function(kernels.Convert, "decode"),
	}
}

// PowersOperands are where a plan's numbers lie on the card. Numbers and System are [PowersKernel.Constants].
type PowersOperands struct {
	Z, Table, Y, M           Column
	Numbers, System, Scratch card.Region
}

// powersRun is a plan that is being queued.
type powersRun struct {
	*LoadedPowers
	PowersPlan
	q        *card.Queue
	operands PowersOperands
	// These are parts of the scratch.
	results, entries, candidates card.Region
}

// Run queues a plan.
func (k *LoadedPowers) Run(q *card.Queue, p PowersPlan, o PowersOperands) {
	at := p.scratch()
	r := powersRun{
		LoadedPowers: k, PowersPlan: p, q: q, operands: o,
		results: o.Scratch.From(at.results),
		entries: o.Scratch.From(at.entries),
	}
	r.encodeValues(o.Scratch, o.Numbers, powersConstants, 1)
	if p.fixed() {
		r.encodeValues(r.entries, o.Table.Region, p.Table.Len, 1)
		r.fill(p.Table.Len)
	}
	if p.Secret {
		r.candidates = o.Scratch.From(at.candidates)
		const threadBytes = 32
		q.Launch(k.layOut, k.layOut.Covering((at.end-at.candidates)/threadBytes), 0,
			r.candidates.Arg(), r.entries.Arg(), uint64(p.Columns), uint64(p.Window), uint64(p.FixedWindow), uint64(p.Digits))
	}
	for first := 0; first < p.Count && q.Err() == nil; first += p.AtOnce {
		r.compute(first, min(p.AtOnce, p.Count-first))
	}
}

// compute finds n products, from `first` on.
func (r *powersRun) compute(first, n int) {
	o, size := r.operands, r.size()
	if !r.fixed() {
		entries := 1<<r.Window - 1
		for term := range r.Terms {
			r.encodeValues(r.entries.From(term*n*entries*size.ValueBytes()), o.Table.After(term*r.Count+first).Region, n, entries)
		}
		r.fill(r.Terms * n)
	}
	r.multiply(n, r.steps(), o.Y.After(first), r.Window)
	const none, slots, rows = 0, 1, 1
	r.q.Launch(r.decode, r.decode.Covering(warpThreads*n), 0,
		o.Z.After(first).Arg(), r.results.Arg(), none, o.M.Arg(), none, o.System.Arg(), o.System.From(size.Offsets().Radix).Arg(),
		uint64(n), none, slots, rows, uint64(size.Bits/32), uint64(size.K))
}

// encodeValues writes the residues of n numbers, so many values apart.
func (r *powersRun) encodeValues(values, numbers card.Region, n, apart int) {
	size := r.size()
	r.q.Launch(r.encode, r.encode.Covering(2*size.K*n), 0,
		values.Arg(), numbers.Arg(), r.operands.System.Arg(), uint64(n), uint64(apart), uint64(size.Bits/32), uint64(size.K))
}

// fill completes n tables whose first entries have been encoded.
func (r *powersRun) fill(n int) {
	_, window := r.tables()
	r.multiply(n, 1<<window-1, Column{}, window)
}

// multiply takes n rows through so many steps.
func (r *powersRun) multiply(n, steps int, y Column, window int) {
	k := r.tensor
	rows, stepTime := k.blockItems(n), k.Multiplication(n)
	grid := card.Grid{Blocks: round.DivUp(n, rows), Threads: k.Threads * rows / k.Items}
	r.q.Cut(steps, stepTime, func(first, end int) {
		r.q.Launch(r.run, grid, time.Duration(end-first)*stepTime,
			r.results.Arg(), r.entries.Arg(), y.Arg(), r.candidates.Arg(), r.operands.Scratch.Arg(), r.operands.System.Arg(),
			uint64(n), y.stride(), uint64(r.Columns), uint64(r.Terms), uint64(window), uint64(r.FixedWindow), uint64(r.Digits),
			uint64(first), uint64(end))
	})
}
