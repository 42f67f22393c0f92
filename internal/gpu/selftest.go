package gpu

import (
	"context"
	"math/big"
	"math/rand/v2"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/kernels"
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

// firstTensorPrime is the first of Tensor's base A.
const firstTensorPrime = 1<<30 - 35

// selfTest holds a few exponentiations against math/big, in each way that the kernel takes exponents.
// A random modulus shows most faults, and one of all ones those in long carries.
func selfTest(k *mult.Loaded) (passed bool, err error) {
	one := big.NewInt(1)
	ones := new(big.Int).Sub(new(big.Int).Lsh(one, uint(k.Bits)), one)
	dense := seededModulus(k.Bits)
	if k.Square {
		root := seededModulus(k.Bits / 2)
		dense.Mul(root, root)
	}
	needsRepair := new(big.Int).Mul(seededModulus(k.Bits-64), big.NewInt(firstTensorPrime<<32+firstTensorPrime))
	// The exponents have every digit of two bits between them.
	exponents := []*big.Int{big.NewInt(0b101101), big.NewInt(0b10011)}

	tests := []selfTestCase{
		{batch.ModExp, exponents, []*big.Int{dense, ones}, mult.WidestWindow},
		{batch.ModExpSecret, exponents, []*big.Int{dense, needsRepair}, mult.WidestWindow},
	}
	if k.Slides {
		tests = append(tests, selfTestCase{batch.ModExp, exponents[:1], []*big.Int{dense}, mult.WidestWindow})
	}
	if k.Family == kernels.Tensor { // with digits of one bit, these outlast its ring
		long := []*big.Int{big.NewInt(0xb4_e1d2_9c37), big.NewInt(0x9a_5b7c_31e5)}
		tests = append(tests, selfTestCase{batch.ModExpSecret, long, []*big.Int{dense}, 1})
	}
	for _, test := range tests {
		shape := batch.Shape{Op: test.op, Square: k.Square}
		if k.Refusal(shape) != nil || k.Square {
			shape.OneModulus, test.moduli = true, test.moduli[:1]
		}
		if k.Refusal(shape) != nil {
			continue
		}
		if passed, err := test.passes(k); err != nil || !passed {
			return false, err
		}
	}
	return true, nil
}

// selfTestCase is two powers, which may share their exponent or their modulus.
type selfTestCase struct {
	op                batch.Op
	exponents, moduli []*big.Int
	widestWindow      int
}

func (c selfTestCase) passes(k *mult.Loaded) (bool, error) {
	nearlyOnes := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), uint(k.Bits)), big.NewInt(2))
	x := []*big.Int{seededNumber(k.Bits, 1), nearlyOnes}
	y, moduli := c.exponents, c.moduli
	job := &batch.Job{
		Op:     c.op,
		Public: batch.Public{Modulus: len(moduli) == 1},
		X:      batch.Pack(k.Width(), x...),
		Y:      batch.Pack(len(y[0].Bytes()), y...),
		M:      batch.Pack(k.Width(), moduli...),
		Out:    batch.Column{Ints: make([]*big.Int, len(x))},
	}
	split, err := job.Split(context.Background(), batch.Limits{Modulus: k.Bits, Exponent: k.Bits})
	if err != nil {
		return false, err
	}
	g := split.Groups[0]
	work := groupWork(k.Multiplier(mult.ProblemOf(g)), g)
	place := work.place
	work.place = func(l *card.Layout, widest int) card.Chunk { return place(l, min(widest, c.widestWindow)) }
	if err := runOn(k.Card, work, g.Items, secrecyOf(g)); err != nil {
		return false, err
	}
	for i, got := range job.Out.Ints {
		if want := new(big.Int).Exp(x[i], y[i%len(y)], moduli[i%len(moduli)]); got == nil || got.Cmp(want) != 0 {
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
