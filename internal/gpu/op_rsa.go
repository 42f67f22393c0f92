package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// RootOffers returns the ways to do RSA's private operation, for a group that describes the public one.
// They store nothing for an item whose root fails the check, and tell `wrong` of it.
func (b *Backend) RootOffers(g *batch.Group, key *batch.CRT, wrong func(items []int)) []engine.Offer {
	work := func(ctx context.Context, c *mult.Catalog, k *mult.Loaded) (ladderWork, error) {
		return rootWork(ctx, c, k, g, key)
	}
	run := func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		outcome, err := card.Run(ctx, request(cards, items, card.WipedFirst, work))
		wrong(outcome.Declined)
		return outcome.Left, err
	}
	check := func(c *mult.Catalog, k *mult.Kernel) ([]part, error) {
		checker, err := chooseChecker(c, k.Strategy(), g.Shape)
		if err != nil {
			return nil, err
		}
		return []part{{card: c.Card, module: &checker.Module, setUp: partOn(checker, g.Shape).setUp}}, nil
	}
	return b.offers(key.Factors.Shape(g.Count), run, crtPart, check)
}

// rootWork raises the residues on kernel k.
func rootWork(ctx context.Context, c *mult.Catalog, k *mult.Loaded, g *batch.Group, key *batch.CRT) (ladderWork, error) {
	primes, err := newCRT(ctx, k, key.Factors)
	if err != nil {
		return ladderWork{}, err
	}
	chosen, err := chooseChecker(c, k.Strategy(), g.Shape)
	if err != nil {
		return ladderWork{}, err
	}
	checker, err := ready(ctx, chosen)
	if err != nil {
		return ladderWork{}, err
	}
	check := checker.Multiplier(mult.ProblemOf(g))

	return ladderWork{primes.lead(), func(l *card.Layout, widest int) card.Chunk {
		n := len(l.Items)
		c := &rootChunk{crtKernels: primes.crtKernels, group: g.Subset(l.Items)}
		c.given = mult.Input(l, n, checker.Width(), false)
		c.primes = primes.place(l, c.given, widest)
		c.recombine = primes.placeMap(l, &key.Recombine)
		c.check = placeGroup(l, checker, c.group)
		c.check.X = mult.Scratch(l, n, checker.Width())
		c.check.Z = mult.Output(l, n, checker.Width())
		c.checkLadder = check.Place(l, c.check, widest)
		return c
	}}, nil
}

// chooseChecker returns the kernel for the public operation. A batch whose primes run on Tensor
// or on Fine is also checked quickest there. Warp serves every modulus.
func chooseChecker(c *mult.Catalog, primes batch.Strategy, s batch.Shape) (*mult.Kernel, error) {
	k, err := c.Choose(s, primes)
	if err != nil || primes == batch.Coarse {
		return c.Choose(s, batch.Warp)
	}
	return k, nil
}

type rootChunk struct {
	crtKernels
	group     *batch.Group
	given     mult.Column
	primes    *crtChunk
	recombine linearMap
	// check raises the roots, which are its X, to the public exponent.
	check       mult.Operands
	checkLadder mult.Ladder
}

func (c *rootChunk) Pack(ctx context.Context) error {
	g := c.group
	if err := pack(ctx, g, bases(g, c.given), second(g, c.check.Y), moduli(g, c.check.M)); err != nil {
		return err
	}
	c.primes.pack()
	c.recombine.pack()
	c.checkLadder.Prepare()
	return nil
}

// Enqueue lets nothing but checked roots leave the GPU.
func (c *rootChunk) Enqueue(q *card.Queue) {
	roots := c.check.X
	c.primes.raise(q)
	c.primes.recombine(q, roots, c.recombine)
	mult.Raise(q, c.checkLadder)
	c.releaseIfEqual(q, c.group.Count, c.check.Z, c.given, roots)
}

func (c *rootChunk) Unpack() (wrong []int) { return unpack(c.group, c.check.Z, true) }
