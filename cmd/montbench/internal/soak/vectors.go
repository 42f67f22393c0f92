package soak

import (
	"context"
	"errors"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/montgomery"
)

// secrecy turns packed numbers into a vector's operand.
type secrecy func(montgomery.Packed) montgomery.Numbers

var (
	public secrecy = montgomery.Public
	secret secrecy = montgomery.Secret
)

func (d *draw) eitherSecrecy() secrecy { return []secrecy{public, secret}[d.IntN(2)] }

func (d *draw) vectorSize() int { return d.size(256, 1024, 2048, 2048, 4096) }

// vectorLength lowers a count to a power of two, or a little less. A GPU then has a spare
// block for most vectors. To free a block that is not reused waits for the whole card.
func (d *draw) vectorLength(count int) int {
	power := 1 << (bits.Len(uint(count+count/7)) - 1)
	return power - d.IntN(1+power/8)
}

// steps sets z, from vectors that it makes.
type steps func(do *montgomery.Steps, modulus *montgomery.Modulus, z *montgomery.Vector)

// vectorCall returns the call that takes some steps modulo m, and reads so many results.
func (d *draw) vectorCall(m *big.Int, count int, take steps, want func() []*big.Int) call {
	run := func(ctx context.Context) (results, error) {
		modulus, err := d.engine.Arithmetic.NewModulus(ctx, m)
		if err != nil {
			return results{}, err
		}
		dst := zeros(count, modulus.Width())
		err = modulus.Chain(ctx, func(do *montgomery.Steps) {
			z := do.NewVector()
			take(do, modulus, z)
			do.Bytes(z, dst)
		})
		return results{packed: dst}, afterClosing(err, modulus.Close())
	}
	return call{shape: describe(count, m.BitLen()), count: count, run: run, want: want}
}

// afterClosing returns a call's error, unless a clean-up has failed. That must not pass for a cancellation.
func afterClosing(err error, closing ...error) error {
	if failure := errors.Join(closing...); failure != nil {
		return failure
	}
	return err
}

// vectorArithmetic computes x·y + x − y².
func vectorArithmetic(as secrecy) func(*draw) call {
	return func(d *draw) call {
		size := d.vectorSize()
		m, count := d.modulus(size), d.vectorLength(d.cheapCount(size, 4))
		period := d.period(count, montgomery.Shape{ModulusBits: size})
		x, y := d.residues(period, m), d.residues(period, m)
		c := d.newChain(count, period, m)
		xs, ys := as(repeatPacked(c.operands(x), count)), as(repeatPacked(y, count))
		take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
			u, v := do.NewVector(), do.NewVector()
			do.Set(u, xs)
			do.Set(v, ys)
			do.Mul(z, u, v)
			do.Add(z, z, u)
			do.Square(v, v)
			do.Sub(z, z, v)
		}
		return d.vectorCall(m, count, take, func() []*big.Int {
			// x·(y + 1) follows the chain.
			sums := c.operands(times(period, func(k int) *big.Int { return d.oracle.ModMul(x[k], new(big.Int).Add(y[k], one), m) }))
			squares := times(period, func(k int) *big.Int { return d.oracle.ModMul(y[k], y[k], m) })
			for i, z := range sums {
				z.Mod(z.Sub(z, squares[i%period]), m)
			}
			return sums
		})
	}
}

// vectorPowers draws a modulus, and the exponents of so many powers.
func (d *draw) vectorPowers() (m *big.Int, y []*big.Int, count int) {
	shape := d.withExponent(montgomery.Shape{ModulusBits: d.vectorSize(), OneModulus: true}, 256)
	count = d.vectorLength(d.count(shape))
	return d.modulus(shape.ModulusBits), d.exponents(d.period(count, shape), shape.ExponentBits), count
}

func vectorExp(as secrecy) func(*draw) call {
	return func(d *draw) call {
		m, y, count := d.vectorPowers()
		x := d.residues(len(y), m)
		c := d.newChain(count, len(y), m)
		xs, ys := as(repeatPacked(c.operands(x), count)), as(repeatPacked(y, count))
		take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
			do.Set(z, xs)
			do.Exp(z, z, ys)
		}
		return d.vectorCall(m, count, take, func() []*big.Int {
			return c.results(x, func(k int, x *big.Int) *big.Int { return d.oracle.ModExp(x, y[k], m) })
		})
	}
}

// vectorExpFixed chains the exponents, by x^(y+a) = x^y·x^a.
func vectorExpFixed(as secrecy) func(*draw) call {
	return func(d *draw) call {
		m, y, count := d.vectorPowers()
		base := d.units(1, m)
		c, a := d.newChain(count, len(y), m), d.numbers.Uniform(max(y[0].BitLen()-bits.Len(uint(count)), 1))
		exponents := c.follow(y, func(_ int, y *big.Int) *big.Int { return new(big.Int).Add(y, a) })
		ys, exponentBits := as(repeatPacked(exponents, count)), 8*widthOf(exponents)
		// Sixteen entries for each bit are enough for any exponents, and are soon made.
		tableBytes := int64(16 * exponentBits * (m.BitLen()/8 + 64))
		take := func(do *montgomery.Steps, modulus *montgomery.Modulus, z *montgomery.Vector) {
			var table *montgomery.Table // closed with its modulus
			do.Call(func(ctx context.Context) (err error) {
				table, err = modulus.NewTable(ctx, as(repeatPacked(base, 1)), exponentBits, tableBytes)
				return err
			})
			do.ExpFixed(z, table, ys)
		}
		return d.vectorCall(m, count, take, func() []*big.Int {
			period := times(len(y), func(k int) *big.Int { return d.oracle.ModExp(base[0], y[k], m) })
			step := d.oracle.ModExp(base[0], a, m)
			return c.scaled(period, func(int) *big.Int { return step })
		})
	}
}

// vectorInverse has items with no inverse only in short vectors, since each takes a search.
func vectorInverse(d *draw) call {
	const short = 64
	size := d.vectorSize()
	m, count := d.modulus(size), d.vectorLength(d.cheapCount(size, 4))
	x := d.units(d.period(count, montgomery.Shape{ModulusBits: size}), m)
	if count <= short {
		x = d.residues(len(x), m)
	}
	c := d.newChain(count, len(x), m)
	xs := public(repeatPacked(c.operands(x), count))
	take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
		do.Set(z, xs)
		do.Inverse(z, z)
	}
	return d.vectorCall(m, count, take, func() []*big.Int {
		return c.results(x, func(_ int, x *big.Int) *big.Int { return d.oracle.ModInverse(x, m) })
	})
}
