package paillier

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/primes"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

const (
	// sieveLimit bounds the primes that candidates are divided by.
	sieveLimit = 1 << 13
	// candidatesAtOnce is how many candidates that have passed the sieve share a batch.
	candidatesAtOnce = 16
	// maxCandidates is so many that a random source finds no prime in them less than once in 2^128 tries.
	maxCandidates = 1 << 17
	// rounds is how many bases a prime is tested with.
	rounds = 64
)

var errNotRandom = fmt.Errorf("%w: the source of randomness gives no two distinct primes", montgomery.ErrInvalid)

// GenerateKey returns a key whose modulus has so many bits. A nil random means [rand.Reader].
// Each candidate for a prime is drawn afresh and tested in constant time, so the time
// that the search takes tells only of the candidates that it throws away.
func GenerateKey(ctx context.Context, engine *montgomery.Engine, random io.Reader, bits int) (*PrivateKey, error) {
	if err := checkKeyBits(bits); err != nil {
		return nil, err
	}
	p, err := generatePrime(ctx, engine, random, bits/2)
	if err != nil {
		return nil, err
	}
	defer nat.WipeInts(p)
	q, err := generatePrime(ctx, engine, random, bits-bits/2)
	if err != nil {
		return nil, err
	}
	defer nat.WipeInts(q)
	if checkFactors(p, q) != nil {
		return nil, errNotRandom
	}
	return newPrivateKey(ctx, engine, p, q)
}

// generatePrime returns a prime with its top two bits set, so that a product of two has all their bits.
func generatePrime(ctx context.Context, engine *montgomery.Engine, random io.Reader, bits int) (*big.Int, error) {
	width := (bits + 7) / 8
	candidates := smallPacked(candidatesAtOnce, width)
	defer clear(candidates.Data)
	found := 0
	for range maxCandidates {
		candidate := candidates.At(found)
		if err := scheme.ReadRandom(ctx, random, candidate); err != nil {
			return nil, err
		}
		candidate[0] &= 0xff >> (8*width - bits)
		for _, bit := range []int{0, bits - 2, bits - 1} {
			candidate[width-1-bit/8] |= 1 << (bit % 8)
		}
		if !hasSmallFactor(candidate) {
			found++
		}
		if found < candidatesAtOnce {
			continue
		}
		if p, err := firstPrime(ctx, engine, candidates); p != nil || err != nil {
			return p, err
		}
		found = 0
	}
	return nil, errNotRandom
}

// firstPrime returns the first candidate that is prime, or nil. One batch with a base for each throws
// out nearly all composites, unless the engine's strategy hides only one modulus at a time.
func firstPrime(ctx context.Context, engine *montgomery.Engine, candidates montgomery.Packed) (*big.Int, error) {
	signs, err := eulerSigns(ctx, engine, candidates, candidates.Len())
	if err != nil && !errors.Is(err, montgomery.ErrUnsupported) {
		return nil, err
	}
	for i := range candidates.Len() {
		if signs != nil && signs[i] == 0 {
			continue
		}
		prime, err := isPrime(ctx, engine, candidates.At(i))
		if err != nil {
			return nil, err
		}
		if prime {
			return new(big.Int).SetBytes(candidates.At(i)), nil
		}
	}
	return nil, nil
}

// isPrime is Lehmann's test of an odd number p: a^((p-1)/2) must be ±1 for every base a, and -1
// for some. It is wrong, either way, at most once in 2^rounds times, whatever p is. Unlike
// Miller and Rabin's test, it takes no steps that depend on the twos in p - 1.
func isPrime(ctx context.Context, engine *montgomery.Engine, p []byte) (bool, error) {
	signs, err := eulerSigns(ctx, engine, montgomery.Packed{Data: p, Width: len(p)}, rounds)
	return !slices.Contains(signs, 0) && slices.Contains(signs, -1), err
}

// eulerSigns raises `count` random bases to the power (p-1)/2 modulo p, for one odd p or one
// for each base. It returns the powers that are 1 or -1, and 0 for the others.
func eulerSigns(ctx context.Context, engine *montgomery.Engine, p montgomery.Packed, count int) ([]int, error) {
	bases := smallPacked(count, p.Width+scheme.ExtraRandomBytes)
	halves := smallPacked(p.Len(), p.Width)
	powers := smallPacked(count, p.Width)
	defer clear(bases.Data)
	defer clear(halves.Data)
	defer clear(powers.Data)
	rand.Read(bases.Data)
	for i := range p.Len() {
		var above byte
		for j, b := range p.At(i) {
			halves.At(i)[j] = above<<7 | b>>1
			above = b
		}
	}
	if err := engine.ModExpSecret(ctx, powers, bases, halves, p); err != nil {
		return nil, err
	}

	// With its last bit flipped, 1 becomes 0 and p - 1 becomes p.
	signs, zero := make([]int, count), make([]byte, p.Width)
	for i := range signs {
		power := powers.At(i)
		power[p.Width-1] ^= 1
		signs[i] = subtle.ConstantTimeCompare(power, zero) - subtle.ConstantTimeCompare(power, p.At(i%p.Len()))
	}
	return signs, nil
}

var smallOddPrimes = sync.OnceValue(func() []int64 { return primes.Between(3, sieveLimit) })

// smallPacked is newPacked for a count that no caller chooses.
func smallPacked(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// hasSmallFactor takes the same time for all numbers of one width that have none.
func hasSmallFactor(number []byte) bool {
	words := make([]uint64, nat.WordsFor(len(number)))
	defer clear(words)
	nat.LoadWords(words, number)
	return words[0]&1 == 0 || slices.ContainsFunc(smallOddPrimes(), func(p int64) bool { return nat.HasFactor(words, uint64(p)) })
}
