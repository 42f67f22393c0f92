package paillier

import (
	"context"
	"crypto/subtle"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
)

// checkSum returns [ErrFault] unless the product of a's ciphertexts decrypts to the sum of their biased plaintexts.
// It leaves out those that are no ciphertexts. The product gets a random term,
// or a lasting fault would give a single ciphertext the same wrong plaintext twice.
func (k *PrivateKey) checkSum(ctx context.Context, a *Array, plaintexts montgomery.Packed, bias *big.Int, notUnit []bool) error {
	width := a.key.width()
	labels, err := memory.Make[int](len(notUnit))
	if err != nil {
		return err
	}
	term := make([]byte, width)
	if err := readRandom(ctx, nil, term); err != nil {
		return err
	}
	total := newTotal(width)
	defer total.wipe()
	total.add(term)
	var count int64
	for i, leftOut := range notUnit {
		if leftOut {
			labels[i] = -1
			continue
		}
		total.add(plaintexts.At(i))
		count++
	}

	all, err := a.key.compute(ctx, a.contents, func(do *montgomery.Steps, z *montgomery.Vector) {
		do.ProductByGroup(z, a.vector, montgomery.Groups{Labels: labels, Count: 1})
	})
	if err != nil {
		return err
	}
	defer all.Close()
	added := sum(product(bias, big.NewInt(count)), new(big.Int).SetBytes(term))
	return k.checkPlaintext(ctx, all, added.Mod(added, a.key.n), total)
}

// checkPlaintext returns [ErrFault] unless a's one plaintext, plus a bias, is some total modulo n.
func (k *PrivateKey) checkPlaintext(ctx context.Context, a *Array, bias *big.Int, t total) error {
	return withSecrets(2, a.key.width(), func(both montgomery.Packed) error {
		got, want := both.At(0), both.At(1)
		notUnit, err := k.open(ctx, montgomery.Packed{Data: got, Width: both.Width}, a, bias)
		if err != nil {
			return err
		}
		t.reduce(want, a.key.n)
		if notUnit[0] || subtle.ConstantTimeCompare(got, want) != 1 {
			return ErrFault
		}
		return nil
	})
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
