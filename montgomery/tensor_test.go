package montgomery_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

// tensorCase is an engine that is forced to Tensor, with a size of modulus and of batch to try on it.
type tensorCase struct {
	engine   *montgomery.Engine
	recorder *launches.Recorder
	bits     int
	// count fills more than a block, and on a GPU more than the smallest block on every multiprocessor.
	count, expBits int
}

// onHopper runs a test at one size on the emulator, and at several on a GPU that has wgmma.
func onHopper(t *testing.T, emulated int, onGPU []int, test func(*testing.T, tensorCase)) {
	run := func(t *testing.T, driver device.Driver, bits, count, expBits int) {
		recorder := launches.Record(driver)
		test(t, tensorCase{openOn(t, recorder, onCUDA(montgomery.Tensor)), recorder, bits, count, expBits})
	}
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		t.Parallel()
		run(t, emulator.New(t, emulator.Hopper()), emulated, 35, 5)
	})
	for _, bits := range onGPU {
		t.Run(fmt.Sprint("GPU/", bits), func(t *testing.T) {
			devices, err := device.Find(device.CUDA{}, nil)
			need.Or(t, "gpu", err)
			if devices[0].Capability() != 90 {
				t.Skip("these kernels need capability 9.0")
			}
			t.Parallel()
			run(t, device.CUDA{}, bits, 64*devices[0].Multiprocessors+1, 7)
		})
	}
}

func (c tensorCase) requireRan(t *testing.T, variant string) {
	t.Helper()
	ran := c.recorder.Take()
	for i, name := range ran {
		ran[i] = strings.TrimSuffix(name, "-narrow")
	}
	require.Contains(t, ran, fmt.Sprintf("tensor-%d-%s", c.bits, variant))
}

// hardModuli returns odd numbers of up to so many bits: a random one, all ones, the shortest
// that is past three quarters of them, and a multiple of as many of Tensor's primes as fit.
func hardModuli(bits int) []*big.Int {
	ones := new(big.Int).SetBytes(filled(0xff, 1, bits/8).Data)
	short := new(big.Int).SetBit(big.NewInt(1), bits*3/4, 1)
	return []*big.Int{newBatch(1, bits, 1).m[0], ones, short, new(big.Int).SetBytes(tensorMultiple(bits / 8).Data)}
}

// hardBatch returns powers modulo m, of random bases and of those near 0, near m, near a factor of m, and at the limit of the size.
func (c tensorCase) hardBatch(count int, m, factor *big.Int) testBatch {
	b := newBatch(count, c.bits, c.expBits)
	b.m = []*big.Int{m}
	copy(b.x, []*big.Int{
		big.NewInt(0), big.NewInt(1), big.NewInt(-1), m, factor, new(big.Int).Add(factor, big.NewInt(1)),
		new(big.Int).SetBytes(filled(0xff, 1, c.bits/8).Data),
	})
	b.y[7], b.y[8] = big.NewInt(0), big.NewInt(1)
	return b
}

// counts returns the size of the batch for each of the hard moduli. Only the first is large.
func (c tensorCase) counts() []int { return []int{c.count, 9, 9, 9} }

var squareSizes = []int{2048, 3072, 4096, 6144, 8192}

func TestTensorFindsASquareModulus(t *testing.T) {
	onHopper(t, 2048, squareSizes, func(t *testing.T, c tensorCase) {
		for i, n := range hardModuli(c.bits / 2) {
			c.hardBatch(c.counts()[i], new(big.Int).Mul(n, n), n).check(t, c.engine)
			c.requireRan(t, "square")
		}
		plan, err := c.engine.Plan(montgomery.Shape{Count: 9, ModulusBits: c.bits, ExponentBits: 9, OneModulus: true, SquareModulus: true})
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("tensor-%d-square", c.bits), plan.Kernel)
	})
}

func TestTensorStreamsTheMatricesOfALargeModulus(t *testing.T) {
	onHopper(t, 3072, []int{3072, 4096, 6144, 8192}, func(t *testing.T, c tensorCase) {
		for i, m := range hardModuli(c.bits) {
			if i == 2 {
				m.SetBit(m, c.bits*7/8, 1) // past the size below
			}
			b := c.hardBatch(c.counts()[i], m, m)
			b.check(t, c.engine)
			c.requireRan(t, "folded")

			products, err := c.engine.ModMul(t.Context(), b.x[:9], b.x[6:7], b.m)
			require.NoError(t, err)
			for k, got := range products {
				want := new(big.Int).Mul(b.x[k], b.x[6])
				require.Zero(t, want.Mod(want, m).Cmp(got), "product %d", k)
			}
		}
	})
}

func TestEqualModuliGetFoldedMatrices(t *testing.T) {
	onHopper(t, 512, []int{2048}, func(t *testing.T, c tensorCase) {
		b := newBatch(9, c.bits, c.expBits)
		b.m = slices.Repeat(b.m[:1], len(b.x))
		b.check(t, c.engine)
		c.requireRan(t, "folded")
	})
}

func TestVectorsOfASquareModulusUsePairs(t *testing.T) {
	onHopper(t, 2048, []int{4096}, func(t *testing.T, c tensorCase) {
		n := hardModuli(c.bits / 2)[0]
		b := c.hardBatch(9, new(big.Int).Mul(n, n), n)
		modulus, err := c.engine.NewModulus(t.Context(), b.m[0])
		require.NoError(t, err)
		defer modulus.Close()
		z := modulus.NewVector()
		require.NoError(t, z.Set(t.Context(), montgomery.Ints(b.x...)))
		require.NoError(t, z.Exp(t.Context(), z, montgomery.Ints(b.y...)))
		got, err := z.Ints(t.Context())
		require.NoError(t, err)
		requireSame(t, b.want(), got)
		c.requireRan(t, "square")
	})
}

// checkSecretSquare raises secret bases to secret exponents, modulo the square of a secret root.
func checkSecretSquare(t *testing.T, e *montgomery.Engine, o operands) {
	t.Helper()
	column := func(p montgomery.Packed) batch.Column { return batch.Column{Data: p.Data, Width: p.Width} }
	root := new(big.Int).SetBytes(o.m.Data)
	m, width := new(big.Int).Mul(root, root), 2*o.m.Width
	dst := filled(0, o.x.Len(), width)
	job := &batch.Job{Op: batch.ModExpSecret, X: column(o.x), Y: column(o.y), M: batch.Pack(width, m), Root: column(o.m), Out: column(dst)}
	_, err := (*ops.Engine)(e).Run(t.Context(), job)
	require.NoError(t, err)
	for i := range dst.Len() {
		want := new(big.Int).Exp(new(big.Int).SetBytes(o.x.At(i)), new(big.Int).SetBytes(o.y.At(i)), m)
		require.Equal(t, want.FillBytes(make([]byte, width)), dst.At(i), "item %d", i)
	}
}

// secretSquares returns [extremes] for moduli of so many bits, with roots in their place.
func secretSquares(count, bits int) []operands {
	batches := extremes(count, bits/8, 1)
	for i, o := range extremes(count, bits/16, 1) {
		batches[i].m = o.m
	}
	return batches
}

func TestASecretSquareUsesPairs(t *testing.T) {
	onHopper(t, 2048, squareSizes, func(t *testing.T, c tensorCase) {
		for _, o := range secretSquares(35, c.bits) {
			checkSecretSquare(t, c.engine, o)
			c.requireRan(t, "square")
		}
	})
}

func TestTraceOfPairsDependsOnWidthsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	e, batches := openOn(t, driver, onCUDA(montgomery.Tensor)), secretSquares(3, 2048)
	trace := func(o operands) []string {
		checkSecretSquare(t, e, o)
		return driver.TakeTrace()
	}
	trace(batches[0]) // with the self-test
	want := trace(batches[0])
	require.NotEmpty(t, want)
	for i, o := range batches[1:] {
		require.Equal(t, want, trace(o), "batch %d", i+1)
	}
}
