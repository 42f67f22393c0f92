package prime

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// spareRandomBytes is by how much a random base is wider than its modulus. Its remainder is then uniform to within 2^-64.
const spareRandomBytes = 8

// eulerTester tests secret odd numbers by Euler's criterion: for a prime n, a^((n−1)/2) is ±1 mod n.
// The time of a power, and of its comparison, depends on the width alone.
type eulerTester struct {
	engine *montgomery.Engine
	// width is the bytes of the longest number.
	width int
}

// passBaseTwo reports which numbers meet the criterion for a = 2.
func (t eulerTester) passBaseTwo(ctx context.Context, numbers []*big.Int) ([]bool, error) {
	signs, err := t.signs(ctx, numbers, 1, montgomery.Packed{Data: []byte{2}, Width: 1})
	passed := make([]bool, len(signs))
	for i, sign := range signs {
		passed[i] = sign != 0
	}
	return passed, err
}

// arePrime is Lehmann's test: a number must meet the criterion for allRounds random bases, and give −1 for some.
// Miller and Rabin's would show how many twos n − 1 has, by its squarings.
//
// A prime gives no −1 once in 2^64 times. A composite passes at most once in 4^64, as in that other test.
// For if −1 can occur, each prime p of n has more twos in p − 1 than (n−1)/2 has, so at most half of the bases give 1
// modulo p. With k primes, at most 2/2^k of them give ±1 modulo n. That is a quarter or less from k = 3 on. For k = 2 it
// is a half only if p − 1 divides n − 1 for both, which cannot be, and a repeated prime divides it by that prime.
func (t eulerTester) arePrime(ctx context.Context, numbers []*big.Int) (verdicts []bool, err error) {
	baseWidth := t.width + spareRandomBytes
	for part := range slices.Chunk(numbers, max(1, batchBytes/(allRounds*baseWidth))) {
		bases := newPacked(allRounds*len(part), baseWidth)
		err := parallel.Each(ctx, len(part), 16, func(i int) { rand.Read(bases.Data[i*allRounds*baseWidth:][:allRounds*baseWidth]) })
		if err != nil {
			return nil, err
		}
		signs, err := t.signs(ctx, part, allRounds, bases)
		clear(bases.Data)
		if err != nil {
			return nil, err
		}
		for own := range slices.Chunk(signs, allRounds) {
			verdicts = append(verdicts, !slices.Contains(own, 0) && slices.Contains(own, -1))
		}
	}
	return verdicts, nil
}

// signs raises so many bases for each number n to the power (n−1)/2. It returns the powers that are 1 or −1, and 0 for the others.
func (t eulerTester) signs(ctx context.Context, numbers []*big.Int, rounds int, bases montgomery.Packed) ([]int, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	signs := make([]int, rounds*len(numbers))
	copies := rounds
	if len(numbers) == 1 { // the engine is quicker for a modulus that is passed once
		copies = 1
	}
	moduli := newPacked(copies*len(numbers), t.width)
	halves := newPacked(moduli.Len(), t.width)
	powers := newPacked(len(signs), t.width)
	defer clear(moduli.Data)
	defer clear(halves.Data)
	defer clear(powers.Data)

	const grain = 256
	err := parallel.Each(ctx, len(numbers), 1+grain/copies, func(i int) {
		first := i * copies
		halve(halves.At(first), numbers[i].FillBytes(moduli.At(first)))
		for k := first + 1; k < first+copies; k++ {
			copy(moduli.At(k), moduli.At(first))
			copy(halves.At(k), halves.At(first))
		}
	})
	if err != nil {
		return nil, err
	}
	if err := t.engine.ModExpSecret(ctx, powers, bases, halves, moduli); err != nil {
		return nil, err
	}
	// With its last bit flipped, 1 becomes 0 and n − 1 becomes n.
	zero := make([]byte, t.width)
	return signs, parallel.Each(ctx, len(signs), grain, func(i int) {
		power := powers.At(i)
		power[t.width-1] ^= 1
		signs[i] = subtle.ConstantTimeCompare(power, zero) - subtle.ConstantTimeCompare(power, moduli.At(i%moduli.Len()))
	})
}

func newPacked(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// halve sets z to x/2, rounded down. Both are big-endian.
func halve(z, x []byte) {
	var above byte
	for i, b := range x {
		z[i] = above<<7 | b>>1
		above = b
	}
}
