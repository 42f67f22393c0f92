package cpu

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

var opNames = map[batch.Op]string{batch.ModExp: "exp", batch.ModMul: "mul", batch.ModExpSecret: "secret"}

// A serving is a kernel with an operation that it serves.
type serving struct {
	name      string
	needs     Multiplier
	algorithm *algorithm
	op        batch.Op
}

var servings = func() (all []serving) {
	add := func(name string, needs Multiplier, a *algorithm, ops ...batch.Op) {
		for _, op := range ops {
			all = append(all, serving{name + "/" + opNames[op], needs, a, op})
		}
	}
	add("big", Portable, mathBig, batch.ModMul, batch.ModExp)
	add("division", Portable, longDivision, batch.ModMul, batch.ModExp)
	add("words", Portable, portableMont, batch.ModExp, batch.ModExpSecret)
	add("avx2", AVX2, avx2Algorithms.coarse, batch.ModMul, batch.ModExp, batch.ModExpSecret)
	add("avx2-pairs", AVX2, avx2Algorithms.pairs, batch.ModExp, batch.ModExpSecret)
	add("ifma", IFMA, ifmaAlgorithms.coarse, batch.ModMul, batch.ModExp, batch.ModExpSecret)
	add("ifma-pairs", IFMA, ifmaAlgorithms.pairs, batch.ModExp, batch.ModExpSecret)
	add("avx2-fine", AVX2, avx2Algorithms.fine, batch.ModMul, batch.ModExp, batch.ModExpSecret)
	add("ifma-fine", IFMA, ifmaAlgorithms.fine, batch.ModMul, batch.ModExp, batch.ModExpSecret)
	return all
}()

// need returns the multiplier's back end, or skips a test that the processor cannot run.
func (m Multiplier) need(t testing.TB) *Backend {
	b, err := m.backend()
	need.Or(t, string(m), err)
	return b
}

// group is groupOf for a kernel. Pairs get one modulus, the square of the first one's upper half.
func (a *algorithm) group(op batch.Op, x, y, m []*big.Int) *batch.Group {
	if a != avx2Algorithms.pairs && a != ifmaAlgorithms.pairs {
		return groupOf(op, x, y, m)
	}
	root := new(big.Int).Rsh(m[0], uint(m[0].BitLen()+1)/2)
	return squareGroup(op, x, y, root.SetBit(root, 0, 1))
}

func squareGroup(op batch.Op, x, y []*big.Int, root *big.Int) *batch.Group {
	g := groupOf(op, x, y, []*big.Int{new(big.Int).Mul(root, root)})
	g.Job.Root, g.Square = packed([]*big.Int{root}), true
	return g
}

func eachServing(t *testing.T, test func(t *testing.T, a *algorithm, op batch.Op)) {
	for _, s := range servings {
		t.Run(s.name, func(t *testing.T) {
			s.needs.need(t)
			test(t, s.algorithm, s.op)
		})
	}
}

// random returns n odd numbers of exactly the given length.
func random(rng *rand.Rand, n, bits int) []*big.Int {
	all := make([]*big.Int, n)
	for i := range all {
		words := make([]big.Word, batch.Words(bits)+1)
		for w := range words {
			words[w] = big.Word(rng.Uint64())
		}
		x := new(big.Int).SetBits(words)
		all[i] = x.SetBit(x.Rsh(x, uint(x.BitLen()-bits)), 0, 1)
	}
	return all
}

// varied returns n numbers of up to the given length: random ones, 2^k - 1 and 2^k, long and short.
func varied(rng *rand.Rand, n, bits int) []*big.Int {
	all := random(rng, n, bits)
	for _, x := range all[1:] {
		switch one := big.NewInt(1); rng.IntN(4) {
		case 0:
			x.Sub(x.Lsh(one, uint(bits)), one)
		case 1:
			x.Lsh(one, uint(bits-1))
		}
		x.Rsh(x, uint([]int{0, 0, rng.IntN(bits), bits - 1, bits}[rng.IntN(5)]))
	}
	return all
}

func packed(numbers []*big.Int) batch.Column {
	c := batch.Column{Width: 1}
	for _, x := range numbers {
		c.Width = max(c.Width, (x.BitLen()+7)/8)
	}
	for _, x := range numbers {
		c.Data = append(c.Data, x.FillBytes(make([]byte, c.Width))...)
	}
	return c
}

// groupOf puts all the items in one group of packed numbers, however their lengths differ.
func groupOf(op batch.Op, x, y, m []*big.Int) *batch.Group {
	job := &batch.Job{Op: op, X: packed(x), Y: packed(y), M: packed(m)}
	job.Out = batch.Column{Data: make([]byte, len(x)*job.M.Width), Width: job.M.Width}
	g := &batch.Group{Job: job, MinModBits: 1, Even: m[0].Bit(0) == 0}
	g.Shape = batch.Shape{Op: op, Count: len(x), ModBits: 8 * job.M.Width, OneModulus: len(m) == 1, OneExponent: len(y) == 1}
	if op != batch.ModMul {
		g.ExpBits = 8 * job.Y.Width
	}
	for i := range x {
		g.Items = append(g.Items, i)
	}
	return g
}

func requireResults(t testing.TB, g *batch.Group) {
	t.Helper()
	access, out := g.Access(), g.Job.Out
	for i := range g.Count {
		x, y, m := access.Ints(i)
		want := new(big.Int)
		if g.Op == batch.ModMul {
			want.Mod(want.Mul(x, y), m)
		} else {
			want.Exp(x, y, m)
		}
		if got := new(big.Int).SetBytes(out.Data[i*out.Width:][:out.Width]); got.Cmp(want) != 0 {
			t.Fatalf("item %d of %+v:\nx %x\ny %x\nm %x\nwant %x\n got %x", i, g.Shape, x, y, m, want, got)
		}
	}
}

// Every lane gets moduli of any length below the group's, and bases narrower and wider than they are.
func TestKernels(t *testing.T) {
	eachServing(t, func(t *testing.T, a *algorithm, op batch.Op) {
		rng := rand.New(rand.NewPCG(1, 1))
		for _, modBits := range []int{8, 56, 64, 72, 192, 256, 264, 416, 512, 520, 832, 1024, 1040, 2048, 2080, 3072, 4096, 8192} {
			for _, moduli := range []int{1, 19} {
				for _, baseBits := range []int{8, modBits, 2*modBits + 8} {
					m, yBits := varied(rng, moduli, modBits), 8+rng.IntN(1+(1<<26)/(modBits*modBits+1<<16))
					for _, m := range m {
						m.SetBit(m, 0, 1)
					}
					if op == batch.ModMul {
						yBits = modBits
					}
					g := a.group(op, varied(rng, 19, baseBits), varied(rng, 19, yBits), m)
					g.Public = batch.Public{Exponent: rng.IntN(3) == 0, Modulus: rng.IntN(3) == 0}
					require.NoError(t, a.offer(g.Shape).run(t.Context(), g))
					requireResults(t, g)
				}
			}
		}
	})
}

// Pairs take any root that fits, however short, and bases that are multiples of it.
func TestPairsAtTheirBounds(t *testing.T) {
	for _, multiplier := range []Multiplier{IFMA, AVX2} {
		t.Run(string(multiplier), func(t *testing.T) {
			pairs, rng := multiplier.need(t).vectors.pairs, rand.New(rand.NewPCG(5, 5))
			for _, rootBits := range []int{8, 32, 64, 128, 256, 576, 1024, 2048, 2368, 3072, batch.MaxModulusBits / 2} {
				for _, root := range varied(rng, 2+4096/rootBits, rootBits) {
					root.SetBit(root, 0, 1)
					square, x := new(big.Int).Mul(root, root), varied(rng, 5, 2*rootBits)
					x = append(x, root, square, new(big.Int).Sub(square, root), new(big.Int).Sub(square, big.NewInt(1)))
					g := squareGroup(batch.ModExpSecret, x, varied(rng, len(x), 8), root)
					g.ModBits = 2 * rootBits
					require.NoError(t, pairs.offer(g.Shape).run(t.Context(), g))
					requireResults(t, g)
				}
			}
		})
	}
}

func TestSteppedPowerAgreesWithExp(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(2, 2)), &bigWorker{ctx: t.Context()}
	x, y, odd := varied(rng, 2000, 1300), varied(rng, 2000, 150), varied(rng, 2000, 1100)
	for i := range x {
		if i%2 == 0 {
			y[i].SetInt64(rng.Int64N(150))
		}
		m := odd[i].Lsh(odd[i].SetBit(odd[i], 0, 1), uint(rng.IntN(140)>>rng.IntN(8)))
		want := new(big.Int).Exp(x[i], y[i], m)
		require.Zero(t, want.Cmp(w.powerInParts(x[i], y[i], m)), "%v^%v mod %v", x[i], y[i], m)
		require.Zero(t, want.Cmp(w.power(x[i], y[i], newFolder(m).reduce)), "%v^%v mod %v", x[i], y[i], m)
	}
}

// Left alone, each of these runs would take minutes.
func TestLongestItemIsCancelled(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	x, y, m := random(rng, 1, batch.MaxModulusBits), random(rng, 1, batch.MaxOperandBits), random(rng, 1, batch.MaxModulusBits)
	cancelled := func(t *testing.T, a *algorithm, g *batch.Group) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, a.offer(g.Shape).run(ctx, g), context.DeadlineExceeded)
		require.Equal(t, make([]byte, g.Job.Out.Width), g.Job.Out.Data, "the item ran to its end")
	}
	eachServing(t, func(t *testing.T, a *algorithm, op batch.Op) {
		if op != batch.ModMul {
			cancelled(t, a, a.group(op, x, y, m))
		}
	})
	for _, twos := range []uint{1, batch.MaxModulusBits / 2, batch.MaxModulusBits - 1} {
		t.Run(fmt.Sprint("even/", twos), func(t *testing.T) {
			even := new(big.Int).Rsh(m[0], twos)
			cancelled(t, mathBig, groupOf(batch.ModExp, x, y, []*big.Int{even.Lsh(even, twos)}))
		})
	}
}

func TestNoAllocationPerItem(t *testing.T) {
	eachServing(t, func(t *testing.T, a *algorithm, op batch.Op) {
		if a == mathBig && op == batch.ModExp {
			t.Skip("big.Int.Exp allocates")
		}
		if op != batch.ModExpSecret && racing() {
			t.Skip("the race detector makes math/big's pool drop buffers")
		}
		const count = 256
		rng := rand.New(rand.NewPCG(4, 4))
		g := a.group(op, random(rng, count, 1024), random(rng, count, 16), random(rng, count, 512))
		w := a.newWorker(t.Context(), g)
		require.Less(t, testing.AllocsPerRun(1, func() { w.Run(0, count) }), 8.0)
	})
}

// The collector's work for an allocation an item halves the rate of 16 cores.
func TestNoAllocationPerGCDOrInverse(t *testing.T) {
	if racing() {
		t.Skip("the race detector makes pools drop buffers")
	}
	const count = 128
	rng := rand.New(rand.NewPCG(6, 6))
	prime := new(big.Int).Lsh(big.NewInt(1), 521)
	prime.Sub(prime, big.NewInt(1))
	moduli := make([]*big.Int, count)
	for i := range moduli {
		moduli[i] = new(big.Int).Lsh(prime, uint(i%100))
	}
	for _, op := range []batch.Op{batch.GCD, batch.ModInverse} {
		g := groupOf(op, random(rng, count, 512), moduli, moduli)
		w := EstimateGCD(g.Shape).algorithm.newWorker(t.Context(), g)
		require.Less(t, testing.AllocsPerRun(3, func() { w.Run(0, count) }), count/4.0, op)
	}
}

func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
