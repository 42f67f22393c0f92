package batchrsa

import (
	"context"
	"crypto/subtle"
	"math/big"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// crtKey is the secret half of a key, prepared for the Chinese remainder theorem.
type crtKey struct {
	public    *PublicKey
	factors   []factor
	recombine linearMap
}

// factor is what belongs to one prime p.
type factor struct {
	prime    montgomery.Packed
	exponent montgomery.Packed // 1/e mod p-1, as wide as p
	reduce   linearMap
}

// newCRTKey prepares a key that has been validated. It takes variable time.
func newCRTKey(public *PublicKey, n *big.Int, primes, exponents []*big.Int) *crtKey {
	c := &crtKey{public: public}
	var terms []term
	for i, p := range primes {
		width := byteLen(p)
		c.factors = append(c.factors, factor{
			prime:    pack(p, width),
			exponent: pack(exponents[i], width),
			reduce:   newLinearMap(p, term{one, wordsFor(public.Size())}),
		})
		// The weight is 1 modulo p, and 0 modulo the other primes.
		others := new(big.Int).Div(n, p)
		inverse := new(big.Int).ModInverse(others, p)
		weight := new(big.Int).Mul(others, inverse)
		defer wipe(others, inverse, weight)
		terms = append(terms, term{weight, wordsFor(width)})
	}
	c.recombine = newLinearMap(n, terms...)
	return c
}

func (c *crtKey) wipe() {
	for i := range c.factors {
		f := &c.factors[i]
		clear(f.prime.Data)
		clear(f.exponent.Data)
		f.reduce.wipe()
	}
	c.recombine.wipe()
}

// private is the checked private operation, an [operation]. It is the only code
// that uses the key's secrets. An item whose result does not give back its input
// under the public exponent is zeroed, and its entry in errs is set to ErrFault.
func (c *crtKey) private(ctx context.Context, dst, src montgomery.Packed, errs []error) error {
	count, total := src.Len(), 0
	for _, f := range c.factors {
		total += count * f.prime.Width
	}
	space := borrow(total)
	defer space.giveBack()
	residues, free := make([]montgomery.Packed, len(c.factors)), space.data
	for i, f := range c.factors {
		size := count * f.prime.Width
		residues[i], free = montgomery.Packed{Data: free[:size], Width: f.prime.Width}, free[size:]
	}

	if err := c.split(ctx, residues, src); err != nil {
		return err
	}
	if err := c.exponentiate(ctx, residues); err != nil {
		return err
	}
	if err := c.join(ctx, dst, residues); err != nil {
		return err
	}
	// The primes together are at least as wide as their product.
	again := montgomery.Packed{Data: space.data[:len(src.Data)], Width: src.Width}
	if err := c.public.raiseSecret(ctx, again, dst, nil); err != nil {
		return err
	}
	return parallel.For(ctx, count, hostGrain, func() func(lo, hi int) {
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				if subtle.ConstantTimeCompare(again.At(i), src.At(i)) != 1 {
					clear(dst.At(i))
					errs[i] = ErrFault
				}
			}
		}
	})
}

// split reduces each number of src modulo each prime.
func (c *crtKey) split(ctx context.Context, residues []montgomery.Packed, src montgomery.Packed) error {
	return c.onHost(ctx, src.Len(), func(i int, x, scratch []uint64) {
		x = x[:wordsFor(src.Width)]
		loadWords(x, src.At(i))
		for j := range c.factors {
			c.factors[j].reduce.apply(residues[j].At(i), x, scratch)
		}
	})
}

// exponentiate makes one call for each prime, all at once, so that each call has
// a single modulus and exponent.
func (c *crtKey) exponentiate(ctx context.Context, residues []montgomery.Packed) error {
	var calls errgroup.Group
	for j, r := range residues {
		f := &c.factors[j]
		calls.Go(func() error { return wholeCall(c.public.engine.ModExpSecret(ctx, r, r, f.exponent, f.prime)) })
	}
	return calls.Wait()
}

// join sets each number of dst to the one that has the given residues.
func (c *crtKey) join(ctx context.Context, dst montgomery.Packed, residues []montgomery.Packed) error {
	return c.onHost(ctx, dst.Len(), func(i int, x, scratch []uint64) {
		free := x
		for _, r := range residues {
			words := wordsFor(r.Width)
			loadWords(free[:words], r.At(i))
			free = free[words:]
		}
		c.recombine.apply(dst.At(i), x, scratch)
	})
}

// onHost runs step for every item on all cores. It lends step room for the input
// and the scratch space of the largest map, which is recombine.
func (c *crtKey) onHost(ctx context.Context, count int, step func(i int, x, scratch []uint64)) error {
	inputs := c.recombine.inputs
	return parallel.For(ctx, count, hostGrain, func() func(lo, hi int) {
		words := make([]uint64, inputs+c.recombine.scratchWords())
		return func(lo, hi int) {
			defer clear(words)
			for i := lo; i < hi; i++ {
				step(i, words[:inputs], words[inputs:])
			}
		}
	})
}
