package soak

import (
	"context"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// primesOfALength is how many of them a soak keeps.
const primesOfALength = 4

func (d *draw) anyPrime(bits int) *big.Int { return d.prime(bits, d.IntN(primesOfALength)) }

func verdict(isPrime bool) byte {
	if isPrime {
		return 1
	}
	return 0
}

// primeTest has primes, products of two, and hard odd numbers.
func primeTest(d *draw) call {
	size := d.size(128, 256, 512, 1024)
	count := d.count(montgomery.Shape{Count: prime.MaxRounds / 4, ModulusBits: size, ExponentBits: size})
	numbers := times(d.period(count, montgomery.Shape{ModulusBits: size, ExponentBits: size}), func(int) *big.Int {
		switch d.IntN(3) {
		case 0:
			return d.anyPrime(size)
		case 1:
			return product(d.anyPrime(size/2), d.anyPrime(size/2))
		}
		return d.modulus(size)
	})
	return call{
		shape: describe(count, size),
		count: count,
		run: func(ctx context.Context) (results, error) {
			verdicts, err := prime.Test(ctx, d.engine.Arithmetic, repeat(numbers, count))
			return fromSymbols(times(len(verdicts), func(i int) int { return int(verdict(verdicts[i])) })), err
		},
		want: func() []*big.Int {
			return times(len(numbers), func(i int) *big.Int { return big.NewInt(int64(verdict(numbers[i].ProbablyPrime(0)))) })
		},
		operands: func(i int) string { return "n = " + numbers[i].String() },
	}
}

// primeGenerate asks for primes from a range that holds only one, so the search must find that from any start.
func primeGenerate(d *draw) call {
	size := d.size(128, 256, 512)
	count := min(d.count(montgomery.Shape{Count: 2 * prime.MaxRounds, ModulusBits: size, ExponentBits: size}), 16)
	start := d.numbers.Uniform(size - 1)
	spec := prime.Spec{Min: new(big.Int).Add(start, one), Max: d.nextPrime(start)}
	random := rand.NewChaCha8([32]byte(d.bytes(32)))
	return call{
		shape: describe(count, size),
		count: count,
		run: func(ctx context.Context) (results, error) {
			primes, err := prime.Generate(ctx, d.engine.Arithmetic, random, spec, count)
			return results{ints: primes}, err
		},
		want: func() []*big.Int { return []*big.Int{spec.Max} },
	}
}

// factor has products of a prime that rho finds in some thousands of steps, and one or two others.
// The sizes are those of rho's kernels, and one that is too long for them.
func factor(d *draw) call {
	const smallBits = 27
	size := d.size(56, 86, 116, 128, 160)
	count := d.count(montgomery.Shape{Count: 16, ModulusBits: 256, ExponentBits: 256})
	if size > 128 {
		count = min(count, 8)
	}
	small := func() *big.Int { return d.nextPrime(d.numbers.Uniform(smallBits - d.IntN(4))) }
	factors := times(d.period(count, montgomery.Shape{ModulusBits: size}), func(int) []*big.Int {
		primes := []*big.Int{small()}
		if size > 3*smallBits && d.oneIn(2) {
			primes = append(primes, small())
		}
		primes = append(primes, d.nextPrime(d.numbers.Uniform(size-1-product(primes...).BitLen())))
		return slices.SortedFunc(slices.Values(primes), (*big.Int).Cmp)
	})
	numbers := times(len(factors), func(i int) *big.Int { return product(factors[i]...) })
	// joined writes a list of primes as one number.
	joined := func(primes []*big.Int) *big.Int {
		z := new(big.Int)
		for _, p := range primes {
			z.Lsh(z, uint(size)).Add(z, p)
		}
		return z
	}
	return call{
		shape: describe(count, size),
		count: count,
		run: func(ctx context.Context) (got results, err error) {
			found, err := prime.Factor(ctx, d.engine.Arithmetic, repeat(numbers, count), 0)
			for _, f := range found {
				got.ints = append(got.ints, joined(f.Primes))
			}
			return got, err
		},
		want:     func() []*big.Int { return times(len(factors), func(i int) *big.Int { return joined(factors[i]) }) },
		operands: func(i int) string { return "n = " + numbers[i].String() },
	}
}
