package paillier

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"sync"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// maskBytes is how much longer a mask is than the plaintext that it hides.
const maskBytes = 8

// Mask lets a party without the private key learn an array's values, which the key holder does not. It is safe for concurrent use.
type Mask struct {
	packing packing

	mu sync.RWMutex
	// numbers has one for each plaintext. It is nil once the mask is closed.
	numbers *montgomery.Packed
}

// Mask adds a random number to each of a's plaintexts, from a range 2^64 times as wide as theirs. A nil random means
// [crypto/rand.Reader]. The result has a big integer for each ciphertext of a. Whoever decrypts it, with
// [PrivateKey.DecryptBigInts], learns nothing but for a chance of 2^-64 an item. The mask takes those integers to a's values, exactly.
func (a *Array) Mask(ctx context.Context, random io.Reader) (masked *Array, mask *Mask, err error) {
	if err := checkArrays(a); err != nil {
		return nil, nil, err
	}
	packed := a.packing()
	width := packed.Bytes() + maskBytes
	c := contentsOf(Encoding{Kind: BigInt, Bound: powerOfTwo(8*width + 1)})
	c.population = a.contents.population
	if c.Bound.Cmp(a.key.largest) > 0 {
		const advice = "declare fewer bits for the values"
		return nil, nil, fmt.Errorf("%w: a mask for this array has %d bits, and the key %d; %s", ErrOverflow, 8*width, a.key.Bits(), advice)
	}
	numbers, err := newPacked(a.vector.Len(), width)
	if err != nil {
		return nil, nil, err
	}
	// The masks come with the array's bias, which keeps every sum from being negative.
	masks := scheme.Plaintexts{Count: numbers.Len(), Width: width, Bias: new(big.Int).Neg(packed.Bias)}
	masks.Write = func(ctx context.Context, dst montgomery.Packed) error {
		err := scheme.ReadRandom(ctx, random, dst.Data)
		copy(numbers.Data, dst.Data)
		return err
	}
	masked, err = a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		term := do.NewVector()
		a.key.scheme().Embed(do, term, masks, one)
		do.Mul(term, term, a.vector)
		do.Reveal(z, term)
	})
	if err != nil {
		clear(numbers.Data)
		return nil, nil, err
	}
	return masked, &Mask{packing: packed, numbers: &numbers}, nil
}

// RemoveFloats returns what [PrivateKey.DecryptFloats] gives for the array that was masked, from the decrypted integers.
// An integer that belongs to another mask almost surely fails with [ErrOverflow].
func (m *Mask) RemoveFloats(ctx context.Context, opened []*big.Int) ([]float64, error) {
	return remove(ctx, m, opened, toFloats)
}

// RemoveInts is [Mask.RemoveFloats] for [PrivateKey.DecryptInts].
func (m *Mask) RemoveInts(ctx context.Context, opened []*big.Int) ([]int64, error) {
	return remove(ctx, m, opened, toInts)
}

// RemoveUints is [Mask.RemoveFloats] for [PrivateKey.DecryptUints].
func (m *Mask) RemoveUints(ctx context.Context, opened []*big.Int) ([]uint64, error) {
	return remove(ctx, m, opened, toUints)
}

// RemoveBigInts is [Mask.RemoveFloats] for [PrivateKey.DecryptBigInts].
func (m *Mask) RemoveBigInts(ctx context.Context, opened []*big.Int) ([]*big.Int, error) {
	return remove(ctx, m, opened, toBigInts)
}

func remove[T value](ctx context.Context, m *Mask, opened []*big.Int, to conversion[T]) ([]T, error) {
	if m == nil || m.packing.Format == nil {
		return nil, fmt.Errorf("%w: a mask comes from an array, and is not nil", montgomery.ErrInvalid)
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	switch {
	case m.numbers == nil:
		return nil, closedError("the mask")
	case len(opened) != m.numbers.Len():
		return nil, fmt.Errorf("%w: there are %d integers for a mask of %d", montgomery.ErrInvalid, len(opened), m.numbers.Len())
	}
	// The byte above a mask takes the carry of the sum.
	return to.decode(ctx, m.packing, m.numbers.Width+1, func(plaintexts montgomery.Packed) ([]bool, error) {
		return nil, m.subtract(ctx, plaintexts, opened)
	})
}

// subtract writes each opened number less its mask, in constant time. One that is negative or too long gives
// a plaintext with its top bits set, which is outside every range.
func (m *Mask) subtract(ctx context.Context, plaintexts montgomery.Packed, opened []*big.Int) error {
	var bad failures
	words := nat.WordsFor(plaintexts.Width)
	err := parallel.For(ctx, len(opened), grain, func(lo, hi int) {
		difference, mask := make([]uint64, words), make([]uint64, words)
		defer clear(difference)
		defer clear(mask)
		for i := lo; i < hi; i++ {
			x, plaintext := opened[i], plaintexts.At(i)
			switch {
			case x == nil:
				bad.add(i, montgomery.ErrNil)
			case x.Sign() < 0 || x.BitLen() > 8*len(plaintext):
				plaintext[0] = 0xff
			default:
				x.FillBytes(plaintext)
			}
			nat.LoadWords(difference, plaintext)
			nat.LoadWords(mask, m.numbers.At(i))
			var borrow uint64
			for j := range difference {
				difference[j], borrow = bits.Sub64(difference[j], mask[j], borrow)
			}
			nat.StoreWords(plaintext, difference)
		}
	})
	return cmp.Or(err, bad.err())
}

// Close overwrites the mask with zeros. Closing again, or closing a nil mask, does nothing.
func (m *Mask) Close() error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.numbers != nil {
		clear(m.numbers.Data)
		m.numbers = nil
	}
	return nil
}
