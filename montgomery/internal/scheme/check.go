package scheme

import (
	"context"
	"crypto/subtle"
	"errors"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/montgomery"
)

// ErrFault says that a computation with the secret failed its check.
var ErrFault = errors.New("the hardware made a mistake, and the results were withheld")

// CheckDecryption returns [ErrFault] unless the product of x's ciphertexts decrypts to the sum of what Decrypt has given
// for them. The product gets a random term, or a lasting fault would give a single ciphertext the same wrong plaintext twice.
func (k Private) CheckDecryption(ctx context.Context, plaintexts montgomery.Packed, x *montgomery.Vector, bias *big.Int, notUnit []bool) error {
	labels, err := memory.Make[int](len(notUnit))
	if err != nil {
		return err
	}
	term := make([]byte, k.Width())
	if err := ReadRandom(ctx, nil, term); err != nil {
		return err
	}
	want := newTotal(k.Width())
	defer want.wipe()
	want.add(term)
	var count int64
	for i, leftOut := range notUnit {
		if leftOut {
			labels[i] = -1
			continue
		}
		want.add(plaintexts.At(i))
		count++
	}
	added := new(big.Int).Mul(bias, big.NewInt(count))
	added.Add(added, new(big.Int).SetBytes(term)).Mod(added, k.N)
	return k.Square.Chain(ctx, func(do *montgomery.Steps) {
		all := do.NewVector()
		do.ProductByGroup(all, x, montgomery.Groups{Labels: labels, Count: 1})
		k.checkPlaintext(do, all, added, want)
	})
}

// checkPlaintext fails unless the plaintext of one ciphertext, plus a bias, is some total modulo n.
func (k Private) checkPlaintext(do *montgomery.Steps, x *montgomery.Vector, bias *big.Int, t total) {
	do.Call(func(ctx context.Context) error {
		return WithSecrets(2, k.Width(), func(both montgomery.Packed) error {
			got, want := both.At(0), both.At(1)
			notUnit, err := k.Decrypt(ctx, montgomery.Packed{Data: got, Width: both.Width}, x, bias)
			if err != nil {
				return err
			}
			t.reduce(want, k.N)
			return faultUnless(!notUnit[0] && subtle.ConstantTimeCompare(got, want) == 1)
		})
	})
}

// checkResidues fails unless x's numbers add up to some total modulo n.
func (k Public) checkResidues(do *montgomery.Steps, x *montgomery.Vector, t total) {
	got, want, n := do.NewVector(), do.NewVector(), do.NewVector()
	Run(do, got, x, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
		return ring.Sum(ctx, x)
	})
	do.Call(func(ctx context.Context) error {
		return WithSecrets(1, k.Width(), func(residue montgomery.Packed) error {
			t.reduce(residue.Data, k.N)
			return want.Set(ctx, montgomery.Secret(residue))
		})
	})
	do.Set(n, montgomery.Ints(k.N))
	do.Mul(got, got, n)
	do.Mul(want, want, n)
	equal := do.Equal(got, want)
	do.Call(func(context.Context) error { return faultUnless(equal[0]) })
}

func faultUnless(right bool) error {
	if !right {
		return ErrFault
	}
	return nil
}

// total is a sum of secret numbers of one width.
type total struct{ sum, term []uint64 }

func newTotal(width int) total {
	words := nat.WordsFor(width) + 1
	return total{make([]uint64, words), make([]uint64, words)}
}

func (t total) add(number []byte) {
	nat.LoadWords(t.term, number)
	var carry uint64
	for i, word := range t.term {
		t.sum[i], carry = bits.Add64(t.sum[i], word, carry)
	}
}

// reduce writes the sum modulo an odd n, which is as long as dst.
func (t total) reduce(dst []byte, n *big.Int) {
	modulo := nat.NewLinearMap(n, nat.Term{Weight: one, Words: len(t.sum)})
	scratch := make([]uint64, modulo.ScratchWords())
	defer clear(scratch)
	modulo.Apply(dst, t.sum, scratch)
}

func (t total) wipe() {
	clear(t.sum)
	clear(t.term)
}
