package gpu

import (
	"context"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// powers is a batch for one kernel, whatever the cost model would pick. For a square kernel, m has the modulus's root.
type powers struct {
	op      batch.Op
	x, y, m []*big.Int
	expBits int
}

// randomNumbers returns odd numbers of exactly so many bits.
func randomNumbers(seed uint64, count, bits int) (numbers []*big.Int) {
	source := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)})
	for range count {
		bytes := make([]byte, round.DivUp(bits, 8))
		_, _ = source.Read(bytes)
		n := new(big.Int).SetBytes(bytes)
		n.Rsh(n, uint(8*len(bytes)-bits))
		numbers = append(numbers, n.SetBit(n, bits-1, 1).SetBit(n, 0, 1))
	}
	return numbers
}

// valueBits returns the length of a kernel's modulus, or of a square one's root.
func valueBits(k *mult.Kernel) int {
	if k.Square {
		return k.Bits / 2
	}
	return k.Bits
}

func randomPowers(k *mult.Kernel, op batch.Op, count, moduli, expBits int) powers {
	return powers{op, randomNumbers(1, count, k.Bits), randomNumbers(2, count, expBits), randomNumbers(3, moduli, valueBits(k)), expBits}
}

func (p powers) moduli(k *mult.Kernel) []*big.Int {
	if k.Square {
		return []*big.Int{new(big.Int).Mul(p.m[0], p.m[0])}
	}
	return p.m
}

// group returns the batch as one group at the kernel's width, however short its numbers are.
func (p powers) group(k *mult.Kernel) *batch.Group {
	n := len(p.x)
	job := &batch.Job{
		Op:  p.op,
		X:   batch.Pack(k.Width(), p.x...),
		Y:   batch.Pack(round.DivUp(p.expBits, 8), p.y...),
		M:   batch.Pack(k.Width(), p.moduli(k)...),
		Out: batch.Column{Data: make([]byte, n*k.Width()), Width: k.Width()},
	}
	if k.Square {
		job.Root = batch.Pack(k.Width()/2, p.m[0])
	}
	shape := batch.Shape{Op: p.op, Count: n, ModBits: k.Bits, ExpBits: p.expBits, OneModulus: len(p.m) == 1, OneExponent: len(p.y) == 1, Square: k.Square}
	return &batch.Group{Shape: shape, Job: job, Items: batch.Indices(n), MinModBits: 1}
}

func runGroupOn(t testing.TB, k *mult.Kernel, g *batch.Group) {
	t.Helper()
	loaded, err := ready(t.Context(), k)
	require.NoError(t, err)
	require.NoError(t, runOn(k.Card, groupWork(loaded.Multiplier(mult.ProblemOf(g)), g), g.Items, secrecyOf(g)))
}

// check holds the kernel's results against math/big.
func (p powers) check(t testing.TB, k *mult.Kernel) {
	t.Helper()
	g := p.group(k)
	runGroupOn(t, k, g)
	p.checkResults(t, k, g)
}

// trace returns that of a check on an emulated card.
func (p powers) trace(t testing.TB, k *mult.Kernel, driver *emulator.Driver) []string {
	t.Helper()
	driver.TakeTrace()
	p.check(t, k)
	return driver.TakeTrace()
}

func (p powers) checkResults(t testing.TB, k *mult.Kernel, g *batch.Group) {
	t.Helper()
	moduli := p.moduli(k)
	right := make([]bool, g.Count)
	require.NoError(t, parallel.For(context.Background(), g.Count, 1, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			got := new(big.Int).SetBytes(g.Job.Out.Data[i*k.Width():][:k.Width()])
			right[i] = got.Cmp(new(big.Int).Exp(p.x[i], p.y[i%len(p.y)], moduli[i%len(moduli)])) == 0
		}
	}))
	for i := range right {
		if !assert.True(t, right[i], "item %d of %d, %v", i, g.Count, p.op) {
			return
		}
	}
}
