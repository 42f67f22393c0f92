package gpu

import (
	"context"
	"math/big"
	"math/rand/v2"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// ready returns a kernel that has passed its self-test.
func ready(ctx context.Context, k *mult.Kernel) (*mult.Loaded, error) {
	return card.SetUp(ctx, k.Card, &k.Module, k.Load, selfTest)
}

// runOn runs some work on one card, whose kernels are loaded. It is for self-tests, which nothing cancels.
func runOn(c *card.Card, work card.Work, items []int, secrecy card.Secrecy) error {
	_, err := card.Run(context.Background(), card.Request{
		Items:   items,
		Cards:   []*card.Card{c},
		Work:    func(context.Context, int) (card.Work, error) { return work, nil },
		Secrecy: secrecy,
	})
	return err
}

// selfTest holds a few exponentiations against math/big, with public exponents and, if the kernel
// takes them, with secret ones. A random modulus shows most faults, and one of all ones those in long carries.
func selfTest(k *mult.Loaded) (passed bool, err error) {
	one := big.NewInt(1)
	ones := new(big.Int).Sub(new(big.Int).Lsh(one, uint(k.Bits)), one)
	dense := seededModulus(k.Bits)
	if k.Square {
		root := seededModulus(k.Bits / 2)
		dense.Mul(root, root)
	}
	moduli := []*big.Int{dense, ones}
	if k.Refusal(batch.Shape{}) != nil {
		moduli = moduli[:1]
	}
	passed, err = passes(k, batch.ModExp, moduli)
	if err != nil || !passed || k.Refusal(batch.Shape{Op: batch.ModExpSecret, OneModulus: true, Square: k.Square}) != nil {
		return passed, err
	}
	return passes(k, batch.ModExpSecret, moduli[:1])
}

// passes reports whether a kernel finds two powers. The exponents have every digit of two bits between them.
func passes(k *mult.Loaded, op batch.Op, moduli []*big.Int) (bool, error) {
	nearlyOnes := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), uint(k.Bits)), big.NewInt(2))
	x := []*big.Int{seededNumber(k.Bits, 1), nearlyOnes}
	y := []*big.Int{big.NewInt(0b101101), big.NewInt(0b10011)}
	job := &batch.Job{
		Op:     op,
		Public: batch.Public{Modulus: true},
		X:      batch.Pack(k.Width(), x...),
		Y:      batch.Pack(1, y...),
		M:      batch.Pack(k.Width(), moduli...),
		Out:    batch.Column{Ints: make([]*big.Int, len(x))},
	}
	split, err := job.Split(context.Background(), batch.Limits{Modulus: k.Bits, Exponent: k.Bits})
	if err != nil {
		return false, err
	}
	g := split.Groups[0]
	if err := runOn(k.Card, groupWork(k.Multiplier(mult.ProblemOf(g)), g), g.Items, secrecyOf(g)); err != nil {
		return false, err
	}
	for i, got := range job.Out.Ints {
		if want := new(big.Int).Exp(x[i], y[i], moduli[i%len(moduli)]); got == nil || got.Cmp(want) != 0 {
			return false, nil
		}
	}
	return true, nil
}

// seededModulus returns an odd number of so many bits, with no pattern.
func seededModulus(bits int) *big.Int {
	m := seededNumber(bits, 0)
	return m.SetBit(m, 0, 1).SetBit(m, bits-1, 1)
}

// seededNumber returns a number of one bit less than a kernel's, the same for the same seed.
func seededNumber(bits, seed int) *big.Int {
	return new(big.Int).SetBits(fillSeeded(make([]big.Word, batch.Words(bits)), seed))
}

func fillSeeded(words []big.Word, seed int) []big.Word {
	var source rand.PCG
	source.Seed(uint64(seed), 1)
	for i := range words {
		words[i] = big.Word(source.Uint64())
	}
	words[len(words)-1] >>= 1
	return words
}
