package montgomery_test

import (
	"cmp"
	"context"
	"crypto/aes"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/aesgpu"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// calling returns the work that runs some rows of [operations] once each.
func calling(prepares ...func(*testing.T, *montgomery.Engine) call) func(*testing.T, familyRig) {
	return func(t *testing.T, r familyRig) {
		for _, prepare := range prepares {
			require.NoError(t, prepare(t, r.engine)(t.Context()))
		}
	}
}

// bits returns the size in the name of the rig's module.
func (r familyRig) bits(t *testing.T) int {
	bits, err := strconv.Atoi(strings.Split(r.name, "-")[1])
	require.NoError(t, err)
	return bits
}

func multiplierNamed(name string) *kernels.Kernel {
	return kernels.All[slices.IndexFunc(kernels.All, func(k *kernels.Kernel) bool { return k.Name == name })]
}

// onMultiplier raises one item more than the smallest block holds, to public exponents and to secret ones if the kernel takes those.
func onMultiplier(t *testing.T, r familyRig) {
	k := multiplierNamed(r.name)
	count, width := cmp.Or(k.ItemStep, k.Items)+1, k.Bits/8
	o := operands{x: noise(1, count, width), y: noise(2, count, 1), m: odd(noise(3, count, width))}
	for i := range count {
		o.y.Data[i] = 4 | o.y.Data[i]&3
		o.m.At(i)[0] |= 0x80
	}
	if k.Folded {
		o.m.Data = o.m.At(0)
	}
	if k.Square {
		o.m = odd(filled(0xe7, 1, width/2))
		checkSecretSquare(t, r.engine, o)
		root := new(big.Int).SetBytes(o.m.Data)
		o.m = pack([]*big.Int{root.Mul(root, root)}, width)
	}
	o.check(t, r.engine, batch.ModExp, batch.Public{})

	if k.Square || k.Family == kernels.Fine && k.Residues == 0 {
		return
	}
	// Above the sizes that Fine repairs, Tensor hides only one modulus, and a folded kernel takes that.
	if k.Family != kernels.Tensor || k.Folded || k.Bits <= 4096 {
		o.check(t, r.engine, batch.ModExpSecret, batch.Public{})
	}
}

// onSecretModuli has three that Tensor's primes divide.
func onSecretModuli(t *testing.T, r familyRig) {
	extremes(3, r.bits(t)/8, 3)[4].check(t, r.engine, batch.ModExpSecret, batch.Public{})
}

// onTiles fills both tiles of a block with secrets, which no kernel on words may take.
func onTiles(t *testing.T, r familyRig) {
	k := multiplierNamed(r.name)
	width := k.Bits / 8
	o := operands{x: noise(1, k.Items, width), y: noise(2, k.Items, 1), m: odd(noise(3, k.Items, width))}
	if k.Square {
		o.m = odd(filled(0xe7, 1, width/2))
		checkSecretSquare(t, r.engine, o)
	} else {
		o.check(t, r.engine, batch.ModExpSecret, batch.Public{})
	}
}

func inTwoBlocks(t *testing.T, r familyRig) {
	newBatch(1, r.bits(t), 2).check(t, r.engine)
	before := len(r.card.launched())
	newBatch(1, r.bits(t), 150).check(t, r.engine)
	require.Equal(t, []launch{{"run", 2}, {"run", 1}}, r.card.launched()[before:], "the halves, and their product")
}

// onTables raises a fixed base to public exponents and to secret ones, and finds short products.
func onTables(t *testing.T, r familyRig) {
	const exponentBits = 8
	ring := newRing(t, r.engine, newBatch(1, r.bits(t), 1).m[0])
	base, y := []*big.Int{ring.Uniform(r.bits(t) - 1)}, ints(0, 1, 0x5a, 0xff)
	table, err := ring.NewTable(t.Context(), montgomery.Ints(base...), exponentBits, 32*int64(ring.Width()))
	require.NoError(t, err)
	for _, exponents := range []montgomery.Numbers{montgomery.Ints(y...), montgomery.Secret(pack(y, exponentBits/8))} {
		step := func(ctx context.Context, z *montgomery.Vector) error { return z.ExpFixed(ctx, table, exponents) }
		require.NoError(t, stepping(ring, ring.each(expMod, base, y), step)(t.Context()))
	}
	var p products
	for range 2 {
		p.add(ring.Generator, 2, ring.m, 2, false)
	}
	p.check(t.Context(), t, r.engine)
}

// longEvenModExp has a power of two, and an exponent, that are long enough for the binomial series.
func longEvenModExp(t *testing.T, e *montgomery.Engine) call {
	b := newBatch(5, 100, 70)
	for _, m := range b.m {
		m.Lsh(m, 140)
	}
	return giving(t, b.want(), func(ctx context.Context) ([]*big.Int, error) { return e.ModExp(ctx, b.x, b.y, b.m) })
}

// onLongGCDs has numbers of one lane, and of two.
func onLongGCDs(t *testing.T, r familyRig) {
	calling(gcd, modInverse, jacobi)(t, r)
	oracle, x := bigref.Big(), newBatch(1, 1100, 1).x
	m := []*big.Int{ones(1279)} // a prime
	divisors, err := r.engine.GCD(t.Context(), x, m)
	require.NoError(t, err)
	requireSame(t, ints(1), divisors)
	inverses, err := r.engine.ModInverse(t.Context(), x, m)
	require.NoError(t, err)
	requireSame(t, []*big.Int{oracle.ModInverse(x[0], m[0])}, inverses)
	symbols, err := r.engine.Jacobi(t.Context(), x, m)
	require.NoError(t, err)
	require.Equal(t, []int{big.Jacobi(x[0], m[0])}, symbols)
}

// onACurve runs one whose second stage finds a small prime, in a number of the module's size.
func onACurve(t *testing.T, r familyRig) {
	p := big.NewInt(1000003)
	n := new(big.Int).Exp(prime127, big.NewInt(int64(r.bits(t)/128-1)), nil)
	found, err := prime.ECM(t.Context(), r.engine, n.Mul(n, p), prime.Curves{B1: 10, B2: 80, Sigma: 4000000305, Count: 1})
	require.NoError(t, err)
	require.Equal(t, 2, found.Stage)
	requireSame(t, []*big.Int{p}, []*big.Int{found.Factor})
}

// underEverySchedule has more tasks than workers.
func underEverySchedule(t *testing.T, r familyRig) {
	k := kernels.Fitting(kernels.Squarings, r.bits(t))
	devices, err := r.driver.Devices()
	require.NoError(t, err)
	backend := gpu.New(r.driver, devices, 0)
	defer func() { assert.NoError(t, backend.Close()) }()

	block := k.Threads / k.Lanes
	steps := make([]int, block+5)
	for i := range steps {
		steps[i] = i % 4
	}
	lengths := sched.Sample(len(steps), slices.Max(steps), func(i int) int { return steps[i] })
	for _, schedule := range sched.All {
		tasks := gpu.NewSquarings(k, steps)
		plan := gpu.SquaringsModel(devices[0], k).Plan(schedule, lengths, len(steps))
		plan.Workers = min(plan.Workers, block)
		_, err := backend.RunSquarings(t.Context(), tasks, plan)
		require.NoError(t, err)
		assert.False(t, slices.ContainsFunc(batch.Indices(len(steps)), tasks.Wrong), schedule)
	}
}

func inEveryAESMode(t *testing.T, r familyRig) {
	const size = 300 * aes.BlockSize // more blocks than a group has threads
	found, err := aesgpu.FindCUDA(r.driver, 0)
	require.NoError(t, err)
	card, err := found.Start(size)
	require.NoError(t, err)
	defer func() { assert.NoError(t, card.Close()) }()

	key, src := noise(1, 1, r.bits(t)/8).Data, noise(2, 1, size).Data
	block, err := aes.NewCipher(key)
	require.NoError(t, err)
	for _, mode := range []aesgpu.Mode{aesgpu.CTR, aesgpu.PlainCTR, aesgpu.EncryptBlocks, aesgpu.DecryptBlocks, aesgpu.DecryptCBC, aesgpu.Seal} {
		newJob := func() *aesgpu.Job {
			return &aesgpu.Job{Mode: mode, Key: key, Dst: make([]byte, size), Src: src, Hash: &aesgpu.Hash{Key: aesgpu.ToWide(key)}}
		}
		got, want := newJob(), newJob()
		_, err := card.Run(t.Context(), got)
		require.NoError(t, err)
		require.NoError(t, want.RunOnHost(t.Context(), block))
		if mode == aesgpu.Seal {
			want.Hash.Add(want.Dst)
		}
		assert.Equal(t, want, got, "mode %d", mode)
	}
}
