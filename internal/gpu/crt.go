package gpu

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/kernels"
)

// Roots is RSA's private operation, for a group that describes the public one.
// The strategy is one that Plan returned for the key's shape. It returns the
// items whose root failed the check, and stores nothing for those.
//
// The group's own program is the check. Before it, a chunk's numbers are split
// into residues, each prime's program raises its own, and they are recombined.
// Nothing but checked roots leaves the GPU.
func (b *Backend) Roots(ctx context.Context, g *batch.Group, key *batch.CRT, strategy batch.Strategy) (wrong []int, err error) {
	posts, err := b.assign(key.Shape(g.Count), strategy)
	if err != nil {
		return nil, err
	}
	r := &run{group: g, waiting: [][]int{g.Items}}
	err = concurrently(ctx, len(posts), func(ctx context.Context, i int) error {
		c := posts[i].card
		check, err := c.readyForRoots(ctx, posts[i].kernel, g.Shape, key)
		if err != nil {
			return c.fault(err)
		}
		busy, err := c.serveWith(ctx, check, r)
		b.kernelTime.Add(int64(busy))
		return c.fault(err)
	})
	return r.declined, err
}

// crt is what turns the kernel that checks roots into one that finds them first.
type crt struct {
	crtFunctions
	key   *batch.CRT
	prime *kernel
}

func (c *card) readyForRoots(ctx context.Context, prime *kernels.Kernel, check batch.Shape, key *batch.CRT) (_ *kernel, err error) {
	// Warp serves every modulus. Tensor is quicker where the batch is large enough for it.
	checker, err := c.choose(check, batch.Tensor)
	if err != nil || prime.Family != kernels.Tensor {
		if checker, err = c.choose(check, batch.Warp); err != nil {
			return nil, err
		}
	}
	roots := &crt{key: key}
	if roots.prime, err = c.ready(ctx, prime); err != nil {
		return nil, err
	}
	if roots.crtFunctions, err = setUp(ctx, c, kernels.CRT, c.loadCRT); err != nil {
		return nil, err
	}
	loaded, err := c.ready(ctx, checker)
	if err != nil {
		return nil, err
	}
	own := *loaded
	own.crt = roots
	return &own, nil
}

// primePrograms returns a program for each prime. Their bases are on the GPU already.
func (c *card) primePrograms(roots *crt) []*program {
	programs := make([]*program, len(roots.key.Factors))
	for i := range programs {
		programs[i] = c.newProgram(roots.prime, &run{group: roots.key.Factors[i].Group([]int{0}, batch.Column{})})
		programs[i].oneX = false
	}
	return programs
}

// crtLayout is the rest of a chunk's layout. A prime's results replace its
// residues, and those of one prime follow the last's.
type crtLayout struct {
	primes           []layout
	reduce           []int
	recombine, roots int
}

func (p *program) placeKey(a *arena) *crtLayout {
	key, l := p.kernel.crt.key, &crtLayout{primes: make([]layout, len(p.primes))}
	for i, prime := range p.primes {
		prime.placeOperands(a, &l.primes[i], 1)
		l.reduce = append(l.reduce, a.place(8*len(key.Factors[i].Reduce.Words)))
	}
	l.recombine = a.place(8 * len(key.Recombine.Words))
	return l
}

func (p *program) placeResidues(a *arena, l *crtLayout, n int) {
	l.roots = a.place(p.width * n)
	for i, prime := range p.primes {
		l.primes[i].x = a.place(prime.width * n)
		l.primes[i].out = l.primes[i].x
	}
	for i, prime := range p.primes {
		prime.placeScratch(a, &l.primes[i], n)
	}
}

func (p *program) packKey(staging []byte, l *crtLayout) {
	key := p.kernel.crt.key
	for i, prime := range p.primes {
		places, access := l.primes[i], prime.run.group.Access()
		access.M(slot(staging, places.m, prime.width, 0), 0)
		access.Y(slot(staging, places.y, prime.yWidth, 0), 0)
		prime.packSystem(staging, places)
		packMap(staging[l.reduce[i]:], &key.Factors[i].Reduce)
	}
	packMap(staging[l.recombine:], &key.Recombine)
}

func packMap(staging []byte, m *nat.LinearMap) {
	for i, word := range m.Words {
		binary.LittleEndian.PutUint64(staging[8*i:], word)
	}
}

// findRoots takes an uploaded chunk as far as its unchecked roots, and leaves the lane idle.
func (p *program) findRoots(ctx context.Context, l *lane, places layout, n int, watch *stopwatch) error {
	roots, at := p.kernel.crt, func(offset int) cuda.Ptr { return l.memory + cuda.Ptr(offset) }
	primes, q := places.crt.primes, &sequence{lane: l}
	q.record(l.began)
	for i, prime := range p.primes {
		q.launch(roots.combining(&roots.key.Factors[i].Reduce, at(places.crt.reduce[i]), n,
			column{at(primes[i].x), prime.width}, column{at(places.x), p.width}, 1, 0))
	}
	q.wait(0)
	q.then(func() error {
		return concurrently(ctx, len(primes), func(ctx context.Context, i int) error { return p.primes[i].beside(ctx, l, primes[i], n) })
	})
	q.launch(roots.combining(&roots.key.Recombine, at(places.crt.recombine), n,
		column{at(places.crt.roots), p.width}, column{at(primes[0].out), p.primes[0].width}, len(primes), primes[1].out-primes[0].out))
	q.record(l.ended)
	q.wait(0)
	q.then(func() error { return watch.lap(l) })
	return q.err
}

// beside runs a program in a lane's memory, but on a stream of its own, so that
// the primes of a batch that does not fill the card go side by side.
func (p *program) beside(ctx context.Context, l *lane, places layout, n int) (err error) {
	side := &lane{card: l.card, urgent: l.urgent, memory: l.memory}
	defer func() { err = cmp.Or(err, side.release()) }()
	if err := side.reserve(0, 0, 0); err != nil {
		return err
	}
	q := &sequence{lane: side}
	if p.follow(ctx, q, places, n, &stopwatch{card: l.card}, func() {}); q.err != nil {
		return side.abandon(q.err, false)
	}
	return nil
}
