package soak

import (
	"crypto/rsa"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/bigref"
)

// keys keeps what is too slow to make for every call. It all follows from the seed, and none of it from an engine.
type keys struct {
	seed     uint64
	primes   cache[primeID, *big.Int]
	rsa      cache[primeID, *rsa.PrivateKey]
	batchRSA cache[rsaOnEngine, batchRSAKey]
	paillier cache[int, paillierKey]
}

// cache makes each value once. Its zero value is empty.
type cache[K comparable, V any] struct{ makers sync.Map }

func (c *cache[K, V]) get(key K, create func() V) V {
	maker, _ := c.makers.LoadOrStore(key, sync.OnceValue(create))
	return maker.(func() V)()
}

type primeID struct{ bits, index int }

// prime returns one of the soak's primes of a length. Its top two bits are set, and it suits [rsaExponent].
func (d *draw) prime(bits, index int) *big.Int {
	return d.keys.primes.get(primeID{bits, index}, func() *big.Int {
		p := bigref.NewGenerator(d.keys.seed ^ uint64(bits)<<32 ^ uint64(index)<<48).Uniform(bits)
		p.SetBit(p, bits-2, 1)
		for {
			p = d.nextPrime(p)
			if new(big.Int).Mod(p, big.NewInt(rsaExponent)).Cmp(one) != 0 {
				return p
			}
		}
	})
}

// smallPrimes is a multiple of every prime below 1000.
var smallPrimes = bigref.LCM(1000)

// nextPrime returns the least prime above n, for n over 1000. The oracle strikes most composites out more quickly than math/big.
func (d *draw) nextPrime(n *big.Int) *big.Int {
	two := big.NewInt(2)
	p := new(big.Int).Add(n, one)
	p.SetBit(p, 0, 1)
	for d.oracle.GCD(p, smallPrimes).Cmp(one) != 0 || d.oracle.ModExp(two, p, p).Cmp(two) != 0 || !p.ProbablyPrime(0) {
		p.Add(p, two)
	}
	return p
}

func product(factors ...*big.Int) *big.Int {
	z := big.NewInt(1)
	for _, factor := range factors {
		z.Mul(z, factor)
	}
	return z
}
