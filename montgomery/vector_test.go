package montgomery_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// effort is how hard a back end is tried: the lengths of moduli and exponents, the items of a
// vector, and how many are more than it runs at once.
type effort struct {
	sizes                []int
	expBits, items, many int
}

// onEveryBackend runs a test on the CPU, the emulator and the GPU.
func onEveryBackend(t *testing.T, test func(*testing.T, *montgomery.Engine, effort)) {
	run := func(name string, full, short effort, open func(*testing.T) *montgomery.Engine) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if testing.Short() {
				full = short
			}
			test(t, open(t), full)
		})
	}
	run("cpu", effort{[]int{1, 5, 64, 65, 521, 2048}, 150, 37, 3000}, effort{[]int{1, 130}, 70, 11, 100}, func(t *testing.T) *montgomery.Engine {
		return openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU})
	})
	run("emulator", effort{[]int{1, 130, 256}, 35, 11, 90}, effort{[]int{256}, 9, 5, 20}, func(t *testing.T) *montgomery.Engine {
		return openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Warp))
	})
	sizes := []int{1, 130, 256, 512, 1000, 1536, 2048, 3072, 4096, 6144, 8192}
	run("gpu", effort{sizes, 70, 37, 40_000}, effort{[]int{256, 4096}, 9, 5, 20}, func(t *testing.T) *montgomery.Engine {
		needGPU(t)
		return openOn(t, device.CUDA{}, onCUDA(montgomery.Warp))
	})
}

// ring holds vectors of one modulus against math/big, where nil is a failed item.
type ring struct {
	*montgomery.Modulus
	*bigref.Generator
	t *testing.T
	m *big.Int
}

func newRing(t *testing.T, e *montgomery.Engine, m *big.Int) ring {
	t.Helper()
	prepared, err := e.NewModulus(t.Context(), m)
	require.NoError(t, err)
	t.Cleanup(func() { runtime.KeepAlive(prepared) })
	return ring{prepared, bigref.NewGenerator(uint64(m.BitLen())), t, m}
}

// NewVector returns one that lasts as long as the test. If the collector freed it, later vectors would move, and their traces differ.
func (r ring) NewVector() *montgomery.Vector {
	v := r.Modulus.NewVector()
	r.t.Cleanup(func() { runtime.KeepAlive(v) })
	return v
}

func hardModulus(bits int) *big.Int { return bigref.NewGenerator(uint64(bits)).Modulus(bits) }

// prime127 is 2^127 - 1.
var prime127 = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 127), big.NewInt(1))

func generate(n int, f func(i int) *big.Int) []*big.Int {
	numbers := make([]*big.Int, n)
	for i := range numbers {
		numbers[i] = f(i)
	}
	return numbers
}

func (r ring) residues(n int) []*big.Int {
	return generate(n, func(int) *big.Int { return r.Residue(r.m) })
}

// exponents has lengths of up to so many bits, in several classes.
func (r ring) exponents(n, bits int) []*big.Int {
	return generate(n, func(i int) *big.Int { return r.Hard([]int{bits, 0, bits, 1, bits / 2, bits - 1}[i%6]) })
}

func (r ring) vector(x montgomery.Numbers) *montgomery.Vector {
	r.t.Helper()
	v := r.NewVector()
	require.NoError(r.t, v.Set(r.t.Context(), x))
	return v
}

func (r ring) public(x ...*big.Int) *montgomery.Vector { return r.vector(montgomery.Ints(x...)) }
func (r ring) secret(x ...*big.Int) *montgomery.Vector {
	return r.vector(montgomery.Secret(pack(x, r.Width())))
}

func (r ring) each(f bigref.Func, x, y []*big.Int) []*big.Int {
	want, err := f.Batch(r.t.Context(), x, y, []*big.Int{r.m})
	require.NoError(r.t, err)
	return want
}

func failedItems(t *testing.T, err error) (items []int) {
	t.Helper()
	if err == nil {
		return nil
	}
	failed, ok := errors.AsType[*montgomery.BatchError](err)
	require.True(t, ok, "%v", err)
	for _, item := range failed.Items {
		items = append(items, item.Index)
	}
	return items
}

func nilItems(numbers []*big.Int) (items []int) {
	for i, n := range numbers {
		if n == nil {
			items = append(items, i)
		}
	}
	return items
}

// holds checks a step's error, and then its result in every form that it can be read in.
func (r ring) holds(stepErr error, z *montgomery.Vector, want []*big.Int) {
	t := r.t
	t.Helper()
	require.NoError(t, stepErr)
	require.Equal(t, len(want), z.Len())
	require.Equal(t, nilItems(want), failedItems(t, z.Err()))

	dst := filled(0xa5, len(want), r.Width()+1)
	require.Equal(t, nilItems(want), failedItems(t, z.Bytes(t.Context(), dst)))
	zeroed := generate(len(want), func(i int) *big.Int { return cmp.Or(want[i], new(big.Int)) })
	requireSame(t, zeroed, generate(len(want), func(i int) *big.Int { return new(big.Int).SetBytes(dst.At(i)) }))

	got, err := z.Ints(t.Context())
	if z.IsSecret() {
		require.ErrorIs(t, err, montgomery.ErrSecret)
		return
	}
	require.Equal(t, nilItems(want), failedItems(t, err))
	requireSame(t, want, got)
}

func reducing(op func(z, x, y *big.Int) *big.Int) bigref.Func {
	return func(x, y, m *big.Int) *big.Int {
		if x == nil || y == nil {
			return nil
		}
		z := op(new(big.Int), x, y)
		return z.Mod(z, m)
	}
}

var (
	mulMod, addMod, subMod = reducing((*big.Int).Mul), reducing((*big.Int).Add), reducing((*big.Int).Sub)
	expMod                 = bigref.Best().ModExp
)

func productMod(x []*big.Int, m *big.Int) *big.Int {
	product := new(big.Int).Mod(big.NewInt(1), m)
	for _, factor := range x {
		product = mulMod(product, factor, m)
	}
	return product
}

func (r ring) checkArithmetic(n int) {
	ctx, z := r.t.Context(), r.NewVector()
	xs, ys := r.residues(n), r.residues(n)
	x, y, first := r.public(xs...), r.public(ys...), r.public(ys[0])
	for _, c := range []struct {
		step func(z, x, y *montgomery.Vector) error
		want bigref.Func
	}{
		{func(z, x, y *montgomery.Vector) error { return z.Mul(ctx, x, y) }, mulMod},
		{func(z, x, y *montgomery.Vector) error { return z.Add(ctx, x, y) }, addMod},
		{func(z, x, y *montgomery.Vector) error { return z.Sub(ctx, x, y) }, subMod},
	} {
		r.holds(c.step(z, x, y), z, r.each(c.want, xs, ys))
		r.holds(c.step(z, first, x), z, r.each(c.want, ys[:1], xs))
		r.holds(c.step(z, x, x), z, r.each(c.want, xs, xs))
		r.holds(c.step(z, z, r.secret(ys[0])), z, r.each(c.want, r.each(c.want, xs, xs), ys[:1]))
		require.True(r.t, z.IsSecret())
	}
	r.holds(z.Square(ctx, x), z, r.each(mulMod, xs, xs))
	require.False(r.t, z.IsSecret())
	r.holds(z.Product(ctx, y), z, []*big.Int{productMod(ys, r.m)})
	r.holds(z.Gather(ctx, x, []int{n - 1, 0, 0}), z, []*big.Int{xs[n-1], xs[0], xs[0]})
	r.holds(z.Inverse(ctx, x), z, r.each(expMod, xs, ints(-1)))
	r.holds(nil, x, xs)

	others := generate(n, func(i int) *big.Int {
		return addMod(xs[i], new(big.Int).Lsh(big.NewInt(int64(i%2)), uint(i*r.m.BitLen()/n)), r.m)
	})
	equal, err := x.Equal(ctx, r.secret(others...))
	require.NoError(r.t, err)
	for i := range xs {
		require.Equal(r.t, xs[i].Cmp(others[i]) == 0, equal[i], "item %d", i)
	}
}

func (r ring) checkLoading() {
	wild := []*big.Int{r.Unreduced(r.m), new(big.Int).Neg(r.Unreduced(r.m)), r.m, nil, big.NewInt(-1), r.Hard(3*r.m.BitLen() + 600)}
	r.holds(nil, r.public(wild...), r.each(mulMod, wild, ints(1)))
	for _, width := range []int{1, r.Width(), 2*r.Width() + 70} {
		p := noise(1, 3, width)
		want := generate(3, func(i int) *big.Int { return mulMod(new(big.Int).SetBytes(p.At(i)), big.NewInt(1), r.m) })
		r.holds(nil, r.vector(montgomery.Public(p)), want)
		r.holds(nil, r.vector(montgomery.Secret(p)), want)
	}
}

func (r ring) checkPowers(n, bits int) {
	ctx, z := r.t.Context(), r.NewVector()
	xs, ys := r.residues(n), r.exponents(n, bits)
	signed := generate(n, func(i int) *big.Int { return new(big.Int).Mul(ys[i], big.NewInt(int64(1-i%3%2*2))) })
	signed[2] = nil
	secretYs := montgomery.Secret(pack(ys, (bits+7)/8))
	r.holds(z.Exp(ctx, r.public(xs...), montgomery.Ints(signed...)), z, r.each(expMod, xs, signed))
	r.holds(z.Exp(ctx, r.public(xs...), montgomery.Ints(big.NewInt(-3))), z, r.each(expMod, xs, ints(-3)))
	r.holds(z.Exp(ctx, r.secret(xs...), montgomery.Ints(ys...)), z, r.each(expMod, xs, ys))
	require.True(r.t, z.IsSecret())
	r.holds(z.Exp(ctx, r.public(xs[0]), secretYs), z, r.each(expMod, xs[:1], ys))
	require.True(r.t, z.IsSecret())
}

// checkTable gives the table room for so many numbers.
func (r ring) checkTable(n, bits, numbers int) {
	ctx, z, base := r.t.Context(), r.NewVector(), []*big.Int{r.Uniform(r.m.BitLen())}
	table, err := r.NewTable(ctx, montgomery.Ints(base...), bits, int64(numbers*max(32, 2*r.Width())))
	require.NoError(r.t, err)
	ys := append(r.exponents(n, bits), r.Hard(bits+1), r.Hard(bits+70))
	want := append(r.each(expMod, base, ys[:n]), nil, nil)
	r.holds(z.ExpFixed(ctx, table, montgomery.Secret(pack(ys, bits/8+10))), z, want)
	require.True(r.t, z.IsSecret())
	require.ErrorIs(r.t, z.Err(), montgomery.ErrTooLarge)
	r.holds(z.ExpFixed(ctx, table, montgomery.Public(pack(ys, bits/8+10))), z, want)
	require.False(r.t, z.IsSecret())
	require.ErrorIs(r.t, z.Err(), montgomery.ErrTooLarge)
	ys[0].Neg(ys[0])
	r.holds(z.ExpFixed(ctx, table, montgomery.Ints(ys[:n]...)), z, r.each(expMod, base, ys[:n]))
}

func TestVectorsAgainstMathBig(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		for _, bits := range hard.sizes {
			t.Run(fmt.Sprint(bits), func(t *testing.T) {
				r := newRing(t, e, hardModulus(bits))
				r.checkLoading()
				r.checkArithmetic(hard.items)
				r.checkPowers(hard.items, hard.expBits)
				r.checkTable(hard.items, hard.expBits, 3*hard.expBits)
				require.NoError(t, r.Close())
			})
		}
	})
}

func TestTablesOfEveryWindow(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		r := newRing(t, e, hardModulus(256))
		for _, window := range []int{2, 3, 4, 6, 8, 12} {
			if bits := min(hard.expBits, 2*window+1); window < 12 || hard.items > 11 {
				r.checkTable(5, bits, (bits+window-1)/window<<window/2+1)
			}
		}
	})
}

func TestLongVectors(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		r := newRing(t, e, prime127)
		n := hard.many + 1
		xs, z := generate(n, func(int) *big.Int { return r.Uniform(126) }), r.NewVector()
		r.holds(z.Product(t.Context(), r.secret(xs...)), z, []*big.Int{productMod(xs, r.m)})
		xs[n/3], xs[n-1] = new(big.Int), new(big.Int)
		r.holds(z.Inverse(t.Context(), r.public(xs...)), z, r.each(expMod, xs, ints(-1)))
		require.ErrorIs(t, z.Err(), montgomery.ErrNoInverse)
	})
}

func TestEmptyVectors(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, prime127), t.Context()
		empty, z := r.public(), r.NewVector()
		r.holds(z.Mul(ctx, empty, r.public(ints(3)...)), z, nil)
		r.holds(z.Inverse(ctx, empty), z, nil)
		r.holds(z.Exp(ctx, empty, montgomery.Ints(big.NewInt(-2))), z, nil)
		r.holds(z.Gather(ctx, empty, nil), z, nil)
		r.holds(z.Product(ctx, empty), z, ints(1))
		r.holds(z.Exp(ctx, z, montgomery.Secret(filled(0, 0, 4))), z, nil)
	})
}

func TestAFailedItemStaysFailed(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, big.NewInt(15)), t.Context()
		one, four := big.NewInt(1), big.NewInt(4)
		x, z := r.public(big.NewInt(2), nil, big.NewInt(3), four), r.NewVector()
		r.holds(x.Inverse(ctx, x), x, []*big.Int{big.NewInt(8), nil, nil, four})
		r.holds(z.Exp(ctx, x, montgomery.Ints(ints(0)...)), z, []*big.Int{one, nil, nil, one})
		r.holds(z.Sub(ctx, z, z), z, []*big.Int{new(big.Int), nil, nil, new(big.Int)})
		r.holds(z.Gather(ctx, x, []int{2, 3, 1}), z, []*big.Int{nil, four, nil})
		var failed *montgomery.BatchError
		require.ErrorAs(t, z.Err(), &failed)
		require.Equal(t, []montgomery.ItemError{{Index: 0, Err: montgomery.ErrNoInverse}, {Index: 2, Err: montgomery.ErrNil}}, failed.Items)

		equal, err := z.Equal(ctx, z)
		require.Equal(t, []bool{false, true, false}, equal)
		require.Equal(t, []int{0, 2}, failedItems(t, err))
		r.holds(z.Product(ctx, x), z, []*big.Int{nil})
		r.holds(z.Mul(ctx, r.public(one, one), z), z, []*big.Int{nil, nil})
	})
}

// A random program shows what single steps cannot: stale memory, and failures or secrecy that are dropped.
func TestRandomPrograms(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		const n = 6
		r, ctx, random := newRing(t, e, new(big.Int).Mul(prime127, big.NewInt(31))), t.Context(), rand.New(rand.NewPCG(1, 2))
		type register struct {
			*montgomery.Vector
			want   []*big.Int
			secret bool
		}
		fresh := func(secret bool) *register {
			want := r.residues(n)
			return &register{map[bool]func(...*big.Int) *montgomery.Vector{false: r.public, true: r.secret}[secret](want...), want, secret}
		}
		registers := []*register{fresh(false), fresh(false), fresh(false)}
		for range 8 * hard.items {
			var err error
			z, x, y := registers[random.IntN(3)], *registers[random.IntN(3)], *registers[random.IntN(3)]
			switch random.IntN(7) {
			case 0:
				require.NoError(t, z.Close())
				*z = *fresh(random.IntN(4) == 0)
			case 1:
				err, z.want, z.secret = z.Mul(ctx, x.Vector, y.Vector), r.each(mulMod, x.want, y.want), x.secret || y.secret
			case 2:
				err, z.want, z.secret = z.Sub(ctx, x.Vector, y.Vector), r.each(subMod, x.want, y.want), x.secret || y.secret
			case 3:
				ys := r.exponents(n, 5)
				err, z.want, z.secret = z.Exp(ctx, x.Vector, montgomery.Ints(ys...)), r.each(expMod, x.want, ys), x.secret
			case 4:
				order := random.Perm(n)
				err, z.want, z.secret = z.Gather(ctx, x.Vector, order), generate(n, func(i int) *big.Int { return x.want[order[i]] }), x.secret
			case 5:
				err = z.Inverse(ctx, x.Vector)
				if x.secret {
					require.ErrorIs(t, err, montgomery.ErrSecret)
					err = nil
				} else {
					z.want, z.secret = r.each(expMod, x.want, ints(-1)), false
				}
			default:
				z.want, z.secret = r.residues(n), false
				err = z.Set(ctx, montgomery.Ints(z.want...))
			}
			r.holds(err, z.Vector, z.want)
			require.Equal(t, z.secret, z.IsSecret())
		}
	})
}
