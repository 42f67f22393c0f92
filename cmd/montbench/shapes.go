package main

import (
	"context"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	shapeBits  = 2048
	shapeItems = 50_000
)

// shapes are batches as programs really make them. Each is the uniform batch with one thing changed.
var shapes = []calculation{
	shape("uniform", "ModExp with a modulus for each item, all of one length", func(*powers) {}),
	shape("mixed", "moduli of 64 bits and up, with exponents as long as each", mixLengths(true)),
	shape("mixed-moduli", "the same moduli, with exponents of the full length", mixLengths(false)),
	shape("some-even", "one modulus in a hundred is even", makeSomeEven),
	shape("awkward", "one modulus is a product of Tensor's primes", makeOneAwkward),
	shape("negative", "every exponent is negative", makeNegative),
	shape("one-odd", "one modulus for all", func(p *powers) { p.m = p.m[:1] }),
	shape("one-even", "one even modulus for all", func(p *powers) { p.m = []*big.Int{p.m[0].SetBit(p.m[0], 0, 0)} }),
	shape("half-twos", "one modulus for all, whose low half is zeros", withTwos(func(bits int) int { return bits / 2 })),
	shape("all-twos", "one modulus for all, a power of two", withTwos(func(bits int) int { return bits - 1 })),
	{"after-large", "a few uniform items, on an engine that has had large batches", shapeBits, filling(300, 16), true, afterLargeWork},
	{"table-once", "a new modulus and table, used once for 256-bit exponents", shapeBits, filling(128, 16), false, tableOnceWork},
	{"two-powers", "MultiExp of x^a·y^b with no shared base, for 256-bit exponents", 4096, filling(100_000, 16), true, twoPowersWork},
}

func newShapesCommand() *cobra.Command {
	return newCalculationSuite(&cobra.Command{
		Use: "shapes", Short: "Time batches that are not uniform",
		Long: "Time batches that are not uniform, beside one that is.\n",
	}, shapes, "4096 for two-powers, and otherwise 2048", "auto")
}

// powers is the operands of ModExp. A run takes n of the n + 1 bases.
type powers struct {
	bits    int
	x, y, m []*big.Int
}

func uniformPowers(in *opsInput) *powers {
	in.m = unfactored(in.bits)
	p := &powers{bits: in.bits, x: in.column(1, in.bits).ints(), y: in.column(2, in.bits).ints()[:in.n]}
	for _, m := range in.column(3, in.bits).ints()[:in.n] {
		p.m = append(p.m, m.SetBit(m, 0, 1).SetBit(m, in.bits-1, 1))
	}
	return p
}

func (p *powers) run(ctx context.Context, e *montgomery.Engine, shift int) ([]*big.Int, error) {
	return e.ModExp(ctx, p.x[shift:][:len(p.y)], p.y, p.m)
}

func (p *powers) work() opsWork {
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int {
			return library.ModExp(p.x[shift+i], p.y[i], p.m[i%len(p.m)])
		},
		onEngine: func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
			return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) { return p.run(ctx, e, shift) }), nil
		},
	}
}

func shape(name, about string, change func(*powers)) calculation {
	return calculation{name, about, shapeBits, filling(shapeItems, 16), true, func(in *opsInput) opsWork {
		p := uniformPowers(in)
		change(p)
		return p.work()
	}}
}

// mixLengths shortens each modulus to a random length, with its base, and with its exponent if asked to.
func mixLengths(exponents bool) func(*powers) {
	return func(p *powers) {
		random := rand.New(rand.NewPCG(1, 1))
		for i, m := range p.m {
			cut := uint(random.IntN(p.bits - 63))
			m.Rsh(m, cut).SetBit(m, 0, 1)
			p.x[i].Rsh(p.x[i], cut)
			if exponents {
				p.y[i].Rsh(p.y[i], cut)
			}
		}
	}
}

func makeSomeEven(p *powers) {
	for i := 0; i < len(p.m); i += 100 {
		p.m[i].SetBit(p.m[i], 0, 0)
	}
}

// withTwos leaves one modulus, with a factor 2^k for a k that depends on its length.
func withTwos(twos func(bits int) int) func(*powers) {
	return func(p *powers) {
		m, k := p.m[0], uint(twos(p.bits))
		m.Rsh(m, k).SetBit(m, 0, 1)
		p.m = []*big.Int{m.Lsh(m, k)}
	}
}

// makeOneAwkward takes the largest primes below 2^30, which are those of Tensor's first base.
func makeOneAwkward(p *powers) {
	m := big.NewInt(1)
	for n := int64(1<<30 - 1); m.BitLen()+30 <= p.bits; n -= 2 {
		if prime := big.NewInt(n); prime.ProbablyPrime(0) {
			m.Mul(m, prime)
		}
	}
	p.m[len(p.m)/2] = m
}

func makeNegative(p *powers) {
	makeInvertible(p)
	for _, y := range p.y {
		y.Neg(y)
	}
}

// makeInvertible changes each modulus until both of the bases that it may meet have an inverse.
func makeInvertible(p *powers) {
	gcd := func(x, m *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, m) }
	p.m = tabulate(len(p.m), func(i int) *big.Int {
		m, bases := p.m[i], new(big.Int).Mul(p.x[i], p.x[i+1])
		for gcd(bases, m).BitLen() > 1 {
			m.Sub(m, big.NewInt(2))
		}
		return m
	})
}

func afterLargeWork(in *opsInput) opsWork {
	p := uniformPowers(in)
	w := p.work()
	few := w.onEngine
	w.onEngine = func(ctx context.Context, e *montgomery.Engine) (opsStep, error) {
		times := shapeItems / 300
		large := powers{x: slices.Repeat(p.x, times), y: slices.Repeat(p.y, times), m: slices.Repeat(p.m, times)}
		if _, err := large.run(ctx, e, 0); err != nil {
			return opsStep{}, err
		}
		return few(ctx, e)
	}
	return w
}

func tableOnceWork(in *opsInput) opsWork {
	in.m = unfactored(in.bits)
	g, y := bigref.NewGenerator(1).Uniform(in.bits-1), in.column(1, opsExponentBits)
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int { return library.ModExp(g, y.at(shift+i), in.m) },
		onEngine: func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
			return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
				return powersByNewTable(ctx, e, g, y.shifted(shift), in.m)
			}), nil
		},
	}
}

func powersByNewTable(ctx context.Context, e *montgomery.Engine, g *big.Int, y montgomery.Packed, m *big.Int) ([]*big.Int, error) {
	modulus, err := e.NewModulus(ctx, m)
	if err != nil {
		return nil, err
	}
	defer modulus.Close()
	table, err := modulus.NewTable(ctx, montgomery.Ints(g), opsExponentBits, 0)
	if err != nil {
		return nil, err
	}
	z := modulus.NewVector()
	if err := z.ExpFixed(ctx, table, montgomery.Public(y)); err != nil {
		return nil, err
	}
	return z.Ints(ctx)
}
