package montgomery_test

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// run returns what an algorithm makes of x.
func (r ring) run(x *montgomery.Vector, f scheme.Algorithm) *montgomery.Vector {
	z := r.NewVector()
	require.NoError(r.t, r.Chain(r.t.Context(), func(do *montgomery.Steps) { scheme.Run(do, z, x, f) }))
	return z
}

// checkPaddedHistogram has a column of labels for each way to spread the items over so many groups.
func (r ring) checkPaddedHistogram(items, groups int) {
	random := rand.New(rand.NewPCG(1, 2))
	spreads := []func(item int) int{
		func(int) int { return random.IntN(groups + 1) },
		func(int) int { return groups - 1 },
		func(int) int { return groups },
		// Groups of these sizes waste the most at some level.
		func(item int) int { return min(item, groups) },
		func(item int) int { return min(item/5, groups) },
		func(item int) int { return item / 17 % groups },
		func(item int) int { return item % groups },
		func(item int) int { return item % 2 * groups },
	}
	xs, labels := r.residues(items), make([][]uint32, len(spreads))
	members := make([][]*big.Int, len(spreads)*(groups+1))
	for column, spread := range spreads {
		for item, x := range xs {
			group := spread(item)
			labels[column] = append(labels[column], uint32(group))
			members[column*(groups+1)+group] = append(members[column*(groups+1)+group], x)
		}
	}
	z := r.run(r.public(xs...), func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
		read := func(dst []uint32, column, first int) { copy(dst, labels[column][first:]) }
		return ring.PaddedProductByGroup(ctx, x, resident.Labels{Columns: len(spreads), Count: groups, Read: read})
	})
	r.holds(nil, z, generate(len(spreads)*groups, func(i int) *big.Int { return productMod(members[i+i/groups], r.m) }))
}

func TestPaddedHistograms(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		r := newRing(t, e, prime127)
		for _, c := range [][2]int{{1, 1}, {3, 20}, {70, 2}, {70, 15}, {hard.many, 3}} {
			r.checkPaddedHistogram(c[0], c[1])
		}
	})
}

// The largest have more groups than the card sorts.
func TestLargePaddedHistogramsOnGPU(t *testing.T) {
	needGPU(t)
	r := newRing(t, openOn(t, device.CUDA{}, onCUDA(montgomery.Auto)), prime127)
	for _, groups := range []int{2, 256, 1<<15 - 1, 1 << 15} {
		r.checkPaddedHistogram(100_000, groups)
	}
}

func TestTensorMultipliesThePiecesOfAHistogram(t *testing.T) {
	check := func(t *testing.T, driver device.Driver, bits, items, groups int) {
		e := record(t, driver, onCUDA(montgomery.Tensor))
		r := newRing(t, e.Engine, hardModulus(bits))
		r.checkPaddedHistogram(1, 1) // the self-test launches the kernel too
		e.onTensor(t, bits, func() { r.checkPaddedHistogram(items, groups) })
	}
	for _, bits := range []int{512, 1024, 1536, 2048, 3072, 4096, 6144, 8192} {
		t.Run(fmt.Sprint("gpu/", bits), func(t *testing.T) {
			needHopper(t)
			t.Parallel()
			check(t, device.CUDA{}, bits, 12_000, 9)
		})
	}
	t.Run("emulator", func(t *testing.T) {
		t.Parallel()
		check(t, emulator.New(t, emulator.Hopper()), 512, 21, 2)
	})
}

func TestTensorsTablesAreRefusedIfTheyMisreadAnIndex(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string {
		return strings.Replace(text, "fixedWindow : digit;", "fixedWindow : digit / 2;", 1)
	}
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Tensor)), prime127)
	table, err := r.NewTable(t.Context(), montgomery.Ints(ints(2)...), 4, 0)
	require.NoError(t, err)
	require.ErrorIs(t, r.NewVector().ExpFixed(t.Context(), table, montgomery.Ints(ints(1)...)), montgomery.ErrSelfTest)
}

// traceNames returns the kernels of the launches so far, as one text.
func traceNames(driver *emulator.Driver) string { return strings.Join(driver.TakeTrace(), " ") }

func TestTheCardSortsAPaddedMatrix(t *testing.T) {
	const columns, bits, precision = 300, 16, 3
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	r, random := newRing(t, openOn(t, driver, onCUDA(montgomery.Coarse)), prime127), rand.New(rand.NewPCG(1, 2))
	xs := generate(2*columns, func(int) *big.Int { return r.Uniform(126) })
	ys := generate(columns, func(int) *big.Int { return big.NewInt((random.Int64N(15) - 7) << random.IntN(bits-precision+1)) })
	y := resident.Matrix{Rows: 1, Columns: columns, Bits: bits, Signed: true, Precision: precision}
	y.NewReader = func() resident.MatrixReader {
		return func(magnitude []byte, _, column int) uint8 {
			ys[column].FillBytes(magnitude)
			return uint8(max(0, -ys[column].Sign()))
		}
	}
	x := r.public(xs...)
	driver.TakeTrace()
	z := r.run(x, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
		return ring.PaddedMultiExp(ctx, x, y, 2)
	})
	require.Contains(t, traceNames(driver), "scatter")
	r.holds(nil, z, slices.Concat(r.rowProducts(xs[:columns], ys, 1), r.rowProducts(xs[columns:], ys, 1)))
}

func TestShortNumbersAreWidenedOnTheCard(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Coarse)), ones(1024))
	xs := generate(600, func(int) *big.Int { return r.Uniform(72) })
	driver.TakeTrace()
	z := r.vector(montgomery.Secret(pack(xs, 9)))
	require.Contains(t, traceNames(driver), "widen")
	r.holds(nil, z, xs)
}

func TestASortThatMisplacesEntriesIsNotUsed(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string { return strings.Replace(text, "sum += own;", "sum = own;", 1) }
	_, err := openOn(t, driver, onCUDA(montgomery.Coarse)).NewModulus(t.Context(), prime127)
	require.ErrorIs(t, err, montgomery.ErrSelfTest)
}

// onLists launches every function of their module.
func onLists(t *testing.T, e familyRig) {
	r := newRing(t, e.engine, allOnes)
	r.checkPaddedHistogram(30, 2)
	xs := generate(3000, func(int) *big.Int { return r.Uniform(8) })
	r.holds(nil, r.vector(montgomery.Public(pack(xs, 1))), xs)
}
