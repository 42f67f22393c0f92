package main

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

const opsExponentBits = 256

var vectorCalculations = []calculation{
	{"mul", "x·y, resident", 2048, filling(1<<20, 16384), false, mulWork},
	{"inverse", "1/x, resident", 2048, filling(1<<18, 2048), false, inverseWork},
	{"fixed", "g^y from a table, for 256-bit y; results resident", 4096, filling(1<<19, 32), true, fixedWork(montgomery.Public)},
	{"fixed-secret", "the same for secret y", 4096, filling(1<<18, 32), true, fixedWork(montgomery.Secret)},
	{"paillier", "encryption with secret randomness, from and to host memory", 4096, filling(100_000, 16), true, paillierWork},
	{"proofs", "g^a·h^b·y^-c, for 256-bit exponents", 4096, filling(100_000, 16), true, proofsWork},
	{"multiexp", "one product of powers with 256-bit exponents; an item is a term", 4096, filling(100_000, 32), false, multiExpWork},
	{"separate", "the same powers by ModExp, without their product", 4096, filling(100_000, 32), true, separateWork},
}

func newOpsCommand() *cobra.Command {
	return newCalculationSuite(&cobra.Command{
		Use: "ops", Short: "Time resident vectors, fixed bases and multi-exponentiation",
		Long: `Time the steps of whole protocols, beside math/big and GMP on all cores.
The libraries have no tables or multi-exponentiation: they make separate powers and inverses.
`,
	}, vectorCalculations, "2048 for mul and inverse, and otherwise 4096", "gpu-auto", "cpu-auto", "math/big", "gmp")
}

// resident times steps that set z.
func (in *opsInput) resident(run func(ctx context.Context, z *montgomery.Vector, shift int) error) opsStep {
	z, sample := in.prepared.NewVector(), in.prepared.NewVector()
	return opsStep{
		run: func(ctx context.Context, shift int) error { return run(ctx, z, shift) },
		results: func(indices []int) ([]*big.Int, error) {
			if err := errors.Join(z.Err(), sample.Gather(context.Background(), z, indices)); err != nil {
				return nil, err
			}
			out := opsColumn{newPacked(len(indices), in.prepared.Width())}
			err := sample.Bytes(context.Background(), out.Packed)
			return out.ints(), err
		},
	}
}

// opsColumn is numbers in the packed form.
type opsColumn struct{ montgomery.Packed }

func (in *opsInput) column(seed byte, bits int) opsColumn {
	width := bits / 8
	c := opsColumn{newPacked(in.n+1, width)}
	_ = parallel.For(context.Background(), in.n+1, 4096, func(lo, hi int) {
		_, _ = rand.NewChaCha8([32]byte{seed, byte(lo >> 12), byte(lo >> 20)}).Read(c.Data[lo*width : hi*width])
	})
	return c
}

func (c opsColumn) shifted(shift int) montgomery.Packed {
	return montgomery.Packed{Data: c.Data[shift*c.Width:][:len(c.Data)-c.Width], Width: c.Width}
}

func (c opsColumn) at(i int) *big.Int { return new(big.Int).SetBytes(c.At(i)) }

func (c opsColumn) ints() []*big.Int { return tabulate(c.Len(), c.at) }

// unfactored returns an odd number with no small factor: a power of a prime of about 64 bits,
// times another prime that fills up the length. Random numbers have inverses modulo it.
func unfactored(bits int) *big.Int {
	m, factor := big.NewInt(1), new(big.Int).SetUint64(0xd1b54a32d192ed03)
	nextPrime := func(p *big.Int) *big.Int {
		for p.SetBit(p, 0, 1); !p.ProbablyPrime(0); {
			p.Add(p, big.NewInt(2))
		}
		return p
	}
	for nextPrime(factor); m.BitLen()+128 <= bits; {
		m.Mul(m, factor)
	}
	target := new(big.Int).Lsh(big.NewInt(3), uint(bits-2))
	return m.Mul(m, nextPrime(target.Div(target, m)))
}

// both loads a column once for each shift.
func (in *opsInput) both(ctx context.Context, c opsColumn) (v [2]*montgomery.Vector, err error) {
	for shift := range v {
		v[shift] = in.prepared.NewVector()
		err = errors.Join(err, v[shift].Set(ctx, montgomery.Public(c.shifted(shift))))
	}
	return v, err
}

func mulWork(in *opsInput) opsWork {
	in.m = unfactored(in.bits)
	x, y := in.column(1, in.bits), in.column(2, in.bits)
	xInts, yInts := x.ints(), y.ints()
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int {
			return library.ModMul(xInts[shift+i], yInts[i], in.m)
		},
		onEngine: func(ctx context.Context, _ *montgomery.Engine) (opsStep, error) {
			xs, err := in.both(ctx, x)
			factors := in.prepared.NewVector()
			return in.resident(func(ctx context.Context, z *montgomery.Vector, shift int) error {
					return z.Mul(ctx, xs[shift], factors)
				}),
				errors.Join(err, factors.Set(ctx, montgomery.Public(y.shifted(0))))
		},
	}
}

func inverseWork(in *opsInput) opsWork {
	in.m = unfactored(in.bits)
	x := in.column(1, in.bits)
	xInts, minusOne := x.ints(), big.NewInt(-1)
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int {
			return library.ModExp(xInts[shift+i], minusOne, in.m)
		},
		onEngine: func(ctx context.Context, _ *montgomery.Engine) (opsStep, error) {
			xs, err := in.both(ctx, x)
			return in.resident(func(ctx context.Context, z *montgomery.Vector, shift int) error { return z.Inverse(ctx, xs[shift]) }), err
		},
	}
}

func fixedWork(numbers func(montgomery.Packed) montgomery.Numbers) func(*opsInput) opsWork {
	return func(in *opsInput) opsWork {
		in.m = unfactored(in.bits)
		g, y := bigref.NewGenerator(1).Uniform(in.bits-1), in.column(1, opsExponentBits)
		return opsWork{
			item: func(library bigref.Oracle, shift, i int) *big.Int { return library.ModExp(g, y.at(shift+i), in.m) },
			onEngine: func(ctx context.Context, _ *montgomery.Engine) (opsStep, error) {
				table, err := in.prepared.NewTable(ctx, montgomery.Ints(g), opsExponentBits, 0)
				return in.resident(func(ctx context.Context, z *montgomery.Vector, shift int) error {
					return z.ExpFixed(ctx, table, numbers(y.shifted(shift)))
				}), err
			},
		}
	}
}

// paillierWork is (1 + v·n)·r^n mod n², for v and r as long as n.
func paillierWork(in *opsInput) opsWork {
	n, one := unfactored(in.bits/2), big.NewInt(1)
	in.m = new(big.Int).Mul(n, n)
	v, r := in.column(1, in.bits/2-8), in.column(2, in.bits/2)
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int {
			c := v.at(shift + i)
			return library.ModMul(c.Add(c.Mul(c, n), one), library.ModExp(r.at(shift+i), n, in.m), in.m)
		},
		onEngine: func(context.Context, *montgomery.Engine) (opsStep, error) {
			out := opsColumn{newPacked(in.n, in.prepared.Width())}
			return opsStep{results: picking(out.at), run: func(ctx context.Context, shift int) error {
				return in.prepared.Chain(ctx, func(do *montgomery.Steps) {
					c, t := do.NewVector(), do.NewVector()
					do.Set(t, montgomery.Ints(n))
					do.Set(c, montgomery.Secret(v.shifted(shift)))
					do.Mul(c, c, t)
					do.Set(t, montgomery.Ints(one))
					do.Add(c, c, t)
					do.Set(t, montgomery.Secret(r.shifted(shift)))
					do.Exp(t, t, montgomery.Ints(n))
					do.Mul(c, c, t)
					do.Bytes(c, out.Packed)
				})
			}}, nil
		},
	}
}

func proofsWork(in *opsInput) opsWork {
	in.m = unfactored(in.bits)
	source := bigref.NewGenerator(1)
	g, h := source.Uniform(in.bits-1), source.Uniform(in.bits-1)
	a, b, c := in.column(2, opsExponentBits).ints(), in.column(3, opsExponentBits).ints(), in.column(4, opsExponentBits).ints()
	var x, y [][]*big.Int
	for i, key := range in.column(1, in.bits).ints() {
		x, y = append(x, []*big.Int{g, h, key}), append(y, []*big.Int{a[i], b[i], c[i].Neg(c[i])})
	}
	return shortProducts(in, x, y)
}

func twoPowersWork(in *opsInput) opsWork {
	in.m = unfactored(in.bits)
	a, b := in.column(3, opsExponentBits).ints(), in.column(4, opsExponentBits).ints()
	second := in.column(2, in.bits).ints()
	var x, y [][]*big.Int
	for i, first := range in.column(1, in.bits).ints() {
		x, y = append(x, []*big.Int{first, second[i]}), append(y, []*big.Int{a[i], b[i]})
	}
	return shortProducts(in, x, y)
}

func shortProducts(in *opsInput, x, y [][]*big.Int) opsWork {
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int {
			power := func(t int) *big.Int { return library.ModExp(x[shift+i][t], y[shift+i][t], in.m) }
			product := power(0)
			for t := 1; t < len(x[shift+i]); t++ {
				product = library.ModMul(product, power(t), in.m)
			}
			return product
		},
		onEngine: func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
			return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
				return e.MultiExp(ctx, x[shift:][:in.n], y[shift:][:in.n], []*big.Int{in.m})
			}), nil
		},
	}
}

// longProduct returns the terms of a long product. Base i is g^(i+1), which
// saves a contender nothing, and lets the check do with one power of g.
func longProduct(in *opsInput) (w opsWork, x, y []*big.Int) {
	const run = 1024
	in.m = unfactored(in.bits)
	g, oracle := bigref.NewGenerator(1).Uniform(in.bits-1), bigref.Best()
	x, y = make([]*big.Int, in.n), in.column(1, opsExponentBits).ints()
	_ = parallel.For(context.Background(), in.n, run, func(lo, hi int) {
		x[lo] = oracle.ModExp(g, big.NewInt(int64(lo+1)), in.m)
		for i := lo + 1; i < hi; i++ {
			x[i] = oracle.ModMul(x[i-1], g, in.m)
		}
	})
	w.item = func(library bigref.Oracle, shift, i int) *big.Int { return library.ModExp(x[i], y[shift+i], in.m) }
	return w, x, y
}

func multiExpWork(in *opsInput) opsWork {
	w, x, y := longProduct(in)
	w.results = 1
	w.byLibrary = func(library bigref.Oracle) opsStep {
		return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
			powers, err := onAllCores(ctx, in.n, func(i int) *big.Int { return w.item(library, shift, i) })
			if err != nil {
				return nil, err
			}
			for _, power := range powers[1:] {
				powers[0] = library.ModMul(powers[0], power, in.m)
			}
			return powers[:1], nil
		})
	}
	w.want = func(library bigref.Oracle, shift, _ int) *big.Int {
		var sum, term big.Int
		for i := range x {
			sum.Add(&sum, term.Mul(y[shift+i], big.NewInt(int64(i+1))))
		}
		return library.ModExp(x[0], &sum, in.m)
	}
	w.onEngine = func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
		return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
			return e.MultiExp(ctx, [][]*big.Int{x}, [][]*big.Int{y[shift:][:in.n]}, []*big.Int{in.m})
		}), nil
	}
	return w
}

func separateWork(in *opsInput) opsWork {
	w, x, y := longProduct(in)
	w.onEngine = func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
		return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
			return e.ModExp(ctx, x, y[shift:][:in.n], []*big.Int{in.m})
		}), nil
	}
	return w
}
