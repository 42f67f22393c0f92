package montgomery_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

func TestProductByGroup(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		r, random := newRing(t, e, prime127), rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{0, 1, hard.many} {
			xs := r.residues(n)
			if n > 1 {
				xs[n/2] = nil
			}
			// The last group of each column stays empty.
			g := montgomery.Groups{Columns: 3, Count: 5}
			members := make([][]*big.Int, g.Columns*g.Count)
			for k := range n * g.Columns {
				label := random.IntN(g.Count) - 1
				g.Labels = append(g.Labels, label)
				if label >= 0 {
					group := k%g.Columns*g.Count + label
					members[group] = append(members[group], xs[k/g.Columns])
				}
			}
			z := r.public(xs...)
			r.holds(z.ProductByGroup(t.Context(), z, g), z, generate(len(members), func(i int) *big.Int { return productMod(members[i], r.m) }))
		}
		z := r.secret(ints(2, 3, 5)...)
		r.holds(z.ProductByGroup(t.Context(), z, montgomery.Groups{Labels: []int{1, 0, 1}, Count: 2}), z, ints(3, 10))
		require.True(t, z.IsSecret())
	})
}

func TestProductByGroupOfManyLabels(t *testing.T) {
	const n, columns = 50_000, 3
	r := newRing(t, openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU}), big.NewInt(1_000_003))
	g, random := montgomery.Groups{Columns: columns, Count: 2}, rand.New(rand.NewPCG(1, 2))
	xs, want := make([]int64, n), slices.Repeat([]int64{1}, 2*columns)
	for i := range xs {
		xs[i] = int64(i + 1)
		for column := range columns {
			label := random.IntN(2)
			g.Labels = append(g.Labels, label)
			want[2*column+label] = want[2*column+label] * xs[i] % r.m.Int64()
		}
	}
	x, z := r.vector(montgomery.Integers(xs...)), r.NewVector()
	r.holds(z.ProductByGroup(t.Context(), x, g), z, ints(want...))
	g.Labels[100_000] = 2
	require.ErrorContains(t, z.ProductByGroup(t.Context(), x, g), "label 100000 is 2")
}

func TestRunningProduct(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r := newRing(t, e, prime127)
		xs, z := r.residues(42), r.NewVector()
		xs[37], xs[39] = nil, nil
		for _, length := range []int{1, 2, 3, 7, 14, 42} {
			want := generate(len(xs), func(i int) *big.Int { return productMod(xs[i-i%length:i+1], r.m) })
			r.holds(z.RunningProduct(t.Context(), r.public(xs...), length%42), z, want)
		}
		r.holds(z.RunningProduct(t.Context(), r.public(), 0), z, nil)
		r.holds(z.RunningProduct(t.Context(), r.secret(ints(2, 3, 5)...), 0), z, ints(2, 6, 30))
		require.True(t, z.IsSecret())
	})
}

func (r ring) rowProducts(xs, ys []*big.Int, rows int) []*big.Int {
	return generate(rows, func(row int) *big.Int {
		return productMod(r.each(expMod, xs, ys[row*len(xs):][:len(xs)]), r.m)
	})
}

func TestMultiExpOfAVector(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		r, random := newRing(t, e, prime127), rand.New(rand.NewPCG(1, 2))
		z := r.NewVector()
		for _, shape := range [][2]int{{1, 1}, {2, hard.many}, {hard.many / 2, 3}, {0, 3}, {3, 0}} {
			rows, xs := shape[0], generate(shape[1], func(int) *big.Int { return r.Uniform(126) })
			small := make([]int16, rows*len(xs))
			for i := range small {
				small[i] = int16(random.Uint32())
			}
			ys := generate(len(small), func(i int) *big.Int { return big.NewInt(int64(small[i])) })
			r.holds(z.MultiExp(t.Context(), r.public(xs...), montgomery.Integers(small...), rows), z, r.rowProducts(xs, ys, rows))
		}

		xs, ys := r.residues(5), r.exponents(15, hard.expBits)
		r.holds(z.MultiExp(t.Context(), r.secret(xs...), montgomery.Public(pack(ys, hard.expBits/8+2)), 3), z, r.rowProducts(xs, ys, 3))
		require.True(t, z.IsSecret())

		// 0 has no inverse, which only the second row needs.
		ys = append(ints(2, -1, -1, 1, 0, 3, 1), nil)
		r.holds(z.MultiExp(t.Context(), r.public(ints(0, 2)...), montgomery.Ints(ys...), 4), z, []*big.Int{new(big.Int), nil, big.NewInt(8), nil})
		r.holds(z.MultiExp(t.Context(), r.public(nil, big.NewInt(2)), montgomery.Integers(0, 1), 1), z, []*big.Int{nil})
	})
}

func TestJoinAndReveal(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, prime127), t.Context()
		xs, ys := append(r.residues(3), nil), r.residues(2)
		z := r.public(xs...)
		r.holds(z.Join(ctx, r.secret(ys...), z, r.public(), z), z, slices.Concat(ys, xs, xs))
		require.True(t, z.IsSecret())
		r.holds(z.Reveal(ctx, z), z, slices.Concat(ys, xs, xs))
		require.False(t, z.IsSecret())
		r.holds(z.Reveal(ctx, r.secret(ys...)), z, ys)
		require.False(t, z.IsSecret())
		r.holds(z.Join(ctx), z, nil)
	})
}

func TestSetInRange(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, big.NewInt(257)), t.Context()
		z, given := r.NewVector(), ints(0, 256, 257, 258, 1<<40)
		want := append(ints(0, 256), nil, nil, nil)
		for _, x := range []montgomery.Numbers{
			montgomery.Ints(given...), montgomery.Public(pack(given, 6)), montgomery.Secret(pack(given, 70)), montgomery.Integers(0, 256, 257, -1, -257),
		} {
			r.holds(z.SetInRange(ctx, x), z, want)
			require.ErrorIs(t, z.Err(), montgomery.ErrOutOfRange)
		}
		r.holds(z.SetInRange(ctx, montgomery.Ints(nil, big.NewInt(-1), big.NewInt(5))), z, []*big.Int{nil, nil, big.NewInt(5)})
		r.holds(z.SetInRange(ctx, montgomery.Public(filled(0xff, 1, 1))), z, ints(255))
	})
}

func TestMachineIntegersKeepTheirSigns(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, prime127), t.Context()
		values := []int64{math.MinInt64, -1, 0, 5, math.MaxInt64}
		r.holds(nil, r.vector(montgomery.Integers(values...)), r.each(mulMod, ints(values...), ints(1)))
		r.holds(nil, r.vector(montgomery.Integers[uint64](math.MaxUint64)), []*big.Int{new(big.Int).SetUint64(math.MaxUint64)})

		z, small := r.NewVector(), montgomery.Integers[int8](-128, -1, 0, 127)
		r.holds(z.Exp(ctx, r.public(ints(3)...), small), z, r.each(expMod, ints(3), ints(-128, -1, 0, 127)))
		r.holds(z.Exp(ctx, r.public(ints(3, 4)...), montgomery.Integers(-2)), z, r.each(expMod, ints(3, 4), ints(-2)))
		table, err := r.NewTable(ctx, montgomery.Integers(-3), 8, 4096)
		require.NoError(t, err)
		r.holds(z.ExpFixed(ctx, table, small), z, r.each(expMod, r.each(mulMod, ints(-3), ints(1)), ints(-128, -1, 0, 127)))
	})
}

func TestGroupedStepsRefuseBadCalls(t *testing.T) {
	e := openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU, MaxExponentBits: 8})
	r, ctx := newRing(t, e, prime127), t.Context()
	z := r.public(ints(2, 3)...)
	grouping := func(columns, count int, labels ...int) error {
		return z.ProductByGroup(ctx, z, montgomery.Groups{Labels: labels, Columns: columns, Count: count})
	}
	for want, errs := range map[error][]error{
		montgomery.ErrInvalid: {
			grouping(1, 2, 0), grouping(1, 2, 0, 2), grouping(1, 2, 0, -2), grouping(-1, 2), grouping(1, -1, -1, -1),
			z.RunningProduct(ctx, z, 3), z.RunningProduct(ctx, z, -1), z.Join(ctx, z, nil),
			z.MultiExp(ctx, z, montgomery.Integers(1, 2, 3), 1), z.MultiExp(ctx, r.public(), montgomery.Ints(), -1),
		},
		montgomery.ErrTooLarge: {grouping(2, math.MaxInt, 0, 0, 0, 0), z.MultiExp(ctx, r.public(), montgomery.Ints(), math.MaxInt)},
		montgomery.ErrSecret: {
			z.MultiExp(ctx, z, montgomery.Secret(filled(1, 2, 1)), 1), z.MultiExp(ctx, r.secret(ints(2)...), montgomery.Integers(-1), 1),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, "call %d", i)
		}
	}
	r.holds(z.MultiExp(ctx, z, montgomery.Integers(-256, 1, 2, 1), 2), z, []*big.Int{nil, big.NewInt(12)})
	require.ErrorIs(t, z.Err(), montgomery.ErrTooLarge)
}
